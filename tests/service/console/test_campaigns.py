"""A publicist's day in the console."""

import csv
import io
import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.servers import names
from tests.service.console.tab import TITLE, button, choose, downloaded, follow, sign_in
from tests.service.office import template


def test_a_promo_manager_sends_two_texts_to_a_list(page, key, label, tmp_path):
    sign_in(page, key)
    choose(
        page,
        "Masters",
        {"10 Sleeve.txt": template(tmp_path, 40), "9 Headlights.txt": template(tmp_path, 40, seed=1)},
    )
    button(page, "Register").click()
    expect(page.get_by_role("link", name="Done")).to_have_count(2)

    follow(page, "Campaigns")
    button(page, "New campaign").click()
    plan = page.get_by_role("dialog")
    plan.get_by_label("Title").fill(TITLE)
    plan.get_by_label("10 Sleeve").check()
    plan.get_by_label("9 Headlights").check()
    plan.get_by_label("Expires").fill("2090-07-01T09:00")
    plan.get_by_label("Download limit").fill("2")
    expect(plan.get_by_label("Format")).to_have_value("")  # ticking assets must not choose one
    button(plan, "Create campaign").click()

    choose(page, "CSV file", {"press.csv": b"email\nana@example.com\nben@example\n"})
    button(page, "Import").click()
    expect(page.get_by_role("alert").get_by_role("listitem")).to_contain_text("Row 3: 'ben@example'")
    press = "\n".join(["first;email", *(f"Zoë;{name}" for name in names(30))])
    choose(page, "CSV file", {"press.csv": press.encode("windows-1252")})
    button(page, "Import").click()
    page.get_by_label("Encoding").fill("windows-1252")  # the refusal has unfolded it
    button(page, "Import").click()

    table = downloaded(button(page, "Export links (CSV)")).read_text("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [(row["recipient"], row["first"]) for row in rows] == [(name, "Zoë") for name in names(30)]
    (campaign,) = label.everything("/v1/campaigns")
    assert datetime.fromisoformat(campaign["expires_at"]) == datetime(2090, 7, 1, 7, tzinfo=UTC)

    visitor = page.context.new_page()
    visitor.goto(rows[29]["link"])
    expect(visitor.get_by_role("heading")).to_have_text(TITLE)
    expect(visitor.get_by_role("listitem")).to_contain_text(["9 Headlights", "10 Sleeve"])
    assert downloaded(visitor.get_by_role("link", name="Download 9")).read_bytes()

    page.reload()
    page.get_by_label("Show").select_option("Downloaded")
    expect(page.locator("tbody tr")).to_have_text([re.compile(f"{rows[29]['recipient']}Open1")])
    button(page, "Copy link").click()
    expect(page.get_by_text("is on the clipboard")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == rows[29]["link"]
    button(page, "Revoke").click()
    button(page, "Revoke link").click()
    expect(page.get_by_role("cell", name="Revoked")).to_be_visible()
    assert label.get(rows[29]["link"]).status_code == 410

    button(page, "Add recipients").click()
    page.get_by_role("textbox", name="Recipients").fill(f"Lee, Kim\nzoe@example.com, {names(1)[0]}")
    button(page.get_by_role("dialog"), "Add recipients").click()
    expect(page.get_by_text("2 recipients added. 1 was listed twice")).to_be_visible()

    button(page, "Add recipients").click()
    page.get_by_role("textbox", name="Recipients").fill(rows[29]["recipient"])
    page.get_by_label("Give a new link").check()
    with page.expect_response("**/recipients") as answer:
        button(page.get_by_role("dialog"), "Add recipients").click()
    assert answer.value.ok
    newest = label.get(f"/v1/campaigns/{campaign['id']}/links.csv").content.decode("utf-8-sig")
    assert label.get(list(csv.DictReader(io.StringIO(newest)))[-1]["link"]).status_code == 200

    added = label.register(template(tmp_path, 40, seed=2), title="Bonus")
    button(page, "Add assets").click()
    page.get_by_role("dialog").get_by_label("Bonus").check()
    button(page, "Add to campaign").click()
    expect(page.get_by_role("link", name="Bonus")).to_be_visible()
    assert len(label.everything("/v1/copies", asset_id=added["id"], recipient=names(1)[0])) == 1


def test_an_end_before_the_embargo_or_in_the_past_is_refused_in_the_forms_words(page, key, label):
    campaign = label.campaign([], not_before="2090-07-01T09:00:00Z")
    sign_in(page, key, f"campaigns/{campaign['id']}")
    button(page, "Change terms").click()
    for end, words in {
        "2090-06-30": "must be later than “Embargo until”",
        "2020-01-01": "is in the past",
    }.items():
        page.get_by_label("Expires").fill(f"{end}T09:00")
        button(page, "Save terms").click()
        expect(page.get_by_role("alert")).to_contain_text(f"“Expires” {words}")
    page.get_by_label("Expires").fill("")
    page.get_by_label("Download limit").fill(str(10**10))  # which only the API refuses
    button(page, "Save terms").click()
    expect(page.get_by_role("alert")).to_contain_text("“Download limit”: ")
    assert label.get(f"/v1/campaigns/{campaign['id']}").json()["expires_at"] is None
