"""Limits and bombs, cancelling, and damage of any kind."""

import bz2
import gzip
import random
import shutil
import struct
import time
from types import SimpleNamespace

import pytest

from dyetrace.core import limits, progress
from dyetrace.core.limits import Limits
from dyetrace.formats.containers import contents, pictures, streams, video
from dyetrace.tracing import unpack, unpack_limits
from dyetrace.tracing.parts import Upload
from tests.unpack.files import media, picture, saved, tarred, zipped
from tests.unpack.test_documents import DOCUMENTS, mail

PNG = saved(picture(1))
ZEROS = bytes(2**24)


@pytest.fixture(autouse=True)
def smaller_bombs(monkeypatch):
    monkeypatch.setattr(unpack_limits, "BASE_BYTES", 2**20)


def nested(content, depth, width=1):
    for _ in range(depth):
        content = zipped({str(number): content for number in range(width)})
    return content


def overlapping(count):
    """Every entry of the directory points to the same member."""
    archive = zipped({"a": b"words " * 20_000})
    body, entry = archive[: (start := archive.index(b"PK\x01\x02"))], archive[start:-22]
    return (
        body
        + entry * count
        + struct.pack("<4s4xHHIIH", b"PK\x05\x06", count, count, len(entry) * count, start, 0)
    )


@pytest.mark.parametrize(
    "bomb",
    [
        pytest.param(lambda: gzip.compress(ZEROS), id="gzip"),
        pytest.param(lambda: bz2.compress(ZEROS[: 2**22]) * 1000, id="bzip2"),
        pytest.param(lambda: zipped({"a": ZEROS}), id="zip"),
        pytest.param(lambda: zipped({"a": ZEROS}, streamed=True)[:-30], id="zip of unstated size"),
        pytest.param(lambda: zipped({"mimetype": "x", "a.xml": b"<a>" + ZEROS}), id="document"),
        pytest.param(lambda: nested(b"words", 7, 16), id="nested"),
        pytest.param(lambda: overlapping(200), id="overlapping"),
    ],
)
def test_a_bomb_is_noted_and_spares_the_file_beside_it(unpacked, bomb):
    found = unpacked(zipped({"bomb": bomb(), "a": PNG + random.Random(0).randbytes(100_000)}))
    assert "x/a" in found.parts
    assert sum(map(len, found.parts.values())) < 2**22
    assert any("its size" in reason for reason in found.notes.values())
    assert all(locator.startswith("x/bomb") for locator in found.notes)


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "mp4"])
def test_decoding_is_limited_by_the_files_size(unpacked, monkeypatch, kind):
    monkeypatch.setattr(contents, "BASE_PIXELS", 5 * 160 * 120)
    for reader in (pictures, video):
        monkeypatch.setattr(reader, "PIXELS_PER_BYTE", 0)
    first, *further = map(picture, range(9))
    found = unpacked(media(kind, frames=further) if kind == "mp4" else saved(first, kind, *further))
    assert 1 < len(found.parts) <= 5
    assert ["more pixels" in reason for reason in found.notes.values()] == [True]


def test_a_sound_track_counts_towards_the_limit_of_bytes(unpacked):
    with limits.applied(Limits(max_leak_bytes=5000)):
        found = unpacked(media("mp4", sounds=[("aac", 400)], frames=[picture(1)]), media=["audio"])
    assert ("DYETRACE_MAX_LEAK_BYTES" in found.notes["x, sound track"], found.parts) == (True, {})


def test_depth_is_limited(unpacked):
    with limits.applied(Limits(max_leak_depth=3)):
        found = unpacked(nested(PNG, 3), nested(PNG, 4))
    assert list(found.parts) == ["x/0/0/0"]
    assert "DYETRACE_MAX_LEAK_DEPTH" in found.notes["y/0/0/0/0"]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_each_upload_has_its_own_limit_of_members(unpacked, pack):
    with limits.applied(Limits(max_leak_members=2)):
        found = unpacked(pack(dict.fromkeys("abcd", PNG)), pack(dict.fromkeys("ab", PNG)))
    assert list(found.parts) == ["x/a", "x/b", "y/a", "y/b"]
    assert "DYETRACE_MAX_LEAK_MEMBERS" in found.notes["x, all after b"]


