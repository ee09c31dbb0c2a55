"""Leaks are aligned, and their soft symbols mean what they say."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from dyetrace.image.carrier import cells
from dyetrace.image.common import geometry
from dyetrace.image.common.resampling import reduced
from dyetrace.image.plugin import ImageCarrier
from dyetrace.image.synthetic import paint


def opened(file):
    with Image.open(file) as image:
        return image.copy()


def gain(symbols, codeword):
    return np.average(symbols.values * (2.0 * codeword - 1), weights=1 / symbols.variances)


def promised_clarity(symbols):
    return np.sqrt(np.sum(1 / symbols.variances))


def test_cells_do_not_disturb_each_other():
    size = (101, 67)
    values = np.random.default_rng(0).normal(size=cells.shape(size)).astype(np.float32)
    assert np.allclose(cells.analyse(cells.synthesise(values, size)), values, atol=1e-4)


def test_an_intact_copy_reads_as_its_codeword(asset):
    symbols = asset.read(asset.copy()).symbols
    assert np.array_equal(symbols.values > 0, asset.codeword)
    assert gain(symbols, asset.codeword) == pytest.approx(1, abs=0.05)


def test_the_master_reads_zero_and_is_sure_of_it(asset):
    symbols = asset.read(asset.master).symbols
    assert np.abs(symbols.values).max() < 0.01
    assert 0 < np.median(symbols.variances) < 0.1


@pytest.mark.parametrize("marked", [True, False])
def test_variances_match_the_noise(asset, marked):
    pixels = np.asarray(opened(asset.copy() if marked else asset.master))
    noisy = pixels + np.random.default_rng(0).normal(0, 4, pixels.shape)
    symbols = asset.read(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), "jpeg", quality=80).symbols
    errors = (symbols.values - marked * (2.0 * asset.codeword - 1)) / np.sqrt(symbols.variances)
    assert errors.mean() == pytest.approx(0, abs=0.06)
    assert 0.8 < errors.std() < 1.1


@pytest.mark.parametrize(
    ("damage", "quality"),
    [
        (lambda image: image, 8),
        (lambda image: image.filter(ImageFilter.GaussianBlur(2.5)), 50),
        (lambda image: image.filter(ImageFilter.MedianFilter(7)), 50),
        (lambda image: image.point(lambda level: 2 * level), 50),
    ],
    ids=["coarse", "blurred", "smoothed", "burnt"],
)
def test_a_damaged_mark_is_not_promised_more_than_it_shows(asset, damage, quality):
    symbols = asset.read(damage(opened(asset.copy())), "jpeg", quality=quality).symbols
    assert promised_clarity(symbols) < 1.5 * symbols.clarity(asset.codeword) + 8


def test_a_covered_part_counts_for_little(asset):
    leak = opened(asset.master)
    whole = promised_clarity(asset.read(leak).symbols)
    ImageDraw.Draw(leak).rectangle((0, 0, leak.width // 2, leak.height), "black")
    assert promised_clarity(asset.read(leak).symbols) < 0.75 * whole


def test_an_average_of_copies_reads_as_the_average_of_their_codewords(asset):
    codewords = np.random.default_rng(1).random((4, len(asset.codeword))) < asset.parameters.biases
    mixed = np.mean([opened(asset.copy(codeword=codeword)) for codeword in codewords], axis=0)
    symbols = asset.read(Image.fromarray(mixed.round().astype(np.uint8))).symbols
    assert np.std(symbols.values - (2 * codewords.mean(axis=0) - 1)) < 0.15


def test_a_wrong_key_reads_nothing(asset):
    copy = asset.copy()
    asset.parameters = replace(asset.parameters, key=b"another key")
    assert abs(asset.clarity(copy)) < 4


def test_other_pictures_give_no_reading(asset, scene, tmp_path):
    paint(tmp_path / "other", size=scene.size, seed=1)
    assert asset.read(tmp_path / "other") is None
    for size in [(1, 1), (300, 300), (40, 3000)]:
        assert asset.read(Image.new("L", size, 128)) is None


def test_copies_and_readings_are_repeatable(asset):
    assert asset.copy().read_bytes() == asset.copy().read_bytes()
    leak = opened(asset.copy()).rotate(10)
    first, second = asset.read(leak), asset.read(leak)
    assert np.array_equal(first.symbols.values, second.symbols.values)
    assert first.alignment == second.alignment


@pytest.mark.parametrize(
    ("degrees", "scale", "mirrored"),
    [(0, 0.6, False), (90, 1, False), (-17, 1.4, False), (0, 1, True), (25, 0.8, True)],
)
def test_known_geometry_is_recovered(asset, degrees, scale, mirrored):
    leak = opened(asset.copy())
    leak = ImageOps.scale(ImageOps.mirror(leak) if mirrored else leak, scale)
    reading = asset.read(leak.rotate(-degrees, Image.Resampling.BICUBIC, expand=True), "jpeg", quality=85)
    assert reading.alignment["mirrored"] == mirrored
    assert reading.alignment["rotation_degrees"] == pytest.approx(degrees, abs=0.2)
    assert reading.alignment["scale"] == pytest.approx([scale, scale], abs=0.01)
    assert reading.symbols.clarity(asset.codeword) > 15


def test_the_mark_tells_which_way_round_a_symmetric_picture_is(register, scene):
    half = np.asarray(scene)[:, :192]
    asset = register(Image.fromarray(np.hstack([half, half[:, ::-1]])))
    reading = asset.read(ImageOps.mirror(opened(asset.copy())), "jpeg", quality=85)
    assert reading.alignment["mirrored"]
    assert reading.symbols.clarity(asset.codeword) > 15


def test_a_crop_is_placed(asset):
    box = {"left": 150, "top": 120, "right": 350, "bottom": 270}
    reading = asset.read(opened(asset.copy()).crop(tuple(box.values())), "jpeg", quality=85)
    assert reading.alignment["region"] == pytest.approx(box, abs=1)
    assert reading.symbols.clarity(asset.codeword) > 15


def test_the_simulated_channel_keeps_the_middle(asset, tmp_path):
    ImageCarrier().simulate_channel(asset.copy(), tmp_path / "degraded", keep=0.25)
    middle = {"left": 96, "top": 72, "right": 288, "bottom": 216}
    assert asset.read(tmp_path / "degraded").alignment["region"] == pytest.approx(middle, abs=1)


def test_a_picture_is_found_among_text(asset):
    screen = Image.new("RGB", (500, 900))
    for top in range(0, 900, 30):
        ImageDraw.Draw(screen).text((10, top), f"{7**top:x}"[:40], font_size=20)
    screen.paste(opened(asset.copy()), (40, 300))
    reading = asset.read(screen)
    assert reading.alignment["corners_in_leak"][0] == pytest.approx([39.5, 299.5], abs=0.5)
    assert reading.symbols.clarity(asset.codeword) > 15


def test_a_picture_is_found_in_a_very_long_screenshot(asset):
    screen = Image.new("L", (400, 33_000), 30)
    screen.paste(opened(asset.copy()), (8, 20_000))
    assert asset.clarity(screen) > 15


def test_bending_is_undone(asset, scene):
    rows, columns = np.indices(scene.size[::-1], np.float32)
    across, down = columns + 3 * np.sin(rows / 50), rows + 3 * np.cos(columns / 60)
    bent = cv2.remap(np.asarray(opened(asset.copy())), across, down, cv2.INTER_CUBIC)
    assert asset.clarity(Image.fromarray(bent), "jpeg", quality=85) > 50


def test_a_plain_gradient_is_traceable(register):
    asset = register(Image.linear_gradient("L").resize((512, 512)).point(lambda level: 60 + level // 2))
    assert asset.clarity(asset.copy()) > 15


def test_a_master_larger_than_the_canvas_is_traceable(register, scene):
    asset = register(scene.resize((1600, 1200)), "jpeg", quality=90)
    assert asset.clarity_after_channel(asset.copy()) > 15


@pytest.mark.parametrize(
    "homography",
    [
        np.full((3, 3), np.nan),
        np.zeros((3, 3)),
        np.diag([1, 1e-4, 1]),
        np.diag([500, 500, 1]),
        np.array([[1, 0, 0], [0, 1, 0], [-0.004, 0, 1]]),
    ],
)
def test_a_degenerate_homography_is_turned_down(homography):
    assert not geometry.is_plausible(homography, (400, 300))


@pytest.mark.parametrize(
    ("size", "levels"), [((383, 287), 0.02), ((200, 97), 0.02), ((500, 20), 0.02), ((47, 35), 1), ((5, 3), 3)]
)
def test_a_reduced_plane_is_what_the_lanczos_filter_gives(scene, size, levels):
    """Halving, which the small sizes need, blurs a little and drops an odd row at the edge."""
    grey = scene.convert("L").crop((0, 0, 383, 287))
    expected = np.asarray(grey.convert("F").resize(size, Image.Resampling.LANCZOS))
    assert np.abs(reduced(np.asarray(grey), size) - expected).mean() < levels
