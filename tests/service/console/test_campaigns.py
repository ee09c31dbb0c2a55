"""Making a campaign in the console, and keeping its assets, terms and list."""

from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.servers import names
from tests.service.console.tab import TITLE, button, choose, follow, row, sign_in, submit, table_of
from tests.service.office import template


def open_tab(page, name):
    follow(page.get_by_label("This campaign"), name)


def test_a_campaign_goes_from_masters_and_a_spreadsheet_to_an_export(page, key, label, tmp_path):
    sign_in(page, key)
    choose(
        page,
        "Masters",
        {"10 Sleeve.txt": template(tmp_path, 40), "9 Lyrics.txt": template(tmp_path, 40, seed=1)},
    )
    button(page, "Register").click()
    expect(page.get_by_role("link", name="Done")).to_have_count(2)

    follow(page, "Campaigns")
    button(page, "New campaign").click()
    plan = page.get_by_role("dialog")
    plan.get_by_label("Title").fill(TITLE)
    plan.get_by_label("10 Sleeve").check()
    plan.get_by_label("9 Lyrics").check()
    plan.get_by_label("Expires").fill("2090-07-01T09:00")
    plan.get_by_label("Download limit").fill("2")
    expect(plan.get_by_label("Format")).to_have_value("")  # ticking assets must not choose one
    submit(page, "Create campaign")
    (campaign,) = label.everything("/v1/campaigns", search="cover")
    assert datetime.fromisoformat(campaign["expires_at"]) == datetime(2090, 7, 1, 7, tzinfo=UTC)
    assert [asset["title"] for asset in campaign["assets"]] == ["9 Lyrics", "10 Sleeve"]

    choose(page, "CSV file", {"press.csv": b"email\nana@example.com\nben@example\n"})
    button(page, "Import").click()
    expect(page.get_by_role("alert").get_by_role("listitem")).to_contain_text("Row 3: 'ben@example'")
    press = "\n".join(["name;email", *(f"Zoë;{name}" for name in names(3))])
    choose(page, "CSV file", {"press.csv": press.encode("windows-1252")})
    button(page, "Import").click()
    page.get_by_label("Encoding").fill("windows-1252")  # the refusal has unfolded it
    button(page, "Import").click()
    button(page, "Copy link").first.click()
    expect(page.get_by_text("is on the clipboard")).to_be_visible()

    open_tab(page, "Mail")
    expect(page.get_by_text("Use it for a mail merge")).to_be_visible()  # this service has no SMTP server
    with page.expect_response("**/prepare") as preparing:
        rows = table_of(button(page, "Export links (CSV)"))
    assert preparing.value.ok
    assert [(each["recipient"], each["name"]) for each in rows] == [(name, "Zoë") for name in names(3)]
    assert page.evaluate("navigator.clipboard.readText()") == rows[-1]["link"]


def test_a_list_is_corrected_and_a_revoked_link_comes_back_only_on_request(page, key, label):
    campaign = label.campaign([], recipients=["ana@example.com"])
    sign_in(page, key, f"campaigns/{campaign['id']}/recipients")

    def add(text, *, reinstate=False):
        button(page, "Add or correct").click()
        page.get_by_role("textbox", name="Recipients").fill(text)
        page.get_by_label("Give a new link").set_checked(reinstate)
        submit(page, "Add recipients")

    add("Email\tName\tOutlet\nANA@example.com\tAna Ruiz\tRadio Norte")
    expect(page.get_by_text("0 recipients added. Details were updated for 1.")).to_be_visible()
    expect(row(page, "ana@example.com")).to_contain_text("Ana Ruiz · Radio Norte")
    page.get_by_text("More", exact=True).click()
    button(page, "Revoke").click()
    submit(page, "Revoke link")
    add("ana@example.com, Bo Lee <bo@example.com>")
    expect(page.get_by_text("1 recipient added. 1 was left out as revoked")).to_be_visible()
    page.get_by_text("More", exact=True).click()
    button(page, "Change terms").click()
    page.get_by_label("Embargo until").fill("2090-01-01T09:00")
    submit(page, "Save terms")
    expect(row(page, "bo@example.com")).to_contain_text("Embargoed")
    add("ana@example.com", reinstate=True)
    expect(row(page, "ana@example.com").locator(".badge")).to_have_text(["Active", "Revoked"])


def test_a_campaigns_page_order_and_terms_are_changed_and_it_is_closed(page, key, label, masters):
    one, two, three, _ = (
        label.register(code_length=64, title=title) for title in ("One", "Two", "Three", "Bonus")
    )
    campaign = label.campaign([one, two, three], recipients=["ana@example.com"])
    sign_in(page, key, f"campaigns/{campaign['id']}")
    tracks = page.locator(".tracks a")
    button(page, "Move Three up").click()
    expect(tracks).to_have_text(["One", "Three", "Two"])
    expect(button(page, "Move Three up")).to_be_focused()
    button(page, "Remove").first.click()
    submit(page, "Remove from campaign")
    expect(tracks).to_have_text(["Three", "Two"])
    button(page, "Add assets").click()
    page.get_by_role("dialog").get_by_label("Bonus").check()
    submit(page, "Add to campaign")
    expect(tracks).to_have_text(["Three", "Two", "Bonus"])

    button(page, "Change wording").click()
    page.get_by_label("Message").fill(f"Out in May.\n{TITLE}")
    page.get_by_label("Notice").fill("For review only.")
    submit(page, "Save")
    expect(page.get_by_text(TITLE)).to_be_visible()
    button(page, "Choose cover").click()
    choose(page, "A new picture", {"Sleeve art.png": masters["image"]})
    submit(page, "Use this picture")
    expect(page.get_by_role("link", name="Sleeve art")).to_be_visible()
    button(page, "Change terms").click()
    page.get_by_label("Recipients may").select_option("Only play")
    submit(page, "Save terms")
    expect(page.get_by_text("None: play only")).to_be_visible()
    saved = label.get(f"/v1/campaigns/{campaign['id']}").json()
    assert (saved["message"], saved["notice"]) == (f"Out in May.\n{TITLE}", "For review only.")
    (link,) = label.everything("/v1/links", campaign_id=campaign["id"])
    assert link["max_downloads"] == 0

    button(page, "Close campaign").click()
    submit(page, "Close campaign")
    assert label.get(link["page_url"]).status_code == 410
    button(page, "Reopen").click()
    expect(button(page, "Close campaign")).to_be_visible()
    assert label.get(link["page_url"]).status_code == 200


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
