"""Finding things in the console's lists."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.servers import created
from tests.service.console.tab import button, follow, row, sign_in, submit
from tests.service.office import template


def test_back_and_the_link_above_keep_a_lists_page_and_search(page, key, label):
    for number in range(28):
        label.campaign([], title=f"Tour {number}")
    label.campaign([], title="Other")
    sign_in(page, key, "campaigns")
    page.get_by_role("searchbox").fill("tour")
    expect(page.get_by_role("link", name="Other")).to_be_hidden()
    expect(page.get_by_role("link", name="Tour 3", exact=True)).to_be_visible()
    button(page, "Next").click()
    for come_back in (page.go_back, lambda: follow(page.get_by_role("main"), "Campaigns")):
        follow(page, "Tour 0")
        expect(page.get_by_role("heading", name="Tour 0")).to_be_visible()
        come_back()
        expect(page.locator("tbody a")).to_have_text(["Tour 2", "Tour 1", "Tour 0"])
        expect(page.get_by_role("searchbox")).to_have_value("tour")


def test_each_list_is_searched_by_any_part_of_a_name_and_titles_change(page, key, label, masters, tmp_path):
    def send(route, name, content):
        return created(label.post(route, files={"file": (name, content)}, headers={"Prefer": "wait=120"}))

    asset = send("/v1/assets", "Épreuve 7.txt", template(tmp_path, 120))
    label.register(code_length=64, title="Decoy")
    label.campaign(
        [asset], title="Ода", text="email,name,outlet\nia@example.com,Иван Белый,Night Owl\nbo@example.com,,"
    )
    send("/v1/traces", "Forum RIP.txt", label.fetch(label.issue(asset, ["ia@example.com"])[0]))
    send("/v1/traces", "decoy.txt", b"Nothing.")
    send(
        "/v1/detections", "Found online.png", label.fetch(send("/v1/marks", "Print 12.png", masters["image"]))
    )

    sign_in(page, key, f"assets/{asset['id']}")
    button(page, "Change title").click()
    expect(page.get_by_label("Title", exact=True)).to_have_value("Épreuve 7")
    page.get_by_label("Title", exact=True).fill("Final words")
    submit(page, "Save title")
    for path, words, found in [
        (f"assets/{asset['id']}", "иван", "ia@example.com"),
        ("assets", "épreu", "Final words"),
        ("recipients", "owl", "Иван Белый"),
        ("campaigns", "ода", "Ода"),
        ("marks", "print 1", "Print 12.png"),
        ("detections", "ONLINE", "Found online.png"),
        ("traces", "m rip", "Forum RIP.txt"),
    ]:
        page.goto(f"/#/{path}")
        expect(row(page, found)).to_be_visible()
        page.get_by_role("searchbox").fill("nowhere")
        expect(page.get_by_text("Nothing matches")).to_be_visible()
        page.get_by_role("searchbox").fill(words)
        expect(page.locator("tbody tr")).to_have_text([re.compile(found)])

    day = (
        datetime.fromisoformat(row(page, found).locator("time").get_attribute("datetime"))
        .astimezone(ZoneInfo("Europe/Berlin"))
        .date()
    )
    for until, rows in {day - timedelta(1): 0, day: 1}.items():
        page.get_by_label("Up to").fill(str(until))
        expect(page.locator("tbody tr")).to_have_count(rows)
