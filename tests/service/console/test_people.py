"""Mailing people from the console, and seeing what each got and did."""

import re

import pytest
from playwright.sync_api import expect

from tests.relay import PASSWORD, mailing_service, relaying
from tests.servers import eventually
from tests.service.console.tab import TITLE, button, card, follow, row, sign_in, submit, table_of
from tests.service.office import template

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Version/18.0 Mobile/15E148 Safari/604.1"


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    with relaying(tmp_path_factory.mktemp("relay")) as running:
        yield running


@pytest.fixture(scope="module")
def service(tmp_path_factory, relay):
    with mailing_service(
        tmp_path_factory.mktemp("data"), relay, trusted_proxies='["127.0.0.1/32"]'
    ) as running:
        yield running


@pytest.fixture(scope="module")
def lyrics(label, tmp_path_factory):
    return label.register(template(tmp_path_factory.mktemp("lyrics"), 120), title="Lyrics")


def test_a_mail_is_written_tested_sent_retried_and_followed_by_a_reminder(page, key, label, relay, lyrics):
    people = "email,first name\nana@example.com,Ana\nbo@example.com,\ncy@example.com,Cy"
    campaign = label.campaign([lyrics], text=people)
    relay.taken.clear()
    relay.answers["RCPT", "cy@example.com"] = ["550 No such user"]
    sign_in(page, key, f"campaigns/{campaign['id']}/mail")
    preview = page.get_by_label("Preview")
    page.get_by_label("Text").fill("Dear {frist_name}")
    expect(preview).to_contain_text("{frist_name} is not a placeholder")
    page.get_by_label("Subject").fill(TITLE)
    page.get_by_label("Text").fill("Dear {first_name|colleague}, hear ")
    button(page, "title").click()
    expect(preview).to_contain_text("Dear Ana, hear Night Drive")
    expect(page.get_by_text("Draft saved")).to_be_visible()
    page.reload()
    expect(preview).to_contain_text(TITLE)

    button(page, "Send a test").click()
    page.get_by_label("To", exact=True).fill("me@label.example")
    submit(page, "Send test mail")
    assert relay.addressees == ["me@label.example"]
    button(page, "Send to 3 people").click()
    submit(page, "Send now")
    expect(row(page, "cy@example.com")).to_contain_text("No such user")
    button(page, "Try the failed again").click()
    expect(page.locator("tbody .badge")).to_have_text(["Sent"] * 3)
    expect(button(page, "Nobody to send to")).to_be_disabled()
    mails = {mail.to[0]: mail for mail in relay.taken}
    assert mails["bo@example.com"].part().startswith("Dear colleague, hear Night Drive")

    (copy,) = label.issue(lyrics, ["ana@example.com"])
    assert label.get(f"{mails['ana@example.com'].link}/{copy['id']}").status_code == 200
    page.reload()
    page.get_by_role("radio", name="Reminder").check()
    page.get_by_label("Subject").fill("Still waiting")
    button(page, "Remind 2 people").click()
    submit(page, "Send now")
    eventually(lambda: len(relay.taken) == 6)
    reminded = {(mail.to[0], mail.message["Subject"]) for mail in relay.taken[4:]}
    assert reminded == {("bo@example.com", "Still waiting"), ("cy@example.com", "Still waiting")}


def test_paused_mail_is_stopped_sent_again_and_resumed(page, key, label, relay, lyrics):
    campaign = label.campaign([lyrics], recipients=["eve@example.com", "The front desk"])
    relay.password = "another"
    label.post(f"/v1/campaigns/{campaign['id']}/mail/send").raise_for_status()
    sign_in(page, key, f"campaigns/{campaign['id']}/mail")
    expect(page.get_by_text("Sending is paused")).to_be_visible()
    expect(page.get_by_text("1 recipient has no mail address")).to_be_visible()
    relay.password = PASSWORD
    button(page, "Stop sending").click()
    expect(row(page, "eve@example.com")).to_contain_text("Cancelled")
    button(page, "Send again").click()
    submit(page, "Send now")
    button(page, "Try again now").click()
    expect(row(page, "eve@example.com").locator(".badge")).to_have_text("Sent")
    assert relay.addressees.count("eve@example.com") == 1


