"""Damaged tags, chunks, blocks, pages and boxes end in a copy or in a refusal."""

import base64
import io
import itertools
import re
import struct
import zlib
from dataclasses import replace

import mutagen
import numpy as np
import pytest
from mutagen import apev2, flac, id3, mp4
from mutagen.ogg import OggPage
from PIL import Image

from dyetrace.errors import TooLargeError
from dyetrace.formats.audio import decode, encode, notes
from dyetrace.formats.audio.formats import native_format
from dyetrace.formats.audio.metadata import covers
from tests.audio import lossless
from tests.audio.files import converted
from tests.fuzzing import fuzz, is_accepted

SAMPLES = np.random.default_rng(0).integers(-(2**12), 2**12, (400, 1)) << 16
GAPLESS = " 00000000 00000840 00000000 0000000000000190 00000000 00000000"
Image.new("RGB", (2, 2)).save(stream := io.BytesIO(), "PNG")
PICTURE = stream.getvalue()


def id3_tag(version):
    tags, stream = id3.ID3(), io.BytesIO()
    art = id3.APIC(encoding=1, mime="image/png", desc="Front", data=PICTURE)
    for frame in (
        art,
        id3.TIT2(text="Title"),
        id3.COMM(lang="eng", desc="iTunSMPB", text=GAPLESS),
        id3.GEOB(mime="image/png", desc="Back", data=PICTURE),
        id3.CTOC(element_id="toc", child_element_ids=["ch0"], sub_frames=[id3.TIT2(text="All")]),
        id3.CHAP(element_id="ch0", start_time=0, end_time=20, sub_frames=[id3.TIT2(text="One"), art]),
    ):
        tags.add(frame)
    tags.save(stream, v2_version=version, padding=lambda _: 8)
    return stream.getvalue()


def tagged_file(folder, format):
    wav = lossless.wav_chunks(SAMPLES, 8000, 3, 16, 4)
    if format == "wav":
        info = b"INFO" + lossless.chunked([(b"INAM", b"Caf\xe9\0")], "<")
        others = [(b"fact", bytes(4)), (b"PEAK", bytes(16)), (b"LIST", info), (b"id3 ", id3_tag(3))]
        return lossless.wav([wav[0], *others, wav[1]])
    if format == "w64":
        return lossless.wave64(wav)
    if format == "aiff":
        others = [(b"CHAN", struct.pack(">III", 100 << 16 | 1, 0, 0)), (b"ID3 ", id3_tag(4))]
        return lossless.aiff(others + lossless.aiff_chunks(SAMPLES, 8000, 24, b"sowt"))
    (folder / "source").write_bytes(id3_tag(4) + lossless.flac(SAMPLES, 8000, 16))
    file = converted(folder / "source", format)
    if format in ("mp3", "aac"):
        trailer = apev2.APEv2()
        trailer.update({"Album": "Live", "Cover Art (Front)": b"front.png\0" + PICTURE})
        trailer.save(file)
        return file.read_bytes() + b"TAGTitle".ljust(128, b"\0")
    if format != "webm":
        tags = flac.FLAC(file) if format == "flac" else mutagen.File(file)
        if isinstance(tags, mp4.MP4):
            tags["----:com.apple.iTunes:iTunSMPB"] = [GAPLESS.encode()]
        else:
            tags["COVERART"] = [base64.b64encode(PICTURE).decode()]
        if isinstance(tags, flac.FLAC):
            tags.metadata_blocks.append(flac.SeekTable(bytes(18)))
        tags.save(padding=lambda _: 8)
    return file.read_bytes()


def with_checksums(content):
    pages = re.split(b"(?=OggS)", content)
    for number, page in enumerate(pages):
        try:
            pages[number] = OggPage(io.BytesIO(page)).write()
        except (mutagen.MutagenError, EOFError):
            continue
    return b"".join(pages)


@pytest.fixture
def deliver(tmp_path):
    """Does all that is done with a master and a leak. Conversions take turns."""
    others = itertools.cycle(["flac", "mp3", "wav", "m4a", "opus", "aiff", "webm"])
    numbers = itertools.count()

    def deliver(content):
        (file := tmp_path / f"master-{next(numbers) % 16}").write_bytes(content)
        recording = decode.probe(file)
        list(decode.blocks(recording, salvage=True))
        marked = {picture: picture + b"Marked" for picture in covers.of(recording)}
        recording, blocks = replace(recording, covers=marked), list(decode.blocks(recording))
        notes.losses(recording, native_format(recording))
        for format in (native_format(recording), next(others)) if blocks else ():
            encode.write(blocks, recording, tmp_path / "copy", format)

    return deliver


@pytest.mark.parametrize("format", ["wav", "w64", "aiff", "flac", "mp3", "aac", "m4a", "ogg", "opus", "webm"])
def test_a_mutated_file_gives_a_copy_or_a_refusal(tmp_path, deliver, format):
    mend = with_checksums if format in ("ogg", "opus") else bytes
    fuzz(deliver, tagged_file(tmp_path, format), 15, mend)


def id3_with(frames):
    return b"ID3\3\0\0" + bytes(len(frames) >> shift & 0x7F for shift in (21, 14, 7, 0)) + frames


def frame(name, content, flags=0):
    return name + struct.pack(">IH", len(content), flags) + content


COSTLY_TAGS = {
    "many names": lambda: id3_with(b"".join(frame(b"TXXX", b"\0%d\0b" % n) for n in range(30_000))),
    "compressed frames": lambda: id3_with(
        10 * frame(b"PRIV", bytes(4) + zlib.compress(bytes(2**26 - 1)), 0x80)
    ),
    "many frames": lambda: id3_with(frame(b"TXXX", b"\0a\0b") * 10**6),
    "many tags": lambda: id3_with(b"") * 10**6,
    "sync words": lambda: id3_with(frame(b"PRIV", b"\xff\xf1\x50" * 10**6)),
    "base64 within base64": lambda: id3_with(frame(b"TXXX", b"\0a\0" + b"Vm0wd2Qy" * 10**5)),
}


@pytest.mark.parametrize("name", COSTLY_TAGS)
def test_tags_that_would_be_costly_end_within_the_caps(tmp_path, deliver, name):
    is_accepted(deliver, COSTLY_TAGS[name]() + bare_mp3(tmp_path))


def test_countless_items_of_another_tag_are_refused(tmp_path, deliver):
    items = (struct.pack("<II", 1, 0) + b"Key\0a") * 10**5
    footer = struct.pack("<8sIIII8x", b"APETAGEX", 2000, len(items) + 32, 10**5, 0)
    with pytest.raises(TooLargeError, match="tags"):
        deliver(bare_mp3(tmp_path) + items + footer)


@pytest.mark.parametrize("format", ["flac", "ogg", "opus"])
def test_countless_comments_are_refused_before_ffmpeg_reads_them(tmp_path, format):
    tags = mutagen.File(file := converted(bare_flac(tmp_path), format))
    tags.tags.extend((f"NAME{number}", "a") for number in range(5001))
    tags.save()
    with pytest.raises(TooLargeError, match="5,000 tags"):
        decode.probe(file)


def bare_flac(folder):
    (folder / "source").write_bytes(lossless.flac(SAMPLES, 8000, 16))
    return folder / "source"


def bare_mp3(folder):
    return converted(bare_flac(folder), "mp3").read_bytes()
