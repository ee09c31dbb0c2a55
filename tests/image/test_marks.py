"""Blind marks, from a master's file to a payload."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from dyetrace.codes.payload.detection import Detection, symbols
from dyetrace.errors import UnusableInputError
from dyetrace.image.blind import search
from dyetrace.image.blind.marker import SCHEMES, ImageMarker
from dyetrace.image.blind.pilot import Pilot
from dyetrace.image.synthetic import paint
from dyetrace.interfaces.marker import Mark
from dyetrace.marking import Master, detect_file, mark_file

KEY, PAYLOAD, LONG_PAYLOAD = b"a workspace's key", bytes.fromhex("0123456789abcdef"), bytes(range(16))
BICUBIC = Image.Resampling.BICUBIC
each_scheme = pytest.mark.parametrize("scheme", SCHEMES)


@dataclass
class Marking:
    """Marks and reads images by way of files."""

    folder: Path

    def saved(self, image, format="png", **options):
        image.save(self.folder / "saved", format, compress_level=1, **options)
        return self.folder / "saved"

    def marked(self, image, scheme, payload=PAYLOAD, format="png", **options):
        self.outcome = mark_file(
            Master.of(self.saved(image, format, **options), scheme), self.folder / "marked", KEY, payload
        )
        with Image.open(self.folder / "marked") as marked:
            return marked.copy()

    def finds(self, image, format="png", key=KEY, **options):
        return detect_file(self.saved(image, format, **options), [key]).finds


@pytest.fixture
def marking(tmp_path):
    return Marking(tmp_path)


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    file = tmp_path_factory.mktemp("master") / "master"
    paint(file, size=(560, 400), seed=3)
    with Image.open(file) as image:
        return image.copy()


@pytest.fixture(scope="module")
def marked(master, tmp_path_factory):
    return {scheme: Marking(tmp_path_factory.mktemp(scheme)).marked(master, scheme) for scheme in SCHEMES}


def tilted(image, surround):
    width, height = image.size
    corners = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    moved = corners + np.float32([(20, 50), (-60, 10), (-25, -15), (70, -45)])
    homography = cv2.getPerspectiveTransform(corners, moved)
    return Image.fromarray(cv2.warpPerspective(np.asarray(image), homography, image.size, **surround))


def bent(image):
    down, across = np.indices(image.size[::-1], np.float32)
    places = across + 4 * np.sin(down / 70), down + 4 * np.cos(across / 80)
    return Image.fromarray(cv2.remap(np.asarray(image), *places, cv2.INTER_CUBIC))


def in_a_screenshot(image):
    screen = Image.new("RGB", (700, 1300), (24, 24, 28))
    for top in range(0, 1300, 40):
        ImageDraw.Draw(screen).text((20, top), f"line {top} of a feed " * 4, font_size=22)
    screen.paste(image.resize((616, 440), BICUBIC), (37, 411))
    return screen


DAMAGE = {  # and what must be reported: mirrored, scale across and down, clockwise turn
    "crop": (lambda image: image.crop((171, 53, 520, 333)), False, (1, 1), 0),
    "shrunk": (lambda image: image.resize((392, 280), BICUBIC), False, (0.7, 0.7), 0),
    "enlarged crop": (lambda image: image.resize((900, 900), BICUBIC, (50, 50, 350, 350)), False, (3, 3), 0),
    "stretched": (lambda image: image.resize((420, 440), BICUBIC), False, (0.75, 1.1), 0),
    "quarter turn": (lambda image: image.transpose(Image.Transpose.ROTATE_90), False, (1, 1), -90),
    "mirrored and turned": (lambda image: ImageOps.mirror(image).rotate(-17, BICUBIC), True, (1, 1), 17),
    "screenshot": (in_a_screenshot, False, (1.1, 1.1), 0),
    "negative": (lambda image: ImageOps.invert(image.crop((9, 9, 400, 400))), False, (1, 1), 0),
}


@each_scheme
@pytest.mark.parametrize("name", DAMAGE)
def test_the_geometry_is_undone_and_reported(marking, marked, scheme, name):
    damage, mirrored, scale, degrees = DAMAGE[name]
    finds = marking.finds(damage(marked[scheme]), "jpeg", quality=90)
    assert list(finds) == [(scheme, PAYLOAD)]
    alignment = finds[scheme, PAYLOAD].alignment
    assert (alignment["mirrored"], alignment["inverted"]) == (mirrored, name == "negative")
    assert alignment["scale"] == pytest.approx(scale, rel=0.01)
    assert alignment["rotation_degrees"] == pytest.approx(degrees, abs=0.3)


@each_scheme
@pytest.mark.parametrize("damage", [bent, lambda image: tilted(image, {"borderMode": cv2.BORDER_REFLECT})])
def test_the_pilot_is_followed_through_bending_and_perspective(marked, scheme, damage):
    reader, carried = SCHEMES[scheme](KEY), symbols(KEY, scheme, PAYLOAD)
    views = search.views(np.asarray(damage(marked[scheme].convert("L"))), Pilot.of(KEY))
    agreements = (reader.correlations(view) * carried for view in views)
    assert any(32 * agreement.mean() > 50 * agreement.std() for agreement in agreements)  # a clarity of 50


def test_a_faint_photograph_of_a_screen_is_straightened_by_its_outline(marking, marked, monkeypatch):
    pixels = np.asarray(tilted(marked["tiles"], {"borderValue": (30, 30, 30)}).convert("L"))
    noisy = pixels + np.random.default_rng(0).normal(0, 7, pixels.shape)
    photograph = Image.fromarray(noisy.clip(0, 255).astype(np.uint8))
    assert list(marking.finds(photograph)) == [("tiles", PAYLOAD)]
    monkeypatch.setattr(search, "straightened", lambda level: None)
    assert not marking.finds(photograph)


@each_scheme
def test_a_mark_is_faint_and_outlives_a_coarse_jpeg(marking, master, scheme):
    marked = marking.marked(master, scheme)
    psnr_db = cv2.PSNR(np.asarray(master), np.asarray(marked))
    assert psnr_db > 41
    assert marking.outcome.quality["psnr_db"] == pytest.approx(psnr_db, abs=0.3)
    assert list(marking.finds(marked, "jpeg", quality=50)) == [(scheme, PAYLOAD)]


def test_the_closed_forms_predict_the_clarity_of_a_moments_mark(marking, master):
    marking.marked(master, "moments")
    assert marking.outcome.clarity == pytest.approx(marking.outcome.quality["predicted_clarity"], rel=0.25)


def test_the_master_and_another_key_give_nothing(marking, master, marked):
    assert not marking.finds(master.crop((0, 0, 300, 300)))
    assert not marking.finds(marked["tiles"].crop((0, 0, 300, 300)), key=b"another key")


@each_scheme
def test_an_unmoved_picture_is_read_without_its_pilot(marking, marked, scheme, monkeypatch):
    monkeypatch.setattr(search, "LEAST_AGREEMENT", 2)
    assert list(marking.finds(marked[scheme])) == [(scheme, PAYLOAD)]


def test_reading_back_stops_at_the_first_guesses(marking, marked):
    ImageMarker().search(marking.saved(marked["tiles"]), SCHEMES, detection := Detection(KEY, wanted=PAYLOAD))
    assert detection.is_over
    assert detection.guesses <= 32


def disc(mode, ground, colour):
    image = Image.new(mode, (256, 256), ground)
    ImageDraw.Draw(image).ellipse((48, 48, 208, 208), colour)
    return image


def drawn(levels, dtype=np.uint8):
    return Image.fromarray(levels.astype(dtype))


RNG, COLUMNS = np.random.default_rng(1), np.indices((256, 256))[1]
SMALL = {
    "noise": (drawn(RNG.integers(256, size=(256, 256))), "png"),
    "two-tone code": (drawn(np.kron(RNG.integers(2, size=(52, 52)), np.full((5, 5), 255))), "png"),
    "16-bit ramp": (drawn(COLUMNS * 257, np.uint16), "png"),
    "flat on white": (disc("RGB", "white", "navy"), "jpeg"),
    "cut out": (disc("RGBA", (0, 0, 0, 0), "teal"), "png"),
    "inks": (disc("CMYK", (0, 0, 0, 0), (200, 30, 0, 20)), "tiff"),
}


@each_scheme
@pytest.mark.parametrize("name", SMALL)
def test_any_picture_of_256_pixels_a_side_carries_128_bits(marking, scheme, name):
    image, format = SMALL[name]
    assert marking.marked(image, scheme, LONG_PAYLOAD, format).mode == image.mode
    assert list(detect_file(marking.folder / "marked", [KEY]).finds) == [(scheme, LONG_PAYLOAD)]


def test_a_panorama_larger_than_the_canvas_is_read_whole_and_in_part(marking, master):
    marked = marking.marked(master.convert("L").resize((12_000, 256)), "moments")
    assert list(marking.finds(marked.crop((9001, 0, 10_000, 256)))) == [("moments", PAYLOAD)]


def test_a_further_trial_starts_from_the_unmarked_master(marking, master):
    host, mark = ImageMarker().host(marking.saved(master)), Mark("tiles", KEY, symbols(KEY, "tiles", PAYLOAD))
    fingerprint = host.fingerprint()
    for name in ("first", "second"):
        host.embed(mark, marking.folder / name, "png")
    assert (marking.folder / "first").read_bytes() == (marking.folder / "second").read_bytes()
    assert host.fingerprint() == fingerprint


def test_every_page_is_marked(marking, master):
    marking.marked(
        master, "tiles", format="tiff", save_all=True, append_images=[master.crop((0, 0, 300, 300))]
    )
    with Image.open(marking.folder / "marked") as pages:
        pages.seek(1)
        assert list(marking.finds(pages)) == [("tiles", PAYLOAD)]


@pytest.mark.parametrize("first", SCHEMES)
@each_scheme
def test_two_marks_in_one_picture_are_both_read(marking, marked, first, scheme):
    twice = marking.marked(marked[first], scheme, LONG_PAYLOAD)
    assert set(marking.finds(twice)) == {(first, PAYLOAD), (scheme, LONG_PAYLOAD)}


@each_scheme
def test_a_copy_of_a_marked_master_holds_both(marking, register, marked, scheme):
    asset = register(marked[scheme])
    copy = asset.copy()
    assert asset.clarity(copy) > 50
    assert list(detect_file(copy, [KEY]).finds) == [(scheme, PAYLOAD)]


@each_scheme
def test_a_marked_copy_holds_both(marking, asset, scheme):
    with Image.open(asset.copy()) as copy:
        both = marking.marked(copy, scheme)
    assert asset.clarity(both) > 30
    assert list(marking.finds(both)) == [(scheme, PAYLOAD)]


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (5, 5), (15, 40), (50, 50), (40_000, 5)])
def test_nothing_is_found_in_a_tiny_thin_or_blank_picture(marking, master, size):
    assert not marking.finds(Image.new("L", size, 200))
    assert not marking.finds(master.convert("L").resize(size))


@each_scheme
@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (Image.new("RGB", (300, 300), "teal"), "blank"),
        (SMALL["noise"][0].resize((100, 100)), "too small"),
        (SMALL["noise"][0].resize((3000, 12)), "too narrow"),
    ],
)
def test_a_master_that_cannot_carry_a_mark_is_refused(marking, scheme, image, cause):
    mark = Mark(scheme, KEY, symbols(KEY, scheme, PAYLOAD))
    with pytest.raises(UnusableInputError, match=cause):
        ImageMarker().host(marking.saved(image)).embed(mark, marking.folder / "marked", "png")
