"""Plain files, ZIP and tar, whole and damaged."""

import bz2
import gzip
import lzma
import random
import struct
import zipfile
import zlib

import pytest
import zstandard

from dyetrace.tracing.parts import Upload
from dyetrace.tracing.unpack import unpack
from tests.unpack.files import media, picture, saved, tarred, zipped

PNG, JPEG = saved(picture(1)), saved(picture(2), "JPEG")
MP3 = media("mp3", sounds=[("libmp3lame", 440)])
NOISE = b"\x01\x02" + random.Random(0).randbytes(3000)


@pytest.mark.parametrize(
    ("content", "medium"), [(PNG, "image"), (MP3, "audio"), (b"Dear Ana", "text")], ids=len
)
def test_a_plain_file_is_its_own_part(tmp_path, scratch, content, medium):
    (file := tmp_path / "leak").write_bytes(content)
    [part] = unpack([Upload(file, "a.zip", "its hash")], scratch)
    assert (part.locator, part.medium, part.path, part.sha256) == ("a.zip", medium, file, "its hash")
    assert file.exists()


def test_only_a_useless_upload_is_a_refusal(unpacked):
    found = unpacked(b"", NOISE, zipped({"noise": NOISE, "a": PNG}))
    assert found.refusals == {"x": 422, "y": 415}
    assert (list(found.notes), found.parts) == (["x", "y", "z/noise"], {"z/a": PNG})


def test_archives_nest_and_repeats_are_listed(unpacked):
    found = unpacked(gzip.compress(tarred({"./d/in.zip": zipped({"a.png": PNG, "b.mp3": MP3}), "c": PNG})))
    assert found.parts == {"x/d/in.zip/a.png": PNG, "x/d/in.zip/b.mp3": MP3, "x/c": PNG}
    assert not found.notes


def test_other_media_are_left_out(unpacked):
    found = unpacked(zipped({"a": PNG, "b": MP3, "c": b"words"}), media=["audio"])
    assert (found.media, found.notes) == ({"x/b": "audio"}, {})


def test_the_disk_holds_only_the_present_path(tmp_path, scratch):
    (file := tmp_path / "leak").write_bytes(
        zipped({f"{n}.zip": zipped({"a": PNG, "b": JPEG}) for n in range(3)})
    )
    held = [sum(each.is_file() for each in scratch.rglob("*")) for _ in unpack([Upload(file, "x")], scratch)]
    assert held == [2] * 6


@pytest.mark.parametrize(
    "compress",
    [
        bytes,
        gzip.compress,
        bz2.compress,
        lzma.compress,
        zstandard.compress,
        lambda tar: lzma.compress(tar, lzma.FORMAT_ALONE),
    ],
)
def test_tar_is_read_in_each_compression(unpacked, compress):
    found = unpacked(compress(tarred({"01.mp3": MP3})))
    assert (found.parts, found.notes) == ({"x/01.mp3": MP3}, {})


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
)
def test_a_zip_is_read_by_each_method_with_or_without_its_directory(unpacked, method, streamed):
    """Stored and streamed is how dyetrace delivers an album, whose MP3 frames must not pass for one file."""
    whole = zipped(
        {"1.mp3": MP3, "in.zip": zipped({"a": PNG}, streamed=True), "2.jpg": JPEG}, method, streamed=streamed
    )
    expected = {"x/1.mp3": MP3, "x/in.zip/a": PNG, "x/2.jpg": JPEG}
    found, cut = unpacked(whole), unpacked(whole[: whole.rindex(b"PK\x01\x02")])
    assert (found.parts, found.notes) == (expected, {})
    assert (cut.parts, list(cut.notes)) == (expected, ["x"])


@pytest.mark.parametrize(
    "pack",
    [
        zipped,
        lambda members: zipped(members, 0, streamed=True),
        tarred,
        lambda members: gzip.compress(tarred(members)),
    ],
)
def test_a_truncated_archive_gives_what_it_holds(unpacked, pack):
    long = MP3 + NOISE * 2 + random.Random(1).randbytes(60_000)
    whole = pack({"a.png": PNG, "b.mp3": long})
    found = unpacked(whole[:-30_000])
    assert found.parts["x/a.png"] == PNG
    assert len(MP3) < len(found.parts["x/b.mp3"]) < len(long)
    assert long.startswith(found.parts["x/b.mp3"])
    assert found.notes
    assert all("truncated" in reason for reason in found.notes.values())


