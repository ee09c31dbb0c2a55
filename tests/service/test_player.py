"""The recipient's page in a real browser, at a phone's size."""

import hashlib
import io
import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from dyetrace.audio.synthetic import compose
from dyetrace.image.synthetic import paint
from tests.servers import PATIENCE_SECONDS, accused, eventually, names, refusal
from tests.service.office import template

PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}
MARKUP = "<img src=x onerror=alert(1)> & {{ 7 * 7 }}"
NOTICE = f"Keep it to yourself, Zoë.\n{MARKUP}"
SCANNER = """() => {
    for (const selector of ["input", "label", "input", "button"]) document.querySelector(selector).click();
    for (const form of document.forms) form.requestSubmit();
    return document.querySelector("input").checked;
}"""

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def label(service):
    with service.client(service.new_key("a label with a player")) as client:
        yield client


@pytest.fixture(scope="module")
def tracks(label, tmp_path_factory):
    file, assets = tmp_path_factory.mktemp("tracks") / "track", []
    for seed, title in enumerate([MARKUP, "Dawn"]):
        compose(file, seconds=8, seed=seed)
        assets.append(label.register(file.read_bytes(), title=title))
    return assets


@pytest.fixture(scope="module")
def picture(label, tmp_path_factory):
    paint(file := tmp_path_factory.mktemp("picture") / "picture", size=(384, 256))
    return label.register(file.read_bytes(), title="Sleeve")


@pytest.fixture
def page(service, browser):
    """A tab in Tokyo, with the last ``received`` response for each URL. A script's error fails the test."""
    faults = []
    with browser.new_context(timezone_id="Asia/Tokyo", locale="en-GB", **PHONE) as context:
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        page = context.new_page()
        page.received = {}

        def keep(route):
            page.received[route.request.url] = response = route.fetch()
            route.fulfill(response=response)

        context.route(f"{service.url}/l/*/*/*", keep)
        yield page
    assert faults == []


def link_to(label, assets, **plan):
    campaign = label.campaign(assets, recipients=["ana@example.com", *names(20)], **plan)
    return label.everything("/v1/links", campaign_id=campaign["id"], recipient="ana@example.com")[0]


def done_by(label, link):
    return [(row["kind"], row["asset_title"]) for row in label.everything("/v1/activity", link_id=link["id"])]


def received(page, content_type):
    return [
        each.body() for each in page.received.values() if each.headers.get("content-type") == content_type
    ]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def test_an_album_plays_through_and_what_the_phone_received_traces(label, page, tracks, picture):
    link = link_to(label, tracks, cover_asset_id=picture["id"], message=MARKUP, max_downloads=0)
    page.goto(link["url"])
    assert page.get_by_text(MARKUP).count() == 2
    assert page.get_by_alt_text("Cover").evaluate("image => image.naturalWidth") == 384
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    assert (page.locator("audio").count(), page.get_by_role("link").count()) == (1, 0)
    assert done_by(label, link) == [("view", "Sleeve")]
    assert label.get(f"/v1/links/{link['id']}").json()["opened_at"] is None

    button(page, "Play").tap()
    expect(page.locator("#elapsed")).not_to_have_text("0:00")
    assert page.evaluate("navigator.mediaSession.metadata.title") == MARKUP
    button(page, "Pause").tap()
    page.get_by_label("Position").fill("7")
    assert page.locator("audio").evaluate("audio => audio.currentTime") == 7
    button(page, "Play").tap()
    expect(page.locator("[aria-current]")).to_contain_text("Dawn")
    eventually(lambda: page.locator("audio").evaluate("audio => audio.currentTime"))

    assert done_by(label, link) == [("view", "Sleeve"), ("play", MARKUP), ("play", "Dawn")]
    leaks = [*received(page, "audio/mpeg"), *received(page, "image/jpeg")]
    for asset, leak in zip([*tracks, picture], leaks, strict=True):
        assert accused(label.trace(asset, leak)) == ["ana@example.com"]

    label.delete(f"/v1/links/{link['id']}")
    page.locator(".track").first.tap()
    expect(page.get_by_role("status")).to_have_text("This link has been withdrawn.")


def test_a_notice_comes_first_and_only_a_person_confirms_it(label, page, tracks, picture):
    link = link_to(label, tracks[:1], cover_asset_id=picture["id"], notice=NOTICE)
    copy, cover = (
        label.everything("/v1/copies", asset_id=asset["id"], recipient="ana@example.com")[0]["id"]
        for asset in (tracks[0], picture)
    )
    page.goto(link["url"])
    expect(page.get_by_text(MARKUP)).to_have_text(NOTICE)
    assert page.evaluate(SCANNER)
    expect(page.get_by_role("alert")).to_have_text("Please tick the box first.")
    for path in (copy, "zip", f"{copy}/stream", f"{cover}/preview"):
        assert "confirm a notice" in refusal(label.get(f"{link['url']}/{path}"), 403)
    assert done_by(label, link) == []

    page.reload()
    page.get_by_label("I have read and accept this notice").tap()
    button(page, "Continue").tap()
    expect(button(page, "Play")).to_be_visible()
    entry = json.loads(label.everything("/v1/log", about=link["id"])[-1]["body"])
    assert (entry["event"], entry["key_id"]) == ("link.confirmed", link["id"])
    assert entry["notice_sha256"] == hashlib.sha256(NOTICE.encode()).hexdigest()


def test_pictures_are_shown_in_place_and_a_text_that_can_be_downloaded_waits_for_a_tap(
    label, page, picture, tmp_path
):
    text = label.register(template(tmp_path), title="Notes")
    page.goto((link := link_to(label, [picture, text], max_downloads=1))["url"])
    eventually(lambda: page.get_by_alt_text("Sleeve").evaluate("image => image.naturalWidth"))
    assert Image.open(io.BytesIO(received(page, "image/jpeg")[0])).size == (384, 256)
    assert done_by(label, link) == [("view", "Sleeve")]
    page.get_by_text("Read it here").tap()
    shown = page.locator("details .prose")
    eventually(lambda: len(shown.text_content()) > 1000)
    assert accused(label.trace(text, shown.text_content().encode())) == ["ana@example.com"]
    assert label.get(f"/v1/links/{link['id']}").json()["downloads"] == 0

    page.goto(link_to(label, [text], max_downloads=0)["url"])
    eventually(lambda: len(shown.inner_text()) > 1000)


def test_the_embargo_page_says_what_opens_and_when_in_the_readers_zone(label, page, tracks):
    assert page.goto(link_to(label, tracks, not_before="2090-03-05T20:00:00Z")["url"]).status == 403
    expect(page.get_by_role("heading")).to_have_text("Night Drive")
    expect(page.locator("time")).to_contain_text("6 March 2090 at 05:00 GMT+9")
    assert "Dawn" not in page.content()