def test_a_persons_page_tells_what_they_got_and_a_shared_link_is_replaced(page, key, label, lyrics):
    campaign = label.campaign(
        [lyrics], title="Tour", text="email,name,outlet\ndee@example.com,Émile Dee,Звук"
    )
    label.post(f"/v1/campaigns/{campaign['id']}/mail/send").raise_for_status()
    (link,), (copy,) = (
        label.everything("/v1/links", campaign_id=campaign["id"]),
        label.issue(lyrics, ["dee@example.com"]),
    )
    for place in range(4):
        visitor = {"User-Agent": IPHONE, "X-Forwarded-For": f"192.0.2.{place}"}
        assert label.get(f"{link['page_url']}/{copy['id']}/stream", headers=visitor).status_code == 200
    label.trace(lyrics, label.get(f"{link['page_url']}/{copy['id']}").content)
    label.fetch(copy)

    sign_in(page, key, f"campaigns/{campaign['id']}/activity")
    expect(row(page, "192.0.2.3")).to_contain_text("dee@example.comPlayed Lyrics")
    assert len(table_of(button(page, "Export activity (CSV)"))) == 5
    follow(page, "Overview")
    expect(page.locator(".tracks")).to_contain_text("4 plays, 1 download")
    follow(page, "See whose")
    expect(page.get_by_label("Show")).to_have_value("many_places=true")
    follow(page, "dee@example.com")

    expect(page.get_by_role("heading", level=1)).to_have_text("Émile Dee")
    expect(card(page, "Campaigns and links")).to_contain_text("TourActiveUsed from 5 places")
    expect(row(card(page, "Plays and downloads"), "192.0.2.1")).to_contain_text("Safari on iPhone")
    expect(card(page, "Mails")).to_contain_text("TourInvitation")
    expect(card(page, "Traces that name them")).to_contain_text("Attributed")
    button(page, "Change details").click()
    page.get_by_label("outlet").fill("Radio Sud")
    submit(page, "Save details")
    expect(card(page, "Details")).to_contain_text("Radio Sud")
    page.get_by_text("More", exact=True).click()
    button(page, "Replace").click()
    submit(page, "Replace link")
    expect(card(page, "Campaigns and links").locator("tbody tr")).to_contain_text(["Active", "Revoked"])
    assert label.get(link["page_url"]).status_code == 410

    follow(card(page, "Copies"), "Lyrics")
    expect(card(page, "Who fetched it").locator("tbody tr")).to_contain_text(
        [re.compile("An API key fetched.*a test"), re.compile("Downloaded.*127.0.0.1"), "Played"]
    )
    follow(page, "dee@example.com")
    button(page, "Forget addresses").click()
    submit(page, "Forget for good")
    expect(row(page, "Played").first).to_contain_text("Their link")


def test_someone_who_is_revoked_or_erased_stays_out_until_let_back(page, key, label, lyrics):
    (copy,) = label.issue(lyrics, ["leaver@example.com"])
    link = label.link(copy)

    def left_out():
        listed = label.post(f"/v1/assets/{lyrics['id']}/copies", json={"text": "Leaver@example.com"})
        return [each["reason"] for each in listed.json()["left_out"]]

    sign_in(page, key, f"recipients/{copy['recipient_id']}")
    button(page, "Revoke access").click()
    submit(page, "Revoke access")
    assert (label.get(link["page_url"]).status_code, left_out()) == (410, ["revoked"])
    button(page, "Reinstate").click()
    expect(button(page, "Revoke access")).to_be_visible()
    assert left_out() == []
    button(page, "Erase").click()
    submit(page, "Erase for good")
    expect(page.get_by_text("This person was erased. A keyed hash")).to_be_visible()
    assert "leaver@" not in page.content()

    page.goto(f"/#/assets/{lyrics['id']}")
    page.get_by_label("Recipients").fill("leaver@example.com")
    button(page, "Issue copies").click()
    expect(page.get_by_text("1 was left out as erased")).to_be_visible()
    follow(page, "Recipients")
    button(page, "Readmit someone").click()
    page.get_by_label("Name or address").fill("leaver@example.com")
    submit(page, "Readmit")
    assert left_out() == []
