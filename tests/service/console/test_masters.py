"""Assets, copies and marks in the console."""

import io
import json

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.servers import refusal
from tests.service.console.tab import NAME, button, choose, downloaded, follow, sign_in


def events(client, about):
    return [json.loads(entry["body"])["event"] for entry in client.everything("/v1/log", about=about)]


def test_a_shop_marks_a_file_and_reads_it_back(page, key, label, masters):
    sign_in(page, key, "marks")
    choose(page, "to mark", {"noise.png": b"\0\1\2\3"})
    button(page, "Mark").click()
    expect(page.get_by_role("alert")).to_have_text(refusal(label.upload("/v1/marks", b"\0\1\2\3"), 415))
    choose(page, "to mark", {"print.png": masters["image"]})
    page.get_by_label("Payload", exact=True).fill("0123456789ABCDEF")
    button(page, "Mark").click()
    marked = downloaded(button(page, "Download marked file")).read_bytes()

    follow(page, "Detections")
    choose(page, "to examine", {"found.png": marked})
    button(page, "Detect").click()
    expect(page.locator(".verdict")).to_contain_text("0123456789abcdefContent matches")
    expect(page.get_by_text("no evidence against a person")).to_be_visible()


def test_an_upload_and_a_job_can_be_cancelled(page, key, masters):
    """The service's part is played here, since a real job would end too soon."""
    held, job = [], {"id": "mrk_1", "status": "running", "progress": 0.4}

    def cancel(route):
        job.update(status="failed", error="It was cancelled.")
        route.fulfill(json=job)

    page.route("**/v1/marks", lambda route: held.append(route))
    page.route("**/v1/marks/mrk_1/cancel", cancel)
    page.route("**/v1/marks/mrk_1", lambda route: route.fulfill(json=job))
    sign_in(page, key, "marks")
    choose(page, "to mark", {"first.png": masters["image"], "second.png": masters["image"]})
    with page.expect_request("**/v1/marks"):
        button(page, "Mark").click()
    first, second = page.locator(".job").all()
    button(second, "Cancel").click()
    expect(second).to_contain_text("Cancelled")
    held[0].fulfill(status=202, json=job)
    expect(first).to_contain_text("Working 40%")
    button(first, "Cancel").click()
    expect(first).to_contain_text("It was cancelled.")
    assert [route.request.headers["prefer"] for route in held] == ["respond-async"]


def test_a_master_is_read_only_on_a_click_and_shows_a_difference(page, key, label, masters):
    cover = label.register(masters["image"])
    (copy,) = label.issue(cover, [NAME])
    sign_in(page, key, f"copies/{copy['id']}")
    button(page, "New link").click()
    page.get_by_label("Embargo until").fill("2090-01-01T09:00")
    button(page, "Make link").click()
    expect(page.get_by_role("cell", name="Embargoed")).to_be_visible()
    page.reload()  # or the passing message would lie over the pictures
    expect(page.get_by_text("Each reading is logged")).to_be_visible()
    assert "asset.read" not in events(label, cover["id"])

    button(page, "Read the master and compare (logged)").click()
    shown = {}
    for view in ("Master", "Copy", "Difference"):
        page.get_by_role("radio", name=view).check()
        shot = Image.open(io.BytesIO(page.locator(".layers").screenshot())).convert("RGB")
        shown[view] = np.asarray(shot, float)[10:-10, 10:-10]
    amplified = np.minimum(255, 32 * np.abs(shown["Master"] - shown["Copy"]))
    assert amplified.mean() > 5
    assert np.abs(shown["Difference"] - amplified).max() <= 2
    assert events(label, cover["id"]).count("asset.read") == 1


def test_the_ear_switches_at_one_position_and_deleting_needs_a_tick(page, key, label, masters):
    sign_in(page, key)
    choose(page, "Masters", {"Outtake.wav": masters["audio"]})
    page.locator("summary").click()
    page.get_by_label("assemble its copies").check()
    button(page, "Register").click()
    follow(page, "Done")
    (track,) = label.everything("/v1/assets", title="Outtake")
    assert track["assembled"]
    expect(page.get_by_text("is enough to name a lone leaker")).to_be_visible()
    page.get_by_label("Recipients").fill("ben@example.com")
    button(page, "Issue copies").click()
    follow(page, "ben@example.com")
    button(page, "Read the master and compare (logged)").click()
    page.locator("audio:visible").evaluate("(master) => { master.currentTime = 7.5 }")
    page.get_by_role("radio", name="Copy").check()
    assert page.locator("audio:visible").evaluate("(it) => [it.ariaLabel, it.currentTime]") == ["Copy", 7.5]

    page.get_by_role("link", name="Outtake").click()
    button(page, "Delete").click()
    button(page, "Delete for good").click()
    assert label.get(f"/v1/assets/{track['id']}").status_code == 200
    page.get_by_label("its 1 copy can never be fetched or traced again").check()
    button(page, "Delete for good").click()
    expect(page.get_by_role("heading", name="All assets")).to_be_visible()
    assert label.get(f"/v1/assets/{track['id']}").status_code == 404
