"""No relative in the catalogue hides the asset that leaked."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.filler_pictures import scene, sky
from dyetrace.image.identify import verification
from dyetrace.image.identify.finder import ImageFinder
from dyetrace.interfaces.candidates import MemoryIndex

FINDER = ImageFinder()
BOX = (300, 200, 520, 360)


@pytest.fixture
def catalogue(tmp_path):
    """Indexes pictures, and gives a function that lists a leak's candidates by their place among those."""

    def catalogue(*pictures, times=1):
        entries = []
        for picture in pictures:
            picture.save(tmp_path / "master", "bmp")
            entries.append(list(FINDER.landmarks(tmp_path / "master")))
        index = MemoryIndex(entries * times)

        def candidates(picture):
            picture.save(tmp_path / "leak", "jpeg", quality=80)
            with FINDER.examine(tmp_path / "leak") as leak:
                return {candidate.asset for candidate in leak.candidates(index)}

        return candidates

    return catalogue


def burst(picture, frames):
    """Frames that differ by a shake of the camera and by the sensor's noise."""
    rng = np.random.default_rng(0)
    for left, top in rng.integers(0, 12, (frames, 2)):
        pixels = np.asarray(picture)[top : top + 240, left : left + 320] + rng.normal(0, 1.5, (240, 320, 1))
        yield Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("kind", [scene, sky])
def test_a_picture_and_its_enlarged_crop_are_both_candidates(catalogue, kind):
    original = kind(np.random.default_rng(0), (900, 600))
    enlarged = ImageOps.scale(original.crop(BOX), 3)
    candidates = catalogue(original, enlarged, scene(np.random.default_rng(1), (320, 240)))
    for leak in (original.crop(BOX), enlarged, ImageOps.scale(enlarged, 0.5)):
        assert candidates(leak) == {0, 1}


def clear_sky(rng, size):
    levels = np.linspace((60, 110, 200), (150, 190, 230), size[1])[:, None].repeat(size[0], axis=1)
    return Image.fromarray(levels.round().astype(np.uint8))


@pytest.mark.parametrize("kind", [scene, sky, clear_sky])
def test_the_frame_that_leaked_is_a_candidate_among_its_burst(catalogue, kind):
    frames = list(burst(kind(np.random.default_rng(0), (332, 252)), 10))
    candidates = catalogue(*frames)
    for number in (3, 6, 9):
        assert number in candidates(frames[number].crop((80, 40, 280, 200)))
        assert number in candidates(ImageOps.scale(frames[number], 0.5))


@pytest.mark.parametrize("kind", [scene, sky, clear_sky])
def test_no_cap_drops_an_asset_that_matches_as_well_as_the_others(catalogue, kind, monkeypatch):
    monkeypatch.setattr(verification, "ASSETS_PER_BATCH", 50)
    [frame] = burst(kind(np.random.default_rng(0), (332, 252)), 1)
    assert catalogue(frame, times=120)(frame.crop((40, 20, 300, 220))) == set(range(120))
