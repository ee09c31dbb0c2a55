"""A promo from end to end: a spreadsheet, mails, a notice, a play on a phone, and its trace."""

import json
from io import BytesIO
from zipfile import ZipFile

from playwright.sync_api import expect

from dyetrace.audio.synthetic import compose
from tests.relay import mailing_service, relaying
from tests.servers import PATIENCE_SECONDS, accused, eventually, on_the_spot
from tests.service.office import Report

NOTICE = "This album is unreleased. I will not share it."
SPREADSHEET = "Name;E-Mail;Outlet\r\nAna Silva;ana@example.com;Ton\r\nÉmile Roy;Emile@Example.com;Son\r\n"
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


def test_what_a_journalist_plays_from_their_mail_traces_to_them(browser, tmp_path):
    compose(tmp_path / "Dusk.wav", seconds=12, seed=41)
    with (
        relaying(tmp_path) as relay,
        mailing_service(tmp_path / "data", relay) as service,
        service.client() as client,
        browser.new_context(**PHONE) as phone,
    ):
        track = client.register((tmp_path / "Dusk.wav").read_bytes(), title="Dusk")
        route = f"/v1/campaigns/{client.campaign([track], notice=NOTICE, max_downloads=0)['id']}"
        client.upload(f"{route}/recipients.csv", SPREADSHEET.encode("utf-8-sig"))
        assert client.post(f"{route}/mail/send").json() == {"queued": 2}
        eventually(lambda: client.get(f"{route}/mail").json()["counts"]["sent"] == 2)
        [mail] = (each for each in relay.taken if each.to == ["Emile@example.com"])

        page = phone.new_page()
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.set_content(mail.part("html"))
        expect(page.get_by_text("Hello Émile,")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.get_by_role("link", name="Open your copy").tap()

        page.get_by_label("I have read and accept this notice").tap()
        expect(page.get_by_text(NOTICE)).to_be_visible()
        assert client.get(f"{route}/mail").json()["unopened"] == 2
        with page.expect_response(lambda response: "/stream" in response.url) as stream:
            page.get_by_role("button", name="Continue").tap()
            page.get_by_role("button", name="Play", exact=True).tap()
        page.wait_for_function("() => document.querySelector('audio').currentTime > 0.2")
        assert stream.value.headers["content-type"] == "audio/mpeg"

        trace = client.search(stream.value.body())
        assert accused(trace) == ["Emile@Example.com"]
        assert client.post(f"{route}/mail/remind").json() == {"queued": 1}

        [person] = client.everything("/v1/mails", recipient="emile@example.com")
        evidence = client.get(
            f"/v1/traces/{trace['id']}/evidence", params={"recipient_id": person["recipient_id"]}
        )
    (tmp_path / "evidence.zip").write_bytes(evidence.content)
    assert "issued to Emile@Example.com" in on_the_spot("verify", tmp_path / "evidence.zip").output
    with ZipFile(BytesIO(evidence.content)) as archive:
        [record] = json.loads(archive.read("delivery.json"))["accused"]
        assert [each["kind"] for each in record["activity"]] == ["confirm", "play"]
        assert not Report(archive.read("report.pdf")).lacks(NOTICE, "played or shown once", "127.0.0.1")