def test_a_tar_that_ends_between_members_is_noted(unpacked):
    found = unpacked(tarred({"a": b"words", "b": PNG})[:1024])
    assert (list(found.parts), list(found.notes)) == (["x/a"], ["x"])


def test_a_damaged_member_is_noted_and_still_examined(unpacked):
    found = unpacked(zipped({"a": JPEG, "b": PNG}, 0).replace(JPEG[-40:], bytes(40)))
    assert (list(found.parts), list(found.notes)) == (["x/a", "x/b"], ["x/a"])


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 1, "password"), (10, 9, "Deflate64")])
def test_a_member_that_cannot_be_opened_is_noted(unpacked, offset, value, cause):
    archive = bytearray(zipped({"a": JPEG, "b": PNG}))
    archive[archive.index(b"PK\x01\x02") + offset] = value
    found = unpacked(archive)
    assert cause in found.notes["x/a"]
    assert found.parts == {"x/b": PNG}


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (b"7z\xbc\xaf\x27\x1c", "7z"),
        (b"Rar!\x1a\x07\x01\0", "RAR"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Outlook"),
    ],
)
def test_what_is_not_opened_is_named(unpacked, head, name):
    found = unpacked(head + MP3)
    assert name in found.notes["x"]
    assert not found.parts
    assert not found.refusals


def test_an_archive_that_is_joined_to_a_picture_is_read(unpacked):
    assert unpacked(JPEG + zipped({"a.mp3": MP3})).media == {"x": "image", "x/a.mp3": "audio"}


def test_a_file_that_only_ends_like_an_archive_is_of_an_unknown_kind(unpacked):
    several_disks = b"PK\x06\x07" + struct.pack("<IQI", 1, 0, 2)
    found = unpacked(NOISE + several_disks + zipped({}), NOISE + zipped({}))
    assert found.refusals == {"x": 415, "y": 415}


def test_what_can_hold_no_copy_gets_no_note(unpacked):
    clutter = {
        "d/": b"",
        "empty": b"",
        "._a": b"\0\x05\x16\x07" + NOISE,
        "._b": bytes(82),
        "f": b"wOF2" + NOISE,
    }
    found = unpacked(zipped(clutter | {"__MACOSX/._hidden": PNG}))
    assert (list(found.parts), found.notes) == (["x/__MACOSX/._hidden"], {})


def test_names_are_only_shown(unpacked):
    names = ["../../part", "/etc/x", "a\nb\x1b[2J\u202egpj", "é" * 1000, "bad\udcff"]
    locators = list(unpacked(tarred(dict.fromkeys(names, PNG))).parts)
    assert locators[:3] == ["x/../../part", "x//etc/x", "x/a\ufffdb\ufffd[2J\ufffdgpj"]
    assert len(locators[3]) < 310
    assert locators[4] == "x/bad\ufffd"


def test_members_of_one_name_are_told_apart(unpacked):
    found = unpacked(zipped({"name-1": PNG, "name-2": JPEG}).replace(b"name-2", b"name-1"))
    assert found.parts == {"x/name-1": PNG, "x/name-1 (2)": JPEG}


@pytest.mark.parametrize(("name", "encoding"), [("Café", "cp437"), ("表紙", "utf-8"), ("обложка", "cp866")])
def test_names_in_legacy_encodings_are_read(unpacked, name, encoding):
    stored = name.encode(encoding)
    entry = zipfile.ZipInfo("Q" * len(stored))
    if encoding == "cp866":  # as WinRAR and Info-ZIP give the name a second time
        entry.extra = (
            struct.pack("<HHBI", 0x7075, 5 + len(name.encode()), 1, zlib.crc32(stored)) + name.encode()
        )
    archive = zipped({entry: PNG}).replace(entry.filename.encode(), stored)
    assert unpacked(archive).parts == {f"x/{name}": PNG}