def test_a_vast_directory_is_not_loaded(unpacked, monkeypatch):
    monkeypatch.setattr(streams, "MOST_HEADER_BYTES", 1000)
    found = unpacked(zipped({str(number): b"words" for number in range(100)}))
    assert (len(found.parts), found.notes) == (100, {})


def test_a_member_beyond_the_limit_of_bytes_is_left_out(unpacked):
    with limits.applied(Limits(max_leak_bytes=3 * len(PNG))):
        found = unpacked(zipped({"a": PNG, "large": PNG * 3, "b": PNG}))
    assert list(found.parts) == ["x/a", "x/b"]
    assert "DYETRACE_MAX_LEAK_BYTES" in found.notes["x/large"]


def test_the_time_limit_counts_the_callers_work_and_names_what_is_left(tmp_path, scratch, monkeypatch):
    (file := tmp_path / "leak").write_bytes(zipped({"in": zipped({"a": PNG, "b": PNG}), "c": PNG}))
    items = unpack.unpack([Upload(file, "x"), Upload(file, "y")], scratch)
    assert next(items).locator == "x/in/a"
    later = time.monotonic() + Limits.max_leak_seconds
    monkeypatch.setattr(unpack, "time", SimpleNamespace(monotonic=lambda: later))
    notes = {note.locator: note.reason for note in items}
    assert list(notes) == ["x/in, all after a", "x, all after in", "y"]
    assert all("DYETRACE_MAX_LEAK_SECONDS" in reason for reason in notes.values())


def test_the_disk_is_not_filled(unpacked, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=2**20))
    found = unpacked(zipped({"a": PNG}), PNG)
    assert ("no room" in found.notes["x/a"], list(found.parts)) == (True, ["y"])


def test_notes_that_are_alike_are_counted_after_a_while(unpacked, monkeypatch):
    monkeypatch.setattr(unpack, "MOST_NOTES_ALIKE", 2)
    assert list(unpacked(zipped(dict.fromkeys("abcde", bytes(300)))).notes) == [
        "x/a",
        "x/b",
        "x, 3 more members",
    ]


def samples():
    (message := mail()).add_attachment(PNG, "image", "png", filename="a.png")
    frames = [picture(n // 3, (64, 48)) for n in range(6)]
    return [
        zipped({"a": PNG, "b": zipped(DOCUMENTS["docx"], 0)}, 0, streamed=True),
        gzip.compress(tarred({"a": PNG}), mtime=0),
        bytes(message),
        media("matroska", sounds=[("aac", 400)], frames=frames, attached={"a": b"words"}),
        media("mp4", sounds=[("aac", 400)], frames=frames),
        saved(frames[0], "GIF", frames[3]),
        saved(frames[0], "TIFF", frames[3]),
    ]


def test_progress_rises_and_a_job_can_be_cancelled_at_any_point(unpacked, scratch):
    class CancelledError(OSError):
        pass

    archive, shares = zipped(dict(zip("abcdefg", samples(), strict=True))), []
    with progress.watched(shares.append):
        unpacked(archive)
    assert shares == sorted(shares)
    assert 0.5 < shares[-1] <= 1
    for calls in range(1, len(shares), 3):
        remaining = iter(range(calls, -len(shares), -1))

        def watch(share, remaining=remaining):
            if not next(remaining):
                raise CancelledError

        with pytest.raises(CancelledError), progress.watched(watch):
            unpacked(archive)
        assert not list(scratch.iterdir())


def test_no_damage_raises_or_passes_in_silence(unpacked):
    rng = random.Random(0)
    for whole in samples() * 12:
        damaged = bytearray(whole[: rng.choice([len(whole), rng.randrange(len(whole))])])
        for _ in range(rng.randrange(8) if damaged else 0):
            damaged[int(len(damaged) * rng.random() ** 4)] = rng.randrange(256)
        found = unpacked(damaged)
        assert found.parts or found.notes
