"""The console in a real browser: a promo manager's day, an investigator's and a shop's."""

import csv
import io
import json
import re
from base64 import b64encode
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from dyetrace.audio.synthetic import compose
from dyetrace.image.synthetic import paint
from tests.servers import PATIENCE_SECONDS, names, on_the_spot, refusal
from tests.service.office import template, zipped

TITLE = "<img src=x onerror=alert(1)> & <b>Cover"
NAME = '<script>alert("ana")</script>\u202emoc.elpmaxe'
NAME_AS_SHOWN = NAME.replace("\u202e", "[U+202e]")
REFUSED = re.compile(r"Failed to load resource: .* status of (401|422)")  # Chromium notes each refusal
DROP = """(zone, content) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], "leak.jpg"));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def key(service):
    return service.new_key("console")


@pytest.fixture(scope="module")
def label(service, key):
    with service.client(key) as client:
        yield client


@pytest.fixture(scope="module")
def cover(label, masters):
    return label.register(masters["image"], title=TITLE)


@pytest.fixture(scope="module")
def copy(label, cover):
    return label.issue(cover, [NAME, *names(30)])[0]


@pytest.fixture
def page(service, browser):
    """A tab in Berlin. The test fails if it asks anything of another origin, or reports an error."""
    faults = []

    def note_request(request):
        if not request.url.removeprefix("blob:").startswith((f"{service.url}/", "data:")):
            faults.append(request.url)

    def note_message(message):
        if message.type == "error" and not REFUSED.match(message.text):
            faults.append(message.text)

    options = {"timezone_id": "Europe/Berlin", "permissions": ["clipboard-read", "clipboard-write"]}
    with browser.new_context(base_url=service.url, **options) as context:
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        context.on("request", note_request)
        context.on("console", note_message)
        context.on("weberror", lambda fault: faults.append(fault.error))
        yield context.new_page()
    assert faults == []


def sign_in(page, key, path=""):
    page.goto(f"/#/{path}")
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def choose(page, label, files):
    listed = [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    page.get_by_label(label).set_input_files(listed)


def downloaded(control):
    with control.page.expect_download() as download:
        control.click()
    return Path(download.value.path())


def events(client, about):
    return [json.loads(entry["body"])["event"] for entry in client.everything("/v1/log", about=about)]


def test_the_console_has_a_strict_policy_and_hides_no_other_route(client):
    for path in ("/", "/console/index.html"):
        policy = client.get(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
    for path in ("/nothing", "/v1/nothing", "/console/nothing.js", "/console/%2e%2e/settings.py"):
        assert "no such GET route" in refusal(client.get(path), 404)
    assert "redoc" in client.get("/redoc").text


def test_a_promo_manager_sends_an_album_to_400_journalists(page, key, label, masters, tmp_path):
    paint(sleeve := tmp_path / "sleeve", size=(320, 320), seed=1)
    sign_in(page, key)
    choose(page, "Masters", {"10 Sleeve.png": sleeve.read_bytes(), "9 Headlights.wav": masters["audio"]})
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
    plan.get_by_label("Format").select_option("flac")
    button(plan, "Create campaign").click()

    choose(page, "CSV file", {"press.csv": b"email\nana@example.com\nben@example\n"})
    button(page, "Import").click()
    expect(page.get_by_role("alert").get_by_role("listitem")).to_contain_text("Row 3: 'ben@example'")
    press = "\n".join(["first;email", *(f"Zoë;{name}" for name in names(400))])
    choose(page, "CSV file", {"press.csv": press.encode("windows-1252")})
    button(page, "Import").click()
    page.get_by_label("Encoding").fill("windows-1252")  # the refusal has unfolded it
    button(page, "Import").click()

    table = downloaded(button(page, "Export links (CSV)")).read_text("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [(row["recipient"], row["first"]) for row in rows] == [(name, "Zoë") for name in names(400)]
    (campaign,) = label.everything("/v1/campaigns")
    assert datetime.fromisoformat(campaign["expires_at"]) == datetime(2090, 7, 1, 7, tzinfo=UTC)

    visitor = page.context.new_page()
    visitor.goto(rows[399]["link"])
    expect(visitor.get_by_role("heading")).to_have_text(TITLE)
    expect(visitor.get_by_role("listitem")).to_contain_text(["9 Headlights", "10 Sleeve"])
    assert downloaded(visitor.get_by_role("link", name="Download 9")).read_bytes().startswith(b"fLaC")

    page.reload()
    page.get_by_label("Show").select_option("Downloaded")
    expect(page.locator("tbody tr")).to_have_text([re.compile(f"{rows[399]['recipient']}Open1")])
    button(page, "Copy link").click()
    expect(page.get_by_text("is on the clipboard")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == rows[399]["link"]
    button(page, "Revoke").click()
    button(page, "Revoke link").click()
    expect(page.get_by_role("cell", name="Revoked")).to_be_visible()
    assert label.get(rows[399]["link"]).status_code == 410

    button(page, "Add recipients").click()
    page.get_by_role("textbox", name="Recipients").fill(f"Lee, Kim\nzoe@example.com, {names(1)[0]}")
    button(page.get_by_role("dialog"), "Add recipients").click()
    expect(page.get_by_text("2 recipients added. 1 was listed twice")).to_be_visible()

    button(page, "Add recipients").click()
    page.get_by_role("textbox", name="Recipients").fill(rows[399]["recipient"])
    page.get_by_label("Give a new link").check()
    with page.expect_response("**/recipients") as answer:
        button(page.get_by_role("dialog"), "Add recipients").click()
    assert answer.value.ok
    newest = label.get(f"/v1/campaigns/{campaign['id']}/links.csv").content.decode("utf-8-sig")
    assert label.get(list(csv.DictReader(io.StringIO(newest)))[-1]["link"]).status_code == 200

    compose(bonus := tmp_path / "bonus", seconds=8, seed=1)
    follow(page, "Assets")
    choose(page, "Masters", {"Bonus.wav": bonus.read_bytes()})
    page.locator("summary").click()
    page.get_by_label("assemble its copies").check()
    button(page, "Register").click()
    expect(page.get_by_role("link", name="Done")).to_have_count(1)
    (added,) = label.everything("/v1/assets", title="Bonus")
    assert added["assembled"]
    page.goto(f"/#/campaigns/{campaign['id']}")
    button(page, "Add assets").click()
    page.get_by_role("dialog").get_by_label("Bonus").check()
    button(page, "Add to campaign").click()
    expect(page.get_by_role("link", name="Bonus")).to_be_visible()
    assert len(label.everything("/v1/copies", asset_id=added["id"], recipient=names(1)[0])) == 1


def test_an_investigator_reads_a_name_and_gets_the_papers(page, service, label, copy):
    picture = Image.open(io.BytesIO(label.fetch(copy)))
    picture.crop((40, 30, 480, 360)).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(
        leak := io.BytesIO(), "jpeg"
    )
    sign_in(page, service.new_key("console", ["trace"]), "traces")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Assets", "Traces"])
    page.get_by_text("The leak, as it was found").evaluate(DROP, b64encode(leak.getvalue()).decode())
    button(page, "Trace").click()

    verdict = page.locator(".verdict")
    expect(verdict).to_contain_text(f"made from the copy issued to{NAME_AS_SHOWN}")
    expect(verdict.get_by_role("link", name=TITLE)).to_be_visible()
    expect(page.get_by_text("Mirrored", exact=True)).to_be_visible()
    expect(page.get_by_role("img", name="Of 30 other recipients, none scored over")).to_be_visible()
    expect(page.get_by_role("img", name="The copy", exact=True)).to_be_visible()
    expect(verdict).to_contain_text("Other recipients are neither accused nor cleared")
    assert "recipient-" not in page.content()

    assert on_the_spot("verify", downloaded(button(page, "Evidence (ZIP)"))).exit_code == 0
    assert downloaded(button(page, "Report (PDF)")).read_bytes().startswith(b"%PDF")


def drop_folder(page, folder):
    """As the browser does it: a script cannot put a folder in a drop event."""
    box = page.locator(".drop").bounding_box()
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": data}
        )


def test_files_and_folders_add_up_to_one_leak_whose_parts_each_name_their_own(page, key, label, tmp_path):
    asset = label.register(template(tmp_path, 120), title="Memo")
    ana, bo = map(label.fetch, label.issue(asset, ["ana", "bo", *names(30)])[:2])
    (tmp_path / "dropped" / "deep").mkdir(parents=True)
    for number in range(120):  # more than a browser lists of a folder at once
        (tmp_path / "dropped" / "deep" / f"{number}.txt").write_text("Nothing.")
    (tmp_path / "chosen").mkdir()
    (tmp_path / "chosen" / "pack.zip").write_bytes(zipped({TITLE: ana}))
    sign_in(page, key, "traces")
    choose(page, "The leak", {"wrong.txt": b"A slip.", "b.txt": bo})
    choose(page, "The leak", {"old.rar": b"Rar!\x1a\x07\0"})
    with page.expect_file_chooser() as chooser:
        button(page, "Add a folder").click()
    chooser.value.set_files(tmp_path / "chosen")
    expect(page.get_by_text("4 files in all")).to_be_visible()
    drop_folder(page, tmp_path / "dropped")
    button(page, "Remove wrong.txt").click()
    expect(page.get_by_text("123 files in all")).to_be_visible()
    button(page, "Trace").click()

    expect(page.locator(".accused")).to_have_count(2)
    trace = label.get(f"/v1/traces/{page.url.rpartition('/')[2]}").json()
    assert {"b.txt", "chosen/pack.zip", "dropped/deep/119.txt"} < set(trace["leak_names"])
    for each in trace["accused"]:
        locator = {"ana": f"chosen/pack.zip/{TITLE}", "bo": "b.txt"}[each["recipient"]]
        expect(page.locator(".accused", has_text=f"found in {locator}")).to_contain_text(
            f"at most {each['odds']}."
        )
        expect(page.get_by_role("row", name=locator)).to_contain_text(
            f"MemoThe copy issued to {each['recipient']}"
        )
    expect(page.locator(".accused").first).to_contain_text(f"Memo ({asset['id']}, registered")
    expect(page.get_by_role("row", name="old.rar")).to_contain_text("RAR archive")
    page.get_by_label("Search parts").fill("deep/119")
    expect(page.get_by_role("row", name="dropped/deep/119.txt")).to_contain_text("No asset")
    follow(page.get_by_role("navigation"), "Traces")
    expect(page.get_by_role("row", name="b.txt and 122 more")).to_contain_text("Attributed")


def test_a_trace_that_accuses_nobody_shows_no_name_and_gives_advice(page, key, label, tmp_path):
    asset = label.register(template(tmp_path, seed=1))
    trace = label.trace(asset, label.fetch(label.issue(asset, names(30))[0])[:400])
    assert trace["leads"]
    sign_in(page, key, f"traces/{trace['id']}")
    expect(page.locator(".verdict")).to_contain_text("Nobody is accused or cleared")
    expect(page.locator(".verdict li")).to_have_text(trace["advice"])
    assert "recipient-" not in page.content()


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


def test_a_master_is_read_only_on_a_click_and_shows_a_difference(page, key, label, cover, copy):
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
    track = label.register(masters["audio"], title="Outtake")
    sign_in(page, key, f"assets/{track['id']}")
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


def test_an_admin_erases_a_recipient_and_makes_and_revokes_keys(page, service, label, cover):
    leaver = label.issue(cover, ["leaver@example.com"])[0]
    sign_in(page, service.new_key("console", ["admin", "detect"]), "recipients")
    button(page.get_by_role("row", name="leaver@example.com"), "Erase").click()
    button(page, "Erase for good").click()
    expect(page.get_by_role("cell", name="Erased")).to_be_visible()
    assert label.get(f"/v1/copies/{leaver['id']}").json()["recipient"].startswith("rcp_")

    follow(page, "Admin")
    assert json.loads(downloaded(button(page, "Download the signed head")).read_bytes())["signature"]
    button(page, "New key").click()
    expect(page.get_by_role("checkbox")).to_have_count(2)
    page.get_by_label("Name").fill("the shop")
    page.get_by_label("detect").check()
    button(page, "Create key").click()
    with service.client(page.get_by_label("Key", exact=True).input_value()) as shop:
        assert shop.get("/v1/me").json()["scopes"] == ["detect"]
    page.keyboard.press("Escape")

    button(page.get_by_role("row", name="Yours"), "Revoke").click()
    button(page, "Revoke key").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    assert page.evaluate("sessionStorage.length") == 0
