"""Blind marks over HTTP. The schemes have tests of their own."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from dyetrace import marking
from dyetrace.codes.payload.detection import symbols
from dyetrace.errors import UnusableInputError
from dyetrace.image.synthetic import paint
from dyetrace.interfaces.embedding import Trial
from dyetrace.registry import MARKERS
from tests.servers import accused, created, eventually, on_the_spot, refusal
from tests.service.test_round_trip import DAMAGE
from tests.unpack.files import picture, saved, zipped

SCHEMES = {"spread": "audio", "wavelet": "audio", "tiles": "image", "moments": "image"}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_payload_is_read_with_no_master_length_or_scheme(client, masters, scheme):
    payload = "00FFab0123456789" * (2 if scheme in ("spread", "tiles") else 1)
    mark = client.mark(masters[SCHEMES[scheme]], payload=payload, scheme=scheme)
    assert (mark["payload"], mark["scheme"], mark["clarity"] > 14) == (payload.lower(), scheme, True)
    assert min(mark["quality"].values()) > 20

    [found] = client.detect(DAMAGE[SCHEMES[scheme]](client.fetch(mark)))
    assert (found["payload"], found["scheme"]) == (payload.lower(), scheme)
    assert (found["content"], found["mark_id"]) == ("matches", mark["id"])
    assert 0 < found["false_positive_bound"] < 1e-6


@pytest.mark.parametrize("medium", ["audio", "image"])
def test_a_marked_master_is_copied_and_both_read(client, masters, medium):
    mark = client.mark(masters[medium])
    asset = client.register(client.fetch(mark))
    copy = client.fetch(client.issue(asset, ["ana"])[0])
    assert [found["payload"] for found in client.detect(copy)] == [mark["payload"]]
    assert accused(client.trace(asset, copy)) == ["ana"]


def test_only_the_marked_file_is_kept(service, client, masters):
    before = service.files()
    mark = client.mark(masters["image"], format="JPG")
    assert client.detect(masters["image"]) == []
    eventually(lambda: [file.parent.name for file in service.files() - before] == ["marked"])
    assert (len(mark["payload"]), mark["format"], client.fetch(mark)[:2]) == (16, "jpeg", b"\xff\xd8")
    assert client.everything("/v1/marks", payload=mark["payload"].upper()) == [mark]


def test_a_mark_that_is_pasted_on_other_content_is_shown_up(client, masters, tmp_path):
    mark = client.mark(masters["image"], strength=2)
    paint(tmp_path / "other", size=(512, 384), seed=41)
    marked, master, other = (
        np.asarray(Image.open(BytesIO(content)), int)
        for content in (client.fetch(mark), masters["image"], (tmp_path / "other").read_bytes())
    )
    Image.fromarray((other + marked - master).clip(0, 255).astype(np.uint8)).save(pasted := BytesIO(), "PNG")
    assert [(found["payload"], found["content"]) for found in client.detect(pasted.getvalue())] == [
        (mark["payload"], "differs")
    ]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"payload": "abc"}, "16 or 32 hex"),
        ({"payload": "g" * 16}, "16 or 32 hex"),
        ({"scheme": "spread"}, "tiles"),
        ({"scheme": "guess"}, "scheme"),
        ({"strength": 0}, "strength"),
        ({"strength": "nan"}, "strength"),
        ({"format": "mp3"}, "png"),
    ],
    ids=str,
)
def test_a_bad_option_is_named_and_nothing_is_kept(service, client, masters, fields, cause):
    before = service.files(), client.everything("/v1/marks")
    assert cause in refusal(client.upload("/v1/marks", masters["image"], **fields), 422)
    assert (service.files(), client.everything("/v1/marks")) == before


def test_text_takes_no_blind_mark_and_a_tiny_picture_has_none(client):
    for route in ("/v1/marks", "/v1/detections"):
        assert "audio and pictures" in refusal(client.upload(route, b"Some {words|text}."), 415)
    Image.new("L", (1, 1)).save(dot := BytesIO(), "PNG")
    assert "small" in refusal(client.upload("/v1/marks", dot.getvalue()), 422)
    assert created(client.upload("/v1/detections", dot.getvalue()))["marks"] == []


class Faint:
    """A marker whose marks read back only from a strength of ``least``."""

    def __init__(self, least):
        self.least, self.schemes = least, {"faint": (Trial(1, 30), Trial(1.5, 30), Trial(2, 14))}

    format, formats, notes = "png", ("png",), ()

    def host(self, master, fingerprinted):
        return self

    def embed(self, mark, target, format):
        self.strength = mark.strength
        return {}

    def search(self, file, schemes, detection):
        if self.strength >= self.least:
            detection.attempt("faint", symbols(detection.key, "faint", detection.wanted), {})


def test_a_mark_that_does_not_read_back_is_strengthened_up_to_the_limit_and_then_refused(
    masters, tmp_path, monkeypatch
):
    (tmp_path / "master").write_bytes(masters["image"])

    def strength_for(least, **options):
        monkeypatch.setitem(MARKERS, "image", Faint(least))
        return marking.mark_file(
            marking.Master.of(tmp_path / "master"), tmp_path / "marked", b"key", bytes(8), **options
        ).strength

    assert [strength_for(least) for least in (0, 1.2, 2)] == [1, 1.5, 2]
    assert [strength_for(least, strength=0.5) for least in (0, 0.7)] == [0.5, 1]
    with pytest.raises(UnusableInputError, match="could not be read back"):
        strength_for(2.1)


def test_marks_are_read_in_every_part_of_an_archive(client, masters):
    song, photo = (client.mark(masters[medium]) for medium in ("audio", "image"))
    marked = client.fetch(photo)
    pages = saved(picture(1, (200, 200)), "TIFF", Image.open(BytesIO(marked)))
    members = {"a": client.fetch(song), "b": marked, "c": marked, "d": pages, "e": marked[:20], "f": b"words"}
    detection = created(client.post("/v1/detections", files={"file": ("found.zip", zipped(members))}))
    found = {mark["mark_id"]: mark for mark in detection["marks"]}
    assert {
        id: [(part["locator"], part["content"]) for part in mark["parts"]] for id, mark in found.items()
    } == {
        song["id"]: [("found.zip/a", "matches")],
        photo["id"]: [(f"found.zip/{place}", "matches") for place in ("b", "c", "d, page 2")],
    }
    assert [note["locator"] for note in detection["notes"]] == ["found.zip/e"]
    alone = sum(
        client.detect(content)[0]["false_positive_bound"] for content in (members["a"], marked, pages)
    )
    assert {mark["false_positive_bound"] for mark in found.values()} == {alone}


@pytest.mark.parametrize(
    ("content", "fields", "status", "cause"),
    [
        (bytes(range(256)) * 4, {}, 415, "not audio"),
        (b"Only words", {}, 415, "is text"),
        (zipped({"a": b"Only words"}), {}, 415, "holds no audio or image"),
        (saved(picture(1))[:20], {}, 422, "truncated"),
        (saved(picture(1)), {"scheme": "spread"}, 422, "tiles"),
    ],
    ids=["unknown", "text", "archive", "truncated", "scheme"],
)
def test_a_file_in_which_nothing_can_be_searched_is_refused(client, content, fields, status, cause):
    assert cause in refusal(client.upload("/v1/detections", content, **fields), status)


def test_a_detection_that_runs_out_of_guesses_says_where(tmp_path, monkeypatch):
    monkeypatch.setattr("dyetrace.codes.payload.detection.MOST_GUESSES", 140)
    (file := tmp_path / "a.zip").write_bytes(
        zipped({str(n): saved(picture(n, (200, 200))) for n in range(20)})
    )
    detected = marking.detect_file(file, [bytes(32)])
    [note] = detected.notes
    assert note.locator.endswith("and all after it")
    assert 140 <= detected.guesses < 144


def test_the_command_names_parts_and_notes(tmp_path, masters):
    (master := tmp_path / "a.png").write_bytes(masters["image"])
    options = "--data-dir", tmp_path / "data"
    on_the_spot("mark", master, "--out", tmp_path / "out", "--payload", "ab" * 8, *options)
    members = {"a.png": (tmp_path / "out/a.png").read_bytes(), "b.7z": b"7z\xbc\xaf\x27\x1c"}
    (leak := tmp_path / "leak.zip").write_bytes(zipped(members))
    said = on_the_spot("detect", leak, *options)
    assert f"{'ab' * 8} (tiles) in leak.zip/a.png; note on leak.zip/b.7z: It is a 7z" in said.stdout
