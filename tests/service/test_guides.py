"""The guides' commands and the library's example, as they stand in the docs."""

import csv
import json
import os
import re
import subprocess
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

from dyetrace.audio.synthetic import compose
from tests.relay import mailing_service, relaying
from tests.servers import DYETRACE, accused, environment, eventually, names, program, refusal
from tests.service.test_round_trip import clipped_to_mp3

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)\n```", (DOCS / page).read_text(), re.DOTALL))


@pytest.fixture
def follow(tmp_path):
    """Runs a guide in a folder, with a key that has only the scope that the guide asks for."""
    program("curl"), program("jq")

    def run(guide, workspace, service):
        [scope] = re.findall(r"the\sscope `(\w+)`", (DOCS / "guides" / guide).read_text())
        script = blocks(f"guides/{guide}", "sh").replace("http://127.0.0.1:8000", service.url)
        path = f"{Path(DYETRACE).parent}{os.pathsep}{os.environ['PATH']}"
        variables = environment() | {
            "KEY": service.new_key(workspace, [scope]),
            "PATH": path,
            "no_proxy": "*",
        }
        return subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=variables, text=True)

    return run


def test_an_album_is_mailed_to_journalists_and_a_captured_track_is_brought_to_a_lawyer(
    follow, masters, tmp_path
):
    (tmp_path / "album").mkdir()
    for seed, title in enumerate(titles := ["1. Dusk, at last", "2. Dawn; again"]):
        compose(tmp_path / "album" / f"{title}.wav", seconds=11, seed=20 + seed)
    Image.open(BytesIO(masters["image"])).convert("RGB").save(tmp_path / "cover.jpg")
    rows = [f"Journalist {number};{name}" for number, name in enumerate([*names(3), names(1)[0].upper()])]
    (tmp_path / "press.csv").write_text("\r\n".join(["Name;Email", *rows]), "utf-8-sig")
    with relaying(tmp_path) as relay, mailing_service(tmp_path / "data", relay) as service:
        said = follow("promo.md", "a promoter", service)
        assert ('"added":3,"merged":1' in said, '{"queued":3}{"added":1' in said) == (True, True)
        eventually(lambda: {*names(3), "late@example.com", "me@label.example"} == set(relay.addressees))
        with (tmp_path / "links.csv").open(encoding="utf-8-sig", newline="") as file:
            row = list(csv.DictReader(file))[1]
        mail = next(each for each in relay.taken if each.to == [row["recipient"]])
        assert (row["Name"], mail.link) == ("Journalist 1", row["link"])
        assert ">Listen now</a>" in mail.part("html")
        assert mail.message["subject"] == "Night Drive: your advance copy"

        with service.client(None) as journalist:
            [notice] = re.findall(r'data-notice="(\w+)"', journalist.get(mail.link).text)
            journalist.post(f"{mail.link}/confirmations/{notice}")
            page = journalist.get(mail.link).text
            assert all(title in page for title in titles)
            stream = re.findall(r"cpy_\w+/stream", page)[-1]
            (tmp_path / "leak").write_bytes(clipped_to_mp3(journalist.get(f"{mail.link}/{stream}").content))
        said = follow("investigator.md", "a promoter", service)
    assert f"Made from the copy issued to {row['recipient']}." in said
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


def test_a_sale_gets_a_copy_that_traces_to_its_order_even_after_a_refund(service, follow, tmp_path):
    compose(tmp_path / "book.mp3", seconds=20, seed=30)
    follow("shop.md", "a bookshop", service)
    with service.client(service.new_key("a bookshop")) as client:
        assert refusal(client.get(json.loads((tmp_path / "link.json").read_text())["url"]), 410)
        assert accused(client.search((tmp_path / "bought.mp3").read_bytes())) == ["order-1042"]


def test_an_order_of_two_items_gets_two_links(service, follow, tmp_path):
    for seed in (31, 32):
        compose(tmp_path / "book.mp3", seconds=10, seed=seed)
        assert "/l/" in follow("shop.md", "a shop with two books", service)
    with service.client(service.new_key("a shop with two books")) as client:
        assert len({link["copy_id"] for link in client.everything("/v1/links", recipient="order-1042")}) == 2


def test_the_librarys_example_runs(tmp_path, masters, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photo.png").write_bytes(masters["image"])
    Path("song.wav").write_bytes(masters["audio"])
    exec(blocks("marks.md", "python"), results := {})
    assert results["found"].payload == "0123456789abcdef"
    exec(blocks("library.md", "python"), results)
    assert results["result"].verdict == "attributed"


def test_every_link_in_the_docs_leads_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.rglob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings
                ], (page.name, anchor)
