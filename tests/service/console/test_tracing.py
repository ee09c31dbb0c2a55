"""An investigator's day in the console."""

import io
import re
from base64 import b64encode

from PIL import Image
from playwright.sync_api import expect

from tests.servers import names, on_the_spot
from tests.service.console.tab import NAME, NAME_AS_SHOWN, TITLE, button, choose, downloaded, follow, sign_in
from tests.service.office import Report, template, zipped

DROP = """(zone, content) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], "leak.jpg"));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def test_an_investigator_reads_a_name_and_gets_the_papers(page, service, workspace, label, masters):
    copy = label.issue(label.register(masters["image"], title=TITLE), [NAME, *names(30)])[0]
    picture = Image.open(io.BytesIO(label.fetch(copy)))
    picture.crop((40, 30, 480, 360)).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(
        leak := io.BytesIO(), "jpeg"
    )
    sign_in(page, service.new_key(workspace, ["trace"]), "traces")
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
    report = Report(downloaded(button(page, "Report (PDF)")).read_bytes())
    assert report.lacks(page.locator(".odds").inner_text()) == []
    expect(verdict).to_contain_text("A raised number counts zeros")
    assert not re.search("code read|decoder|deviation", page.get_by_role("main").inner_text(), re.IGNORECASE)
    pin, flag = (page.locator(each).bounding_box() for each in (".pin", ".flag"))
    assert flag["y"] + flag["height"] < pin["y"]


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
    ana, bo = map(label.fetch, label.issue(asset, ["ana@example.com", "bo@example.com", *names(30)])[:2])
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
        locator = {"ana@example.com": f"chosen/pack.zip/{TITLE}", "bo@example.com": "b.txt"}[
            each["recipient"]
        ]
        expect(page.locator(".accused", has_text=f"found in {locator}")).to_contain_text(
            f"at most {each['odds']}."
        )
        expect(page.get_by_role("row", name=locator)).to_contain_text(
            f"MemoThe copy issued to {each['recipient']}"
        )
    expect(page.locator(".accused").first).to_contain_text(f"Memo ({asset['id']}, registered")
    own = page.locator(".accused", has_text="found in b.txt")
    report = Report(downloaded(button(own, "Their report (PDF)")).read_bytes())
    assert report.lacks("bo@example.com", "ana@example.com") == ["ana@example.com"]
    verified = on_the_spot("verify", downloaded(button(own, "Their evidence (ZIP)")))
    assert (verified.exit_code, "bo@" in verified.output, "ana@" in verified.output) == (0, True, False)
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
