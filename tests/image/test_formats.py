"""A copy stands in for its master, and holds no unmarked picture."""

import struct

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from dyetrace.errors import TooLargeError, UnsupportedMediaError, UnusableInputError
from dyetrace.formats.image.reading import format_of, read_master
from tests.image.files import PROFILE, decoded, ten_bits

NAMING_CLARITY = 15


def in_mode(scene, mode):
    if mode == "I;16":
        return Image.fromarray(np.asarray(scene.convert("L")).astype(np.uint16) * 257)
    image = scene.convert(mode)
    if mode.endswith("A"):
        alpha = np.tile(np.linspace(-60, 700, scene.width).clip(0, 255).astype(np.uint8), (scene.height, 1))
        image.putalpha(Image.fromarray(alpha))
    return image


def shown(file):
    upright = ImageOps.exif_transpose(decoded(file.read_bytes())).convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright), float)


def described(file):
    image = decoded(file.read_bytes())
    return format_of(file), image.mode, image.size, image.info.get("icc_profile")


MODES = {
    "png": ("P", "L", "LA", "RGB", "RGBA"),
    "jpeg": ("L", "RGB", "CMYK"),
    "webp": ("RGB", "RGBA"),
    "avif": ("RGB", "RGBA"),
    "heic": ("RGB", "RGBA"),
    "tiff": ("L", "LA", "RGB", "RGBA", "CMYK"),
    "gif": ("P",),
    "bmp": ("L", "RGB"),
}


@pytest.mark.parametrize(("format", "mode"), [(format, mode) for format in MODES for mode in MODES[format]])
def test_a_copy_is_like_its_master_and_traceable(register, scene, format, mode):
    asset = register(in_mode(scene, mode), format, **({"icc_profile": PROFILE} if "RGB" in mode else {}))
    copy = asset.copy()
    assert described(copy) == described(asset.master)
    assert np.abs(shown(copy) - shown(asset.master)).mean() < 1.5
    assert asset.clarity_after_channel(copy) > NAMING_CLARITY


@pytest.mark.parametrize("format", ["jpeg", "webp", "tiff", "avif", "heic"])
def test_no_format_rounds_the_mark_off(asset, format):
    copy = asset.copy(format)
    assert described(copy)[0] == format
    assert asset.clarity_after_channel(copy) > 2 * NAMING_CLARITY


@pytest.mark.parametrize("quality", [30, 50, 80, 95])
def test_a_jpeg_stays_small_and_traceable(register, scene, quality):
    asset = register(scene, "jpeg", quality=quality)
    copy = asset.copy()
    assert copy.stat().st_size <= 1.25 * asset.master.stat().st_size
    assert asset.clarity_after_channel(copy) > NAMING_CLARITY


