"""From registering a picture to naming the recipient, where the catalogue or the master is awkward."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.filler_pictures import scene, sky
from dyetrace import library
from tests.image.test_copies import disc
from tests.image.test_relatives import burst

KEY = bytes(range(32))
RECIPIENTS = [f"recipient {number}" for number in range(100)]
ANA, BEN = RECIPIENTS[:2]


class Catalogue:
    def __init__(self, folder):
        self.folder, self.assets = folder, []

    def register(self, first, *further):
        first.save(master := self.folder / f"{len(self.assets)}.tif", save_all=True, append_images=further)
        self.assets.append(library.register(master, key=KEY))
        return self.assets[-1]

    def copy(self, asset, recipient, page=1):
        library.make_copy(asset, recipient, self.folder / "copy.tif")
        with Image.open(self.folder / "copy.tif") as image:
            image.seek(page - 1)
            return image.convert("RGB")

    def accused(self, leak, quality=75):
        leak.save(self.folder / "leak.jpg", quality=quality)
        result = library.trace(self.folder / "leak.jpg", self.assets, RECIPIENTS)
        return {(each.recipient, each.asset_id) for each in result.accused}


@pytest.fixture
def catalogue(tmp_path):
    return Catalogue(tmp_path)


def test_a_plain_page_after_a_photograph_is_marked_strongly_enough(catalogue):
    asset = catalogue.register(scene(np.random.default_rng(0), (320, 240)), disc())
    assert catalogue.accused(ImageOps.scale(catalogue.copy(asset, ANA, page=2), 0.9)) == {(ANA, asset.id)}


def test_neither_a_picture_nor_its_enlarged_crop_hides_the_other(catalogue):
    picture, box = scene(np.random.default_rng(0), (640, 480)), (200, 150, 420, 310)
    original, enlarged = catalogue.register(picture), catalogue.register(ImageOps.scale(picture.crop(box), 2))
    assert catalogue.accused(catalogue.copy(original, ANA).crop(box), quality=90) == {(ANA, original.id)}
    assert catalogue.accused(ImageOps.scale(catalogue.copy(enlarged, BEN), 0.5), 90) == {(BEN, enlarged.id)}


def test_a_crop_of_the_last_frame_of_a_burst_is_named(catalogue):
    *earlier, frame = burst(sky(np.random.default_rng(0), (332, 252)), 5)
    last = catalogue.register(frame)
    for number, frame in enumerate(earlier):  # with the last one's strength, which spares their trials
        frame.save(master := catalogue.folder / f"earlier {number}.tif")
        catalogue.assets.insert(number, replace(last, master=master, key=bytes([number]) * 32))
    assert catalogue.accused(catalogue.copy(last, ANA).crop((80, 40, 280, 200)), 90) == {(ANA, last.id)}
