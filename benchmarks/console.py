"""How long the console takes to find things in a large workspace, in Chromium against a service on loopback.

The assets are bare codes, which cost little to register and trace. A time runs from the click or the last
keystroke until the row is shown, so a search includes the console's pause of 0.2 s.
"""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from playwright.sync_api import Page, sync_playwright

from tests.relay import mailing_service, relaying
from tests.servers import ADMIN_KEY, Client, created, program
from tests.service.office import template

FIRST_NAMES = ["Ana", "Émile", "Иван", "Mina", "Zoë", "Kenji", "Ben", "Aisha"]
LAST_NAMES = ["Rossi", "Müller", "Okafor", "Петров", "Silva", "Lee", "Dubois"]
OUTLETS = ["Night Owl", "Radio Sud", "The Groove", "Klangwelt", "Звук"]
SOUGHT = (
    "solveig.n@fjord.example,Solveig Nørgaard,Fjord FM"  # the first row, and so on every list's last page
)
CODE_LENGTH = 400
TRACKS = 3
LISTENERS = 300
UNTIL_SHOWN = """async (text) => {
    for (const start = Date.now(); Date.now() - start < 60000; ) {
        await new Promise((resolve) => setTimeout(resolve, 20));
        if (!document.querySelector("[aria-busy=true]") && document.body.innerText.includes(text)) return;
    }
    throw new Error(`Never shown: ${text}`);
}"""


def fill(label: Client, folder: Path, assets: int, people: int, traces: int) -> None:
    chance = random.Random(0)
    tracks = [label.register(template(folder, seed=seed), title=f"Lyrics {seed}") for seed in range(TRACKS)]
    codes = [
        label.register(code_length=CODE_LENGTH, title=f"Demo no. {n:03}") for n in range(assets - TRACKS)
    ]
    campaign = f"/v1/campaigns/{label.campaign(tracks)['id']}"
    rows = ["Email,Name,Outlet", SOUGHT]
    for number in range(1, people):
        name = f"{chance.choice(FIRST_NAMES)} {chance.choice(LAST_NAMES)}"
        rows.append(f"press{number}@example.com,{name},{chance.choice(OUTLETS)}")
    label.upload(f"{campaign}/recipients.csv", "\n".join(rows).encode()).raise_for_status()
    for number in range(traces):
        (copy,) = label.issue(codes[number % len(codes)], [rows[1 + number % people].partition(",")[0]])
        leak = {"file": (f"forum-rip-{number:03}.txt", copy["codeword"])}
        created(label.post("/v1/traces", files=leak, data={"asset_id": copy["asset_id"]}))
    first = {"limit": LISTENERS}
    links, copies = (
        label.get(path, params=first).json()["items"]
        for path in ("/v1/links", f"/v1/assets/{tracks[0]['id']}/copies")
    )
    for link, copy in zip(links, copies, strict=True):
        label.get(f"{link['page_url']}/{copy['id']}").raise_for_status()
    label.post(f"{campaign}/mail/send").raise_for_status()


def measure(page: Page) -> None:
    main = page.get_by_role("main")

    @contextmanager
    def timed(what: str, shown: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        page.evaluate(UNTIL_SHOWN, shown)
        print(f"{time.perf_counter() - start:5.2f} s  {what}", flush=True)

    def follow(name: str, shown: str, within: str = "main") -> None:
        with timed(f"open {name}", shown):
            page.locator(within).get_by_role("link", name=name).first.click()

    def search(words: str, shown: str) -> None:
        with timed(f"    search for {words!r}", shown):
            main.get_by_role("searchbox").first.fill(words)

    address = SOUGHT.partition(",")[0]
    follow("Recipients", "@example.com", "#sections")
    search("NØRG", address)
    search("иван", "Иван")
    search("fjord fm", address)
    follow(address, "forum-rip-000")
    follow("Assets", "Demo no.", "#sections")
    search("lyrics 0", "Lyrics 0")
    follow("Lyrics 0", "@example.com")
    search("solveig", address)
    follow(address, "Downloaded")
    follow("Traces", "forum-rip", "#sections")
    search("rip-001", "forum-rip-001")
    search("nørgaard", "forum-rip-000")
    follow("forum-rip-000", "For the record")
    follow("Campaigns", "Night Drive", "#sections")
    follow("Night Drive", "Have opened")
    for tab, shown in {"Recipients": "Copy link", "Mail": "Waiting", "Activity": "Downloaded"}.items():
        follow(tab, shown, ".tabs")
        search("solveig", address)


def main(assets: int = 300, people: int = 10_000, traces: int = 200) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        relay = stack.enter_context(relaying(folder))
        service = stack.enter_context(mailing_service(folder / "data", relay, mails_per_minute=30))
        fill(stack.enter_context(service.client()), folder, assets, people, traces)
        chromium = stack.enter_context(sync_playwright()).chromium
        page = stack.enter_context(chromium.launch(executable_path=program("chromium"))).new_page()
        page.goto(service.url)
        page.get_by_label("API key").fill(ADMIN_KEY)
        page.keyboard.press("Enter")
        page.get_by_text("Demo no.").first.wait_for()
        measure(page)


if __name__ == "__main__":
    typer.run(main)
