"""Bad input gets an error that names the cause."""

import re
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from dyetrace.core import limits
from dyetrace.errors import DyetraceError, TooLargeError, UnsupportedMediaError, UnusableInputError
from dyetrace.formats.browsers import SCREEN
from dyetrace.formats.image import decoding
from dyetrace.formats.image.codecs import avif, webp
from dyetrace.formats.image.reading import read_leak, read_master
from dyetrace.image.plugin import ImageCarrier
from tests.image.files import chunk, encoded, with_chunks, xmp

FORMATS = [name for name in ImageCarrier.formats if name != SCREEN]  # which is a JPEG, and only for copies


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"BMW sales rose in the third quarter, as did those of its rivals.",
        b"GIF89a is the later of the two versions of the format.\n",
        b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0",
        b"\0\0\0\x20ftypisom\0\0\2\0isomiso2avc1mp41",
        b"\0\0\0\x1cftypM4A \0\0\2\0M4A isomiso2",
        b"\xff\xfb\x90\x64" + bytes(60),
    ],
)
def test_other_media_are_not_claimed(tmp_path, content):
    file = tmp_path / "picture.png"
    file.write_bytes(content)
    assert not ImageCarrier().recognises(file)
    with pytest.raises(UnsupportedMediaError, match="not a picture"):
        ImageCarrier().survey(file)


