"""A leak's assets are found in a catalogue, and its content is compared with a fingerprint."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from benchmarks.filler_pictures import flat_art, page, product, scene, sky
from dyetrace.codes.tardos import code
from dyetrace.image.identify.finder import ImageFinder
from dyetrace.image.plugin import ImageCarrier
from dyetrace.interfaces.candidates import MemoryIndex
from dyetrace.interfaces.embedding import EmbeddingParameters
from dyetrace.interfaces.finder import Content, Hits
from dyetrace.registry import MARKERS

SIZE = (320, 240)
BICUBIC = Image.Resampling.BICUBIC
FINDER, CARRIER = ImageFinder(), ImageCarrier()


def made(kind, seed):
    return kind(np.random.default_rng(seed), SIZE)


def clear_sky(overhead, horizon):
    """A gradient with nothing on it but a sensor's grain."""
    levels = np.linspace(overhead, horizon, SIZE[1])[:, None]
    grain = np.random.default_rng(overhead).normal(0, 1.5, (*SIZE[::-1], 1))
    return Image.fromarray((levels + grain).round().astype(np.uint8))


def retouched(picture):
    picture = picture.point(lambda level: 0.9 * level + 10)
    ImageDraw.Draw(picture).ellipse((30, 30, 70, 60), "white")
    return picture


