"""Bad input gets an error that names the cause."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from dyetrace.errors import DyetraceError, TooLargeError, UnsupportedMediaError, UnusableInputError
from dyetrace.image.copies import ImageCopies
from dyetrace.media.image.reading import read_leak, read_master

FORMATS = list(ImageCopies.formats)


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
    assert not ImageCopies().recognises(file)
    with pytest.raises(UnsupportedMediaError, match="not a picture"):
        ImageCopies().survey(file)


def test_heic_is_refused_by_name(register):
    with pytest.raises(UnsupportedMediaError, match="HEIC"):
        register(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")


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
def test_no_library_error_escapes_from_a_damaged_file(tmp_path, scene, format):
    file, rng, refusals = tmp_path / "damaged", np.random.default_rng(0), 0
    scene.resize((64, 48)).save(file, format)
    whole = np.frombuffer(file.read_bytes(), np.uint8)
    for _ in range(40):
        damaged = whole.copy()
        damaged[rng.integers(8, 300, 3)] = rng.integers(256, size=3)
        file.write_bytes(damaged[: rng.choice([len(whole), rng.integers(16, len(whole))])].tobytes())
        for read in (read_master, read_leak):
            try:
                read(file)
            except DyetraceError:
                refusals += 1
    assert refusals


@pytest.mark.parametrize("format", ["gif", "png", "webp", "tiff"])
def test_several_frames_are_refused_as_a_master_and_read_as_a_leak(register, asset, scene, format):
    with Image.open(asset.copy()) as copy:
        frames = {"save_all": True, "append_images": [scene.rotate(180)], "lossless": True}
        assert asset.clarity(copy.copy(), format, **frames) > 15
    with pytest.raises(UnusableInputError, match="animated or has several pages"):
        register(scene, format, **frames)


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
    assert asset.clarity_after_wear(asset.copy()) > ImageCopies.trials[-1].clarity


def test_floating_point_samples_are_refused(register, scene):
    with pytest.raises(UnsupportedMediaError, match="32-bit"):
        register(scene.convert("F"), "tiff")


@pytest.mark.parametrize("side", [12_500, 60_000])
def test_too_many_pixels_are_refused_from_the_header(register, asset, side):
    data = asset.master.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(TooLargeError, match="150 megapixels"):
        register(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_a_deep_png_with_a_wrong_checksum_is_refused(register):
    pixels = np.random.default_rng(0).integers(2**16, size=(256, 256, 3), dtype=np.uint16)
    damaged = bytearray(cv2.imencode(".png", pixels)[1])
    start = damaged.index(b"IDAT")
    damaged[start + 4 + int.from_bytes(damaged[start - 4 : start])] ^= 1
    with pytest.raises(UnusableInputError, match="corrupt"):
        register(bytes(damaged))
