"""A copy carries the recipient's pictures in place of the master's, wherever its tags hold them."""

import base64
import io
import zlib
from dataclasses import replace

import mutagen
import numpy as np
import pytest
from mutagen import apev2, flac, id3, mp4
from PIL import Image

from dyetrace.formats.audio import containers, decode, encode, notes, uncompressed
from dyetrace.formats.audio.formats import ENCODINGS, native_format
from dyetrace.formats.audio.metadata import covers

RATE = 16_000
NOISE = 0.1 * np.random.default_rng(0).standard_normal(RATE)


def picture(seed, quality):
    pixels = np.random.default_rng(seed).integers(0, 256, (240, 240, 3), np.uint8)
    Image.fromarray(pixels).save(content := io.BytesIO(), "JPEG", quality=quality)
    return content.getvalue()


ORIGINAL, MARKED = picture(0, 85), picture(1, 95)


def syncsafe(number):
    return bytes(number >> shift & 0x7F for shift in (21, 14, 7, 0))


def unsynchronised(content):
    return content.replace(b"\xff", b"\xff\0")


def raw_tag(version, flags, frames, footer=False):
    fields = bytes([version, 0, flags]) + syncsafe(len(frames))
    return b"ID3" + fields + frames + (b"3DI" + fields if footer else b"")


def frame(name, content, version=4, flags=0):
    size = syncsafe(len(content)) if version == 4 else len(content).to_bytes(4)
    return name + size + bytes([0, flags]) + content


APIC = b"\0image/jpeg\0\x03Front\0" + ORIGINAL
CHAP = b"ch0\0" + bytes(4) + (255).to_bytes(4) + b"\xff" * 8 + frame(b"TIT2", b"\0One")
RAW_TAGS = {
    "2.2": raw_tag(2, 0, b"PIC" + (len(ORIGINAL) + 6).to_bytes(3) + b"\0JPG\x03\0" + ORIGINAL),
    "2.3 unsynchronised": raw_tag(3, 0x80, unsynchronised(frame(b"APIC", APIC, 3))),
    "2.3 compressed": raw_tag(3, 0, frame(b"APIC", len(APIC).to_bytes(4) + zlib.compress(APIC), 3, 0x80)),
    "2.4 unsynchronised": raw_tag(
        4,
        0x80,
        frame(b"APIC", syncsafe(len(APIC)) + unsynchronised(APIC), flags=3)
        + frame(b"CHAP", unsynchronised(CHAP), flags=2),
    ),
}


def opened(file):
    return id3.ID3FileType(file) if containers.container_of(file) == "aac" else mutagen.File(file)


def picture_block():
    block = flac.Picture()
    block.type, block.mime, block.data = 3, "image/jpeg", ORIGINAL
    return block


def master_with(studio, format, place):
    source, file = decode.probe(studio.save("sound", NOISE, RATE, format="FLAC")), studio.folder / "master"
    encode.write(decode.blocks(source), source, file, format)
    if place in RAW_TAGS:
        file.write_bytes(RAW_TAGS[place] + file.read_bytes())
    elif place == "appended":
        file.write_bytes(file.read_bytes() + raw_tag(4, 0x10, frame(b"APIC", APIC), footer=True))
    elif place == "APE":
        tag = apev2.APEv2()
        tag.update({"Album": "Live", "Cover Art (Front)": b"front.jpg\0" + ORIGINAL})
        tag.save(file)
    else:
        tagged = opened(file)
        if tagged.tags is None:
            tagged.add_tags()
        attached = id3.APIC(encoding=1, mime="image/jpeg", type=3, desc="Ā front", data=ORIGINAL)
        frames = {
            "APIC": attached,
            "CHAP": id3.CHAP(element_id="ch0", start_time=0, end_time=200, sub_frames=[attached]),
            "GEOB": id3.GEOB(mime="image/jpeg", filename="a.jpg", desc="Art", data=ORIGINAL),
            "PRIV": id3.PRIV(owner="WM/Picture", data=bytes(9) + ORIGINAL),
            "TXXX": id3.TXXX(encoding=1, desc="Art", text=base64.b64encode(ORIGINAL).decode()),
        }
        if place in frames:
            tagged.tags.add(frames[place])
        elif place == "PICTURE":
            tagged.add_picture(picture_block())
        elif place == "covr":
            tagged[place] = [mp4.MP4Cover(ORIGINAL)]
        else:
            content = ORIGINAL if place == "COVERART" else picture_block().write()
            tagged[place] = [base64.b64encode(content).decode()]
        tagged.save()
    return file