PICTURES = {
    **{f"scene {n}": made(scene, n) for n in range(6)},
    "original": made(scene, 6),
    "twin": made(scene, 6),
    "retouched": retouched(made(scene, 6)),
    "flat art": made(flat_art, 0),
    "page": made(page, 0),
    "next page": made(page, 1),
    "product": made(product, 7),
    "clouds": made(sky, 0),
    "noon": clear_sky((60, 110, 200), (150, 190, 230)),
    "dusk": clear_sky((70, 60, 130), (220, 150, 120)),
    "gradient": Image.linear_gradient("L").rotate(90).resize(SIZE).point(lambda level: 60 + level // 2),
}


@dataclass
class Catalogue:
    """Each of the pictures as an asset, with one copy."""

    folder: Path

    def __post_init__(self):
        rng = np.random.default_rng(0)
        self.parameters, self.codewords = {}, {}
        for name, picture in PICTURES.items():
            picture.save(self.folder / name, "png")
            biases = code.draw_biases(1024, rng.bytes)
            self.parameters[name], self.codewords[name] = (
                EmbeddingParameters(rng.bytes(32), biases),
                rng.random(1024) < biases,
            )
        self.index = MemoryIndex(FINDER.landmarks(self.folder / name) for name in PICTURES)

    def copy(self, name):
        target = self.folder / "copy"
        CARRIER.render(self.folder / name, self.parameters[name], self.codewords[name], target, "png")
        with Image.open(target) as image:
            return image.convert("RGB")

    def examine(self, picture):
        picture.save(self.folder / "leak", "jpeg", quality=90)
        return FINDER.examine(self.folder / "leak")

    def trace(self, picture):
        """Each candidate's readings, by name."""
        with self.examine(picture) as leak:
            hints = {list(PICTURES)[found.asset]: found.hint for found in leak.candidates(self.index)}
            return {
                name: CARRIER.read(leak, self.folder / name, self.parameters[name], hints[name])
                for name in hints
            }

    def marks_in(self, picture):
        """The assets whose copy is clearly in the picture."""
        readings = {name: readings[0] for name, readings in self.trace(picture).items() if readings}
        return {name for name in readings if readings[name].symbols.clarity(self.codewords[name]) > 8}

    def resemblance(self, picture, name):
        with self.examine(picture) as leak:
            return leak.resembles(MARKERS["image"].host(self.folder / name).fingerprint())


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    return Catalogue(tmp_path_factory.mktemp("catalogue"))


def in_a_feed(picture):
    screen = page(np.random.default_rng(9), (420, 640), 16)
    screen.paste(picture, (50, 200))
    return screen


DAMAGE = {
    "cropped": lambda picture: picture.crop((100, 60, 250, 170)),
    "mirrored and turned": lambda picture: ImageOps.mirror(picture).rotate(130, BICUBIC, expand=True),
    "stretched": lambda picture: picture.resize((200, 260)),
    "tilted": lambda picture: picture.transform(
        SIZE, Image.Transform.PERSPECTIVE, (1.2, 0.1, -20, 0.05, 1.2, -15, 6e-4, 2e-4), BICUBIC
    ),
    "blurred": lambda picture: picture.filter(ImageFilter.GaussianBlur(1.2)),
    "in a feed": in_a_feed,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_copy_is_found_and_read(catalogue, damage):
    assert catalogue.marks_in(DAMAGE[damage](catalogue.copy("scene 0"))) == {"scene 0"}


@pytest.mark.parametrize("name", ["flat art", "page", "product", "clouds"])
def test_every_kind_of_picture_is_found_from_a_part(catalogue, name):
    assert catalogue.marks_in(catalogue.copy(name).crop((40, 30, 290, 210))) == {name}


def test_an_average_of_copies_is_found(catalogue):
    master, parameters = catalogue.folder / "scene 3", catalogue.parameters["scene 3"]
    CARRIER.render(master, parameters, ~catalogue.codewords["scene 3"], catalogue.folder / "other", "png")
    with Image.open(catalogue.folder / "other") as other:
        assert catalogue.trace(Image.blend(catalogue.copy("scene 3"), other, 0.5))["scene 3"]


def test_a_clear_case_has_one_candidate(catalogue):
    assert list(catalogue.trace(catalogue.copy("scene 1"))) == ["scene 1"]


def test_a_crop_of_clear_sky_is_found_by_its_shades(catalogue):
    assert catalogue.marks_in(catalogue.copy("dusk").crop((100, 60, 260, 180))) == {"dusk"}


def test_a_picture_without_keypoints_is_found_whole_in_other_colours(catalogue):
    leak = ImageOps.mirror(catalogue.copy("gradient")).point(lambda level: 0.8 * level)
    assert "gradient" in catalogue.trace(leak)


def test_each_picture_of_a_contact_sheet_is_found_and_read(catalogue):
    names = [*(f"scene {n}" for n in range(5)), "product"]
    sheet = Image.new("RGB", (900, 460), "white")
    for place, name in enumerate(names):
        picture = catalogue.copy(name).resize((280, 210))
        sheet.paste(ImageOps.mirror(picture) if place == 1 else picture, (place % 3 * 300, place // 3 * 230))
    assert catalogue.marks_in(sheet) == set(names)


def test_near_copies_of_a_master_are_all_found_and_the_mark_tells_them_apart(catalogue):
    readings = catalogue.trace(catalogue.copy("twin"))
    clarities = {
        name: reading.symbols.clarity(catalogue.codewords[name]) for name, [reading] in readings.items()
    }
    assert clarities.pop("twin") > 15
    assert clarities == pytest.approx({"original": 0, "retouched": 0}, abs=4)


@pytest.mark.parametrize("kind", [scene, page, product, sky])
def test_an_unrelated_picture_reads_as_none_of_its_candidates(catalogue, kind):
    assert not any(catalogue.trace(made(kind, 99)).values())


def test_another_page_in_the_same_font_is_not_the_master(catalogue):
    with catalogue.examine(PICTURES["next page"]) as leak:
        assert CARRIER.read(leak, catalogue.folder / "page", catalogue.parameters["page"]) == []


@pytest.mark.parametrize("size", [(1, 1), (300, 300), (3, 2000), (9000, 2)])
def test_an_odd_leak_has_no_candidates_and_no_likeness(catalogue, size):
    blank = Image.new("RGB", size, (90, 130, 210))
    assert catalogue.trace(blank) == {}
    assert catalogue.resemblance(blank, "scene 0") == Content.UNKNOWN


def test_the_order_of_the_hits_does_not_matter(catalogue):
    def backwards(keys):
        hits = catalogue.index(keys)
        return Hits(hits.keys[::-1], hits.values[::-1], hits.assets[::-1])

    with catalogue.examine(DAMAGE["tilted"](PICTURES["original"])) as leak:
        scores = [
            [(c.asset, c.score) for c in leak.candidates(index)] for index in (catalogue.index, backwards)
        ]
    assert scores[0] == scores[1]


def test_the_outlines_show_the_matched_part_in_both_pictures(catalogue):
    leak = Image.new("RGB", (400, 200))
    leak.paste(catalogue.copy("scene 2"), (160, -60))
    alignment = json.loads(json.dumps(catalogue.trace(leak)["scene 2"][0].alignment))
    pairs = np.hstack([alignment["master_outline"], alignment["leak_outline"]])
    expected = [(0, 0.25, 0.4, 0), (0, 1, 0.4, 0.9), (0.75, 0.25, 1, 0), (0.75, 1, 1, 0.9)]
    assert np.allclose(sorted(pairs.round(2).tolist()), expected, atol=0.011)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_picture_matches_its_fingerprint(catalogue, damage):
    assert catalogue.resemblance(DAMAGE[damage](PICTURES["scene 0"]), "scene 0") == Content.MATCHES


@pytest.mark.parametrize("name", ["scene 0", "page", "product"])
def test_other_content_differs_from_a_fingerprint(catalogue, name):
    assert catalogue.resemblance(PICTURES["scene 1"], name) == Content.DIFFERS


def test_a_plain_picture_among_text_is_not_said_to_differ(catalogue):
    assert catalogue.resemblance(in_a_feed(PICTURES["noon"]), "noon") != Content.DIFFERS


def test_a_small_piece_pasted_on_another_picture_does_not_match(catalogue):
    forged = PICTURES["scene 1"].copy()
    forged.paste(PICTURES["scene 0"].crop((100, 100, 150, 140)), (20, 20))
    assert catalogue.resemblance(forged, "scene 0") != Content.MATCHES


def test_a_fingerprint_is_small(tmp_path):
    scene(np.random.default_rng(1), (900, 600)).save(tmp_path / "large", "bmp")
    assert 5_000 < len(MARKERS["image"].host(tmp_path / "large").fingerprint()) < 20_000


def test_a_later_page_is_found_and_read_and_a_pasted_crop_is_outlined_alone(tmp_path):
    rng = np.random.default_rng(0)
    pages = [scene(rng, (512, 384)) for _ in range(3)]
    pages[0].save(master := tmp_path / "master.tiff", save_all=True, append_images=pages[1:2])
    parameters = EmbeddingParameters(b"key", code.draw_biases(1024, rng.bytes))
    codeword = rng.random(1024) < parameters.biases
    CARRIER.render(master, parameters, codeword, tmp_path / "copy", "tiff")
    with Image.open(tmp_path / "copy") as copy:
        copy.seek(1)
        pages[2].paste(copy.crop((0, 0, 256, 384)))
    pages[2].save(tmp_path / "leak.png")

    with ImageFinder().examine(tmp_path / "leak.png") as leak:
        [candidate] = leak.candidates(MemoryIndex([ImageFinder().landmarks(master)]))
        [reading] = CARRIER.read(leak, master, parameters, candidate.hint)
        assert leak.resembles(MARKERS["image"].host(master).fingerprint()) != Content.DIFFERS
    assert (reading.alignment["page"], reading.symbols.clarity(codeword) > 20) == (2, True)
    assert reading.alignment["share_of_master"] == pytest.approx(0.5, abs=0.15)


def test_a_crop_on_a_white_page_reads_nearly_as_well_as_the_crop_alone(tmp_path):
    rng = np.random.default_rng(1)
    scene(rng, (512, 384)).save(master := tmp_path / "master.png")
    parameters = EmbeddingParameters(b"key", code.draw_biases(1024, rng.bytes))
    codeword = rng.random(1024) < parameters.biases
    CARRIER.render(master, parameters, codeword, tmp_path / "copy", "png")
    crop, framed = (
        Image.open(tmp_path / "copy").crop((100, 70, 400, 300)),
        Image.new("RGB", (640, 480), "white"),
    )
    framed.paste(crop, (150, 110))

    def clarity(leak):
        leak.save(tmp_path / "leak.jpg")
        return CARRIER.read_file(tmp_path / "leak.jpg", master, parameters)[0].symbols.clarity(codeword)

    assert clarity(framed) > 0.75 * clarity(crop) > 20