@pytest.mark.parametrize("format", FORMATS)
def test_a_truncated_master_is_refused(register, scene, format):
    whole = register(scene, format).master.read_bytes()
    with pytest.raises(UnusableInputError, match="truncated"):
        register(whole[: len(whole) * 2 // 3])


@pytest.mark.parametrize(
    ("format", "options"), [("png", {}), ("bmp", {}), ("jpeg", {}), ("jpeg", {"progressive": True})]
)
def test_a_truncated_leak_is_read_as_far_as_it_goes(register, scene, format, options):
    asset = register(scene, format, **options)
    copy = asset.copy()
    copy.write_bytes(copy.read_bytes()[: copy.stat().st_size * 2 // 3])
    assert asset.clarity(copy) > 15


@pytest.mark.parametrize("format", FORMATS)
def test_no_library_error_escapes_from_a_damaged_file(lightened, tmp_path, small, format):
    exif, rng, refusals = Image.Exif(), np.random.default_rng(0), 0
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.MakerNote] = b"A maker note"
    whole = np.frombuffer(encoded(small, format, exif=exif.tobytes(), xmp=xmp(""), dpi=(72, 72)), np.uint8)
    for _ in range(40):
        damaged = whole.copy()
        damaged[rng.integers(8, rng.choice([100, 800]), 3)] ^= np.uint8(1) << rng.integers(
            8, size=3, dtype="B"
        )
        data = damaged[: rng.choice([len(whole), rng.integers(16, len(whole))], p=[0.7, 0.3])].tobytes()
        for use, given in ((lightened, data), (read_leak, tmp_path / "master")):
            try:
                with limits.applied(limits.Limits(max_megapixels=0.05)):
                    use(given)
            except DyetraceError as error:
                refusals += 1
                assert error.status < 500  # noqa: PT017 - a refusal is only one of the right outcomes
    assert refusals


@pytest.mark.parametrize("format", ["gif", "png", "webp", "avif"])
def test_an_animation_is_refused_as_a_master_and_read_as_a_leak(register, asset, scene, format):
    with Image.open(asset.copy()) as copy:
        frames = {
            "save_all": True,
            "append_images": [scene.rotate(180)],
            "lossless": True,
            "quality": 90,
            "speed": 10,
        }
        assert asset.clarity(copy.copy(), format, **frames) > 15
    with pytest.raises(UnusableInputError, match="animated"):
        register(scene, format, **frames)


@pytest.mark.parametrize("format", ["webp", "avif"])
def test_more_than_an_encoder_has_memory_for_is_refused(lightened, small, monkeypatch, format):
    monkeypatch.setattr(webp, "LOSSLESS_MEGAPIXELS", 0.005)
    monkeypatch.setattr(avif, "MEGAPIXELS", 0.005)
    (veiled := small.copy()).putalpha(128)
    for master in (encoded(small, format, lossless=True), encoded(veiled, format), encoded(small, "png")):
        with pytest.raises(TooLargeError, match="too much memory"):
            lightened(master, format=format)
    assert lightened(encoded(small, "jpeg"), format="webp")
    with limits.applied(limits.Limits(max_megapixels=300)):
        assert lightened(encoded(small, format, lossless=True))


@pytest.mark.parametrize("format", ["webp", "avif"])
def test_more_than_a_decoder_has_memory_for_is_refused(tmp_path, small, monkeypatch, format):
    monkeypatch.setitem(decoding.DECODED_MEGAPIXELS, format, 0.005)
    small.save(tmp_path / "file", format)
    for read in (read_master, read_leak):
        with pytest.raises(TooLargeError, match="too much memory"):
            read(tmp_path / "file")


def test_a_blank_master_is_refused(register, scene):
    invisible = scene.copy()
    invisible.putalpha(0)
    for blank in (Image.new("RGB", scene.size, "teal"), invisible):
        with pytest.raises(UnusableInputError, match="blank"):
            register(blank)


@pytest.mark.parametrize("size", [(1, 1), (100, 100), (2000, 40)])
def test_a_small_master_is_refused(register, scene, size):
    with pytest.raises(UnusableInputError, match="256 pixels a side"):
        register(scene.resize(size))


def test_256_pixels_a_side_are_enough(register, scene):
    asset = register(scene.resize((256, 256)))
    assert asset.clarity_after_channel(asset.copy()) > ImageCarrier.trials[-1].clarity


def test_floating_point_samples_are_refused(register, scene):
    with pytest.raises(UnsupportedMediaError, match="32-bit"):
        register(scene.convert("F"), "tiff")


@pytest.mark.parametrize("side", [15_000, 60_000])
@pytest.mark.parametrize("format", ["png", "jpeg", "gif", "bmp", "avif", "heic", "tiff"])
def test_a_small_file_that_claims_too_many_pixels_is_refused(tmp_path, small, format, side):
    layout = {"jpeg": ">HH", "gif": "<HH", "bmp": "<II", "tiff": "<I8xI"}.get(format, ">II")
    data = bytearray(encoded(small, format))
    start = {"png": 16, "gif": 6, "bmp": 18, "tiff": 18}.get(format)
    start = start or (data.index(b"\xff\xc0") + 5 if format == "jpeg" else data.index(b"ispe") + 8)
    between = data[22:30]
    struct.pack_into(layout, data, start, side, side)
    if format == "tiff":
        data[22:30] = between
    if format == "png":
        data[8:33] = chunk(b"IHDR", data[16:29])
    (tmp_path / "vast").write_bytes(data)
    for read in (read_master, read_leak):
        with pytest.raises(TooLargeError, match=r"210 megapixels.*DYETRACE_MAX_MEGAPIXELS"):
            read(tmp_path / "vast")


@pytest.mark.parametrize("format", FORMATS)
def test_the_limit_in_force_is_the_one_that_holds(tmp_path, small, format):
    (tmp_path / "file").write_bytes(encoded(small, format))
    for read in (read_master, read_leak):
        with limits.applied(limits.Limits(max_megapixels=0.006)), pytest.raises(TooLargeError):
            read(tmp_path / "file")
        with limits.applied(limits.Limits(max_megapixels=0.007)):
            assert read(tmp_path / "file").size == small.size


def test_pages_count_together_towards_the_limit(register, scene):
    with limits.applied(limits.Limits(max_megapixels=0.2)), pytest.raises(TooLargeError):
        register(scene, "tiff", save_all=True, append_images=[scene])


def test_text_that_unpacks_to_a_vast_size_is_refused(register, small):
    text = (b"zTXt", b"Comment\0\0" + zlib.compress(b" " * 2**22, 1))
    with pytest.raises(TooLargeError, match="text chunks"):
        register(with_chunks(encoded(small, "png"), *[text] * 9))


def test_a_jpeg_of_endless_scans_is_refused(register, small):
    data = encoded(small, "jpeg", progressive=True)
    with pytest.raises(TooLargeError, match="scans"):
        register(data[:-2] + data[data.rindex(b"\xff\xda") : -2] * 200 + data[-2:])


def test_a_page_too_small_for_a_mark_is_named(register, scene, small):
    with pytest.raises(UnusableInputError, match="Page 2 is too small"):
        register(scene, "tiff", save_all=True, append_images=[small])


def test_a_deep_png_with_a_wrong_checksum_is_refused(register):
    pixels = np.random.default_rng(0).integers(2**16, size=(256, 256, 3), dtype=np.uint16)
    damaged = bytearray(cv2.imencode(".png", pixels)[1])
    start = damaged.index(b"IDAT")
    damaged[start + 4 + int.from_bytes(damaged[start - 4 : start])] ^= 1
    with pytest.raises(UnusableInputError, match="corrupt"):
        register(bytes(damaged))


def samsung_trailer(content):
    return content + b"SEFH" + struct.pack("<II4xII", 106, 1, len(content), len(content)) + b"\x18\0\0\0SEFT"


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
@pytest.mark.parametrize("trailer", ["none", "text", "picture"])
def test_a_jpeg_without_its_end_marker_is_taken_only_if_whole(lightened, small, options, trailer):
    whole = encoded(small, "jpeg", **options)
    tail = {"text": samsung_trailer(b"Image_UTC_Data"), "picture": samsung_trailer(whole)}.get(trailer, b"")
    marked, said = lightened(whole[:-2] + tail)
    assert marked == lightened(whole)[0]
    assert ("What follows the picture" in said) == bool(tail)
    markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xd0-\xd7\xda]", whole)]
    for end in [*markers, len(whole) // 2, len(whole) - 8]:
        with pytest.raises(UnusableInputError, match="truncated"):
            lightened(whole[:end] + tail)