@pytest.mark.parametrize("orientation", [1, 8])
def test_a_large_jpeg_is_judged_by_a_sample_and_stays_small(register, scene, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    asset = register(scene.resize((1301, 1003)), "jpeg", quality=50, exif=exif, optimize=True)
    assert asset.copy().stat().st_size < 1.3 * asset.master.stat().st_size


def test_one_bit_is_widened_to_hold_the_mark_and_the_survey_says_so(register, scene):
    asset = register(scene.convert("1"))
    assert described(asset.copy())[1] == asset.survey.properties["mode"] == "L"
    assert asset.clarity(asset.copy()) > NAMING_CLARITY
    assert "8 bits are used" in asset.survey.notes[0]
    assert "few tones" in asset.survey.caveat


@pytest.mark.parametrize("format", ["heic", "avif"])
def test_ten_bits_are_traceable(register, scene, format):
    asset = register(ten_bits(scene, format))
    assert (asset.survey.properties["bits"], asset.survey.formats) == (10, ["png", "tiff", format])
    assert asset.clarity_after_channel(asset.copy()) > NAMING_CLARITY


def test_each_page_carries_the_copys_mark(register, scene):
    second = scene.rotate(180).resize((300, 300))
    asset = register(scene, "tiff", save_all=True, append_images=[second])
    assert (asset.survey.properties["pages"], asset.survey.formats) == (2, ["tiff"])
    copy = asset.copy()
    assert asset.clarity(copy) > NAMING_CLARITY
    assert asset.clarity(read_master(copy).further_pages[0].image()) > NAMING_CLARITY


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("format", ["png", "tiff"])
def test_sixteen_bits_are_kept(register, scene, format, channels):
    coarse = np.asarray(in_mode(scene, "RGBA"))[..., :channels].astype(np.uint16)
    samples = coarse * 256 + np.random.default_rng(0).integers(1, 256, coarse.shape, np.uint16)
    asset = register(cv2.imencode(f".{format}", samples)[1].tobytes())
    copy = np.atleast_3d(cv2.imread(str(asset.copy()), cv2.IMREAD_UNCHANGED))
    assert (copy.dtype, copy.shape) == (samples.dtype, samples.shape)
    assert len(np.unique(copy)) > 10_000
    assert np.abs(copy.astype(float) - samples).mean() < 257
    assert np.array_equal(copy[..., 3:], samples[..., 3:])
    assert asset.clarity_after_channel(asset.copy()) > NAMING_CLARITY


def test_a_png_keeps_its_gamma(register, scene):
    info = PngImagePlugin.PngInfo()
    info.add(b"gAMA", struct.pack(">I", 55_000))
    with Image.open(register(scene, pnginfo=info).copy()) as copy:
        assert copy.info["gamma"] == 0.55


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize(
    ("format", "deep"), [("jpeg", False), ("tiff", False), ("png", True), ("tiff", True)]
)
def test_orientation_is_honoured(register, scene, format, deep, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    grey = scene.convert("L")
    grey.info["exif"] = exif.tobytes()
    upright = np.asarray(ImageOps.exif_transpose(grey), float)
    stored = in_mode(scene, "I;16") if deep else grey
    copy = read_master(register(stored, format, exif=exif).copy())
    assert np.abs(np.asarray(copy.image()) - upright).mean() < 5


@pytest.mark.parametrize("format", ["png", "tiff", "webp"])
def test_nothing_hides_under_transparent_pixels(register, scene, format):
    master = in_mode(scene, "RGBA")
    with Image.open(register(master).copy(format)) as image:
        copy = np.asarray(image)
    assert np.array_equal(copy[..., 3], master.getchannel("A"))
    assert not copy[:, :20].any()


def test_a_gif_keeps_its_transparency(register, scene):
    asset = register(in_mode(scene, "RGBA"), "gif")
    before, after = (read_master(file).pixels[..., 3] for file in (asset.master, asset.copy()))
    assert before.min() == 0
    assert np.array_equal(before, after)


@pytest.mark.parametrize(
    ("mode", "format"), [("RGBA", "jpeg"), ("CMYK", "png"), ("I;16", "webp"), ("RGB", "gif")]
)
def test_a_format_that_would_lose_something_is_refused(register, scene, mode, format):
    asset = register(in_mode(scene, mode), "tiff")
    with pytest.raises(UnusableInputError, match=r"would lose.*tiff"):
        asset.copy(format)


def test_an_unknown_format_is_refused(asset):
    with pytest.raises(UnsupportedMediaError, match="png"):
        asset.copy("wav")


def test_a_blank_page_does_not_lay_bare_the_pattern_of_the_others(register, scene):
    asset = register(scene, "tiff", save_all=True, append_images=[Image.new("RGB", scene.size, "grey")])
    before, after = (read_master(file).pages for file in (asset.master, asset.copy()))
    first, blank = (
        np.ravel(new.pixels.astype(int) - old.pixels) for old, new in zip(before, after, strict=True)
    )
    assert abs(np.corrcoef(first, blank)[0, 1]) < 0.05


def test_the_forecast_is_told_of_a_later_page_of_two_tones_and_of_one_ink_in_alpha(register, scene):
    assert (
        "few tones"
        in register(scene, "tiff", save_all=True, append_images=[scene.convert("1")]).survey.caveat
    )
    assert (
        "one ink"
        in register(Image.merge("LA", [Image.new("L", scene.size), scene.convert("L")])).survey.caveat
    )
    assert register(Image.merge("LA", [scene.convert("L")] * 2)).survey.caveat is None


def test_a_picture_of_one_endless_column_is_refused_from_its_header(register):
    with pytest.raises(TooLargeError, match="pixels long"):
        register(Image.new("L", (1, 200_000)))
