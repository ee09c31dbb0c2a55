"""Leaks as they are found, through the whole service: archives, junk, and several people's files."""

from email.message import EmailMessage
from io import BytesIO
from zipfile import ZipFile

import pytest
import soundfile
from PIL import Image

from dyetrace.text.synthetic import write
from tests.servers import accused, created, names


@pytest.fixture(scope="module")
def label(service):
    with service.client(service.new_key("a label with leaks")) as client:
        yield client


@pytest.fixture(scope="module")
def assets(label, masters):
    return {medium: label.register(master) for medium, master in masters.items()}


@pytest.fixture(scope="module")
def copy_for(label, assets):
    copies = {medium: label.issue(asset, names(100)) for medium, asset in assets.items()}
    return lambda medium, number: label.fetch(copies[medium][number])


def traced(client, files):
    return created(client.post("/v1/traces", files=[("file", each) for each in files.items()]))


def zipped(members):
    with ZipFile(archive := BytesIO(), "w") as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    return archive.getvalue()


def names_by_locator(trace):
    return {part["locator"]: accused(part) for part in trace["parts"] if part["accused"]}


def test_each_part_of_a_nested_leak_names_its_own_recipient_and_junk_is_noted(label, copy_for, masters):
    pages = [Image.new("RGB", (300, 300), "white")] * 2 + [Image.open(BytesIO(copy_for("image", 2)))]
    pages[0].save(tiff := BytesIO(), "tiff", save_all=True, append_images=pages[1:])
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.com", "b@example.com", "Fwd"
    mail.set_content("See attached.")
    mail.add_attachment(zipped({"pages.tif": tiff.getvalue()}), "application", "zip", filename="kit.zip")
    album = {"01.wav": copy_for("audio", 1), "master.png": masters["image"], "x.bin": bytes(range(256))}
    files = {"album.zip": zipped(album), "empty.txt": b"", "mail.eml": bytes(mail)}

    trace = traced(label, files)
    assert names_by_locator(trace) == {
        "album.zip/01.wav": names(3)[1:2],
        "mail.eml/kit.zip/pages.tif, page 3": names(3)[2:],
    }
    assert [note["locator"] for note in trace["notes"]] == ["album.zip/x.bin", "empty.txt"]
    assert {part["locator"]: part["verdict"] for part in trace["parts"]}["album.zip/master.png"] == "unmarked"
    again = traced(label, dict(reversed(files.items())) | {"twice.zip": files["album.zip"]})
    assert [(each["recipient"], each["false_accusation_bound"]) for each in again["accused"]] == [
        (each["recipient"], each["false_accusation_bound"]) for each in trace["accused"]
    ]


def test_a_clip_is_named_beside_other_peoples_whole_copies(label, copy_for):
    samples, rate = soundfile.read(BytesIO(copy_for("audio", 5)))
    soundfile.write(clip := BytesIO(), samples[3 * rate : 6 * rate], rate, format="OGG")
    trace = traced(label, {"a": copy_for("audio", 3), "clip": clip.getvalue(), "b": copy_for("audio", 4)})
    assert names_by_locator(trace) == {"a": names(6)[3:4], "clip": names(6)[5:], "b": names(6)[4:5]}


def test_a_zip_that_dyetrace_delivered_has_each_member_traced(label, assets):
    campaign = label.campaign([assets["audio"], assets["image"]], recipients=["ana"])
    (link,) = label.everything("/v1/links", campaign_id=campaign["id"])
    trace = traced(label, {"promo.zip": label.get(f"{link['url']}/zip").content})
    assert list(names_by_locator(trace).values()) == [["ana"], ["ana"]]


def test_an_untouched_text_of_too_few_slots_is_not_blamed_on_damage(label, tmp_path):
    write(tmp_path / "memo", slots=14)
    asset = label.register((tmp_path / "memo").read_bytes())
    trace = label.trace(asset, label.fetch(label.issue(asset, names(30))[0]))
    assert trace["verdict"] == "inconclusive"
    assert "undamaged, but" in trace["advice"][0]
    assert "less damaged" not in " ".join(trace["advice"])
