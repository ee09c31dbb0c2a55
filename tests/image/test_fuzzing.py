"""Damaged segments, chunks, directories and boxes end in a marked file or in a refusal."""

import itertools
import struct

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from dyetrace.core import limits
from dyetrace.errors import TooLargeError
from dyetrace.formats import counting
from dyetrace.formats.image.reading import read_leak, read_master
from dyetrace.formats.image.writing import formats_for, notes_on, write_marked
from tests.fuzzing import fuzz
from tests.image.files import chunk, encoded, png, resource, tiff, with_segments, xmp
from tests.image.test_metadata import camera_tags, with_thumbnail

PIXELS = np.random.default_rng(0).integers(1, 256, (16, 24, 5))
PICTURE = Image.fromarray(PIXELS[..., :3].astype(np.uint8))
PACKET = xmp("", 'xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="6"')
EXIF = with_thumbnail(camera_tags(b"Maker\0note", 6), b"\xff\xd8\xff\xda\0\x0c\x03\xff\xd9")


def with_texts():
    info = PngImagePlugin.PngInfo()
    info.add_text("Raw profile type exif", f"\nexif\n{len(EXIF):8}\n{EXIF.hex()}\n")
    info.add_itxt("XML:com.adobe.xmp", PACKET.decode())
    info.add_text("Comment", "A remark", zip=True)
    info.add(b"bKGD", b"\1")
    return encoded(PICTURE.quantize(8), "png", pnginfo=info, exif=EXIF, transparency=0, dpi=(72, 72))


def with_pages():
    tags = Image.Exif()
    tags.load(camera_tags(b"Maker\0note"))
    return encoded(
        PICTURE.resize((6, 4)),
        "tiff",
        exif=tags,
        dpi=(72, 72),
        save_all=True,
        append_images=[PICTURE.quantize(4)],
    )


FILES = {
    "jpeg": lambda: with_segments(
        encoded(PICTURE, "jpeg", exif=EXIF, xmp=PACKET, comment="A remark", progressive=True),
        (0xED, b"Photoshop 3.0\0" + resource(0x404, b"IPTC") + resource(0x40C, bytes(28))),
    ),
    "png": with_texts,
    "deep png": lambda: png(
        PIXELS[:6, :6, :3] * 257, 16, 2, (b"tRNS", bytes(6)), (b"bKGD", bytes(6)), interlaced=True
    ),
    "tiff": with_pages,
    "deep tiff": lambda: tiff(PIXELS[:4, :4] * 257, 5, tile=(16, 16)),
    "gif": lambda: encoded(PICTURE.quantize(8), "gif", comment="A remark", transparency=0),
    "bmp": lambda: encoded(PICTURE.resize((6, 4)).convert("RGBA"), "bmp"),
    "webp": lambda: encoded(PICTURE, "webp", exif=EXIF, xmp=PACKET),
    "avif": lambda: encoded(PICTURE, "avif", exif=EXIF, xmp=PACKET),
    "heic": lambda: encoded(PICTURE, "heic", exif=EXIF, xmp=PACKET),
}


def with_checksums(content):
    start, parts = 8, [content[:8]]
    while start + 12 <= len(content):
        size, name = struct.unpack_from(">I4s", content, start)
        parts.append(chunk(name, content[start + 8 :][:size]))
        start += 12 + size
    return b"".join(parts)


@pytest.mark.parametrize("kind", FILES)
def test_a_mutated_file_gives_a_marked_file_or_a_refusal(tmp_path, kind):
    file, turns = tmp_path / "file", itertools.count()

    def mark(content):
        file.write_bytes(content)
        picture = read_master(file)
        notes_on(picture)
        others = formats_for(picture)
        for format in (picture.encoding.format, others[next(turns) % len(others)]):
            write_marked(read_master(file), lambda _: np.float32([[3]]), tmp_path / "marked", format)
            assert sorted(read_master(tmp_path / "marked").size) == sorted(picture.size)

    def examine(content):
        file.write_bytes(content)
        read_leak(file).grey()

    with limits.applied(limits.Limits(max_megapixels=0.05)):
        for use in (mark, examine):
            fuzz(use, FILES[kind](), 80 if "deep" in kind else 12, with_checksums if "png" in kind else bytes)


@pytest.mark.parametrize(
    ("format", "place", "filler"),
    [
        ("jpeg", 2, b"\xff\xfe\0\2"),
        ("png", 33, chunk(b"noTe", b"")),
        ("gif", -1, b"!\xfe\0"),
        ("heic", 28, b"\0\0\0\x08free"),
    ],
)
def test_a_file_of_countless_parts_is_refused(tmp_path, monkeypatch, format, place, filler):
    monkeypatch.setattr(counting, "MOST_PARTS", 1000)
    data = encoded(PICTURE, format)
    (tmp_path / "file").write_bytes(data[:place] + filler * 1000 + data[place:])
    with pytest.raises(TooLargeError, match="1,000"):
        read_master(tmp_path / "file")
