"""Every copy in a leak gets a reading of its own, and excluded parts of the master are not read."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from benchmarks.filler_pictures import flat_art, page, scene, sky
from dyetrace.codes.tardos import code
from dyetrace.image.carrier import page as pages
from dyetrace.image.plugin import ImageCarrier
from dyetrace.interfaces.candidates import MemoryIndex
from dyetrace.interfaces.embedding import EmbeddingParameters

SIZE = (320, 240)
CARRIER = ImageCarrier()
CLEAR = 8


@dataclass
class Issued:
    """A master, and the codewords of three recipients."""

    master: Path
    parameters: EmbeddingParameters
    codewords: np.ndarray

    def copy(self, recipient, page=1):
        target = self.master.with_name("copy")
        CARRIER.render(self.master, self.parameters, self.codewords[recipient], target, "tiff")
        with Image.open(target) as image:
            image.seek(page - 1)
            return image.convert("RGB")

    def read(self, picture, *, named=True, excluding=(), quality=95):
        picture.save(file := self.master.with_name("leak"), "jpeg", quality=quality)
        with CARRIER.finder.examine(file) as leak:
            hint = None
            if not named:
                [candidate] = leak.candidates(MemoryIndex([CARRIER.finder.landmarks(self.master)]))
                hint = candidate.hint
            return CARRIER.read(leak, self.master, self.parameters, hint, excluding)

    def owners(self, readings):
        """For each reading, the recipient whose mark it shows best, or -1. In ascending order."""
        clarities = [[reading.symbols.clarity(word) for word in self.codewords] for reading in readings]
        return sorted(int(np.argmax(each)) if max(each) > CLEAR else -1 for each in clarities)


@pytest.fixture
def issue(tmp_path):
    def issue(first, *further):
        first.save(master := tmp_path / "master", "tiff", save_all=True, append_images=further)
        rng = np.random.default_rng(0)
        parameters = EmbeddingParameters(rng.bytes(32), code.draw_biases(1024, rng.bytes))
        return Issued(master, parameters, rng.random((3, 1024)) < parameters.biases)

    return issue


def made(kind, seed=0):
    return kind(np.random.default_rng(seed), SIZE)


def in_a_row(*pictures, gap=12):
    sheet = Image.new("RGB", (sum(picture.width + gap for picture in pictures), SIZE[1] + gap), "white")
    left = gap // 2
    for picture in pictures:
        sheet.paste(picture, (left, gap // 2))
        left += picture.width + gap
    return sheet


named_or_not = pytest.mark.parametrize("named", [True, False], ids=["named", "from the index"])


@named_or_not
@pytest.mark.parametrize("kind", [scene, flat_art, page, sky])
def test_copies_side_by_side_are_each_read(issue, kind, named):
    asset = issue(made(kind))
    assert asset.owners(asset.read(in_a_row(asset.copy(0), asset.copy(1)), named=named)) == [0, 1]


@named_or_not
def test_copies_of_other_sizes_are_read_beside_the_master_which_comes_last(issue, named):
    asset = issue(master := made(scene))
    small, cut = ImageOps.mirror(ImageOps.scale(asset.copy(1), 0.7)), asset.copy(2).crop((60, 40, 280, 220))
    readings = asset.read(in_a_row(master, asset.copy(0), small, cut, gap=0), named=named)
    assert asset.owners(readings) == [-1, 0, 1, 2]
    assert (asset.owners(readings[:1]), asset.owners(readings[-1:])) == ([0], [-1])


@named_or_not
def test_a_copy_pasted_on_another_is_read(issue, named):
    asset = issue(made(scene))
    leak = ImageOps.scale(asset.copy(0), 2)
    leak.paste(ImageOps.scale(asset.copy(1), 0.8), (370, 280))
    assert asset.owners(asset.read(leak, named=named)) == [0, 1]


@named_or_not
def test_pages_of_one_master_side_by_side_are_each_read(issue, named):
    asset = issue(*(made(scene, seed) for seed in range(3)))
    readings = asset.read(in_a_row(asset.copy(0, page=3), asset.copy(1, page=2)), named=named)
    assert {each.alignment["page"]: asset.owners([each]) for each in readings} == {3: [0], 2: [1]}


@named_or_not
def test_a_single_copy_of_a_repeating_picture_gives_one_reading(issue, named):
    asset = issue(Image.fromarray(np.tile(made(scene).crop((0, 0, 160, 120)), (2, 2, 1))))
    assert asset.owners(asset.read(in_a_row(asset.copy(0), made(page)), named=named)) == [0]


@named_or_not
def test_the_likeliest_page_is_aligned_first(issue, named, monkeypatch):
    asset = issue(*(made(scene, seed) for seed in range(5)))
    leak, prepared = asset.copy(0, page=5), []
    of = pages.Canvas.of
    monkeypatch.setattr(pages.Canvas, "of", lambda picture: prepared.append(picture) or of(picture))
    assert [reading.alignment["page"] for reading in asset.read(leak, named=named)] == [5]
    assert len(prepared) == 1


def test_what_another_alignment_read_is_excluded(issue):
    asset = issue(made(scene))
    edit = asset.copy(0).crop((0, 0, 150, 240))
    excluding = [reading.alignment for reading in asset.read(edit)]
    [again] = asset.read(edit, excluding=excluding)
    assert not again.symbols.read.any()

    spliced = asset.copy(1)
    spliced.paste(edit)
    [rest] = asset.read(spliced, excluding=excluding)
    assert rest.symbols.clarity(asset.codewords[1]) > 20
    differing = asset.codewords[0] != asset.codewords[1]
    assert np.mean((rest.symbols.values > 0)[differing] == asset.codewords[1][differing]) > 0.99


def test_a_smooth_part_that_was_read_but_not_matched_is_excluded_too(issue):
    master = made(scene)
    master.paste(Image.linear_gradient("L").resize((320, 110)).point(lambda level: 120 + level // 8))
    asset = issue(master)
    collage = asset.copy(0)
    collage.paste(made(scene, 1).crop((0, 0, 130, 240)))
    [reading] = asset.read(collage)
    assert reading.alignment["region"]["top"] > 50
    assert asset.owners(asset.read(collage, excluding=[reading.alignment])) == [-1]


def test_excluding_one_page_leaves_the_others(issue):
    asset = issue(made(scene), made(scene, 1))
    excluding = [reading.alignment for reading in asset.read(asset.copy(0))]
    assert asset.owners(asset.read(asset.copy(0, page=2), excluding=excluding)) == [0]


def disc():
    picture = Image.new("RGB", (768, 512), "white")
    ImageDraw.Draw(picture).ellipse((234, 106, 534, 406), "black")
    return picture


def test_a_mark_that_survives_only_at_an_edge_is_read_with_sane_variances(issue):
    asset = issue(made(scene), disc())
    [reading] = asset.read(ImageOps.scale(asset.copy(0, page=2), 0.9), quality=75)
    assert reading.symbols.clarity(asset.codewords[0]) > 5
    assert reading.symbols.without_erasures().variances.max() < 1e10


def test_a_trial_reads_every_page_that_is_not_blank(issue):
    asset = issue(made(scene), Image.new("RGB", SIZE, "white"), disc())

    def clarities(strength):
        parameters, copy = replace(asset.parameters, strength=strength), asset.master.with_name("copy")
        CARRIER.render(asset.master, parameters, asset.codewords[0], copy, "tiff")
        pages = CARRIER.read_trial(copy, asset.master, parameters)
        return {number: symbols.clarity(asset.codewords[0]) > 14 for number, symbols in pages.items()}

    assert clarities(strength=1) == {1: True, 3: False}
    assert clarities(strength=2.5) == {1: True, 3: True}