def pictures_in(file):
    tagged = opened(file)
    tags, found = tagged.tags or {}, [block.data for block in getattr(tagged, "pictures", [])]
    if isinstance(tags, id3.ID3):
        groups = [tags, *(chapter.sub_frames for chapter in tags.getall("CHAP"))]
        found += [each.data for group in groups for name in ("APIC", "GEOB") for each in group.getall(name)]
    elif isinstance(tags, mp4.MP4Tags):
        found += map(bytes, tags.get("covr", []))
    else:
        found += map(base64.b64decode, tags.get("COVERART", []))
        found += [
            flac.Picture(base64.b64decode(text)).data for text in tags.get("METADATA_BLOCK_PICTURE", [])
        ]
    if b"APETAGEX" in (content := file.read_bytes()):
        found.append(apev2.APEv2(file)["Cover Art (Front)"].value.partition(b"\0")[2])
    if content[-10:-7] == b"3DI":
        start = len(content) - 20 - containers.syncsafe(content[-4:])
        found += [each.data for each in id3.ID3(io.BytesIO(content[start:])).getall("APIC")]
    return found


def copy_of(master, format, cover=MARKED):
    recording = replace(decode.probe(master), covers={ORIGINAL: cover})
    encode.write(decode.blocks(recording), recording, copy := master.with_name("copy"), format)
    content = copy.read_bytes().replace(b"\0", b"")
    for skip in range(3):
        part = ORIGINAL[5000 + skip :][:30]
        assert part.replace(b"\0", b"") not in content
        assert base64.b64encode(part) not in content
    assert sum(block.shape[1] for block in decode.blocks(decode.probe(copy))) > 0.9 * len(NOISE)
    return copy


CONVERTED = [
    *((format, "APIC") for format in ("mp3", "aac", "wav", "aiff")),
    *(("mp3", place) for place in RAW_TAGS),
    *(
        (format, place)
        for format in ("flac", "ogg", "opus")
        for place in ("METADATA_BLOCK_PICTURE", "COVERART")
    ),
    ("flac", "PICTURE"),
    ("m4a", "covr"),
]


@pytest.mark.parametrize(("format", "place"), CONVERTED)
def test_the_marked_cover_replaces_the_original_in_every_format(studio, format, place):
    master = master_with(studio, format, place)
    assert covers.of(decode.probe(master)) == [ORIGINAL]
    for target in ENCODINGS:
        copy = copy_of(master, target)
        assert target == "webm" or pictures_in(copy) == [MARKED], target


@pytest.mark.parametrize(
    ("format", "place"),
    [("mp3", "CHAP"), ("wav", "CHAP"), ("mp3", "GEOB"), ("mp3", "APE"), ("mp3", "appended"), ("flac", "2.2")],
)
def test_pictures_that_only_the_masters_own_format_holds_are_replaced_too(studio, format, place):
    master = master_with(studio, format, place)
    assert covers.of(decode.probe(master)) == [ORIGINAL]
    assert MARKED in copy_of(master, format).read_bytes()
    assert format == "flac" or pictures_in(copy_of(master, format)) == [MARKED]
    for target in ("flac", "mp3", "m4a", "opus", "aiff"):
        copy_of(master, target)


@pytest.mark.parametrize(("format", "place"), [*CONVERTED, ("mp3", "CHAP"), ("mp3", "GEOB"), ("mp3", "APE")])
def test_a_withheld_cover_is_left_out(studio, format, place):
    master = master_with(studio, format, place)
    for target in {format, "mp3"}:
        assert covers.of(decode.probe(copy_of(master, target, cover=b""))) == []


@pytest.mark.parametrize("place", ["PRIV", "TXXX"])
def test_a_picture_that_cannot_be_replaced_is_left_out_with_a_note(studio, place):
    recording = decode.probe(master := master_with(studio, "mp3", place))
    assert covers.of(recording) == []
    assert "picture in a form that cannot be marked" in " ".join(notes.losses(recording, "mp3"))
    for target in ENCODINGS:
        copy_of(master, target)


@pytest.mark.parametrize("container", ["wav", "aiff"])
def test_the_size_of_a_streamed_file_counts_the_marked_cover(studio, container):
    master = master_with(studio, "wav", "APIC")
    recording = replace(decode.probe(master), covers={ORIGINAL: MARKED})
    size = uncompressed.Wrapping(recording, container).size(len(NOISE))
    assert size == copy_of(master, container).stat().st_size


@pytest.mark.parametrize("format", ["mp3", "flac", "m4a"])
def test_an_unsynchronised_tag_keeps_its_chapters(studio, format):
    recording = decode.probe(master := master_with(studio, "mp3", "2.4 unsynchronised"))
    assert not notes.losses(recording, native_format(recording))
    chapter = id3.ID3(copy_of(copy_of(master, format).rename(master), "mp3")).getall("CHAP")[0]
    assert (chapter.start_time, chapter.sub_frames["TIT2"]) == (0, "One")
