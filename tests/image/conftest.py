from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dyetrace.codes.tardos import code
from dyetrace.formats.image.reading import read_master
from dyetrace.formats.image.writing import notes_on, write_marked
from dyetrace.image.plugin import ImageCarrier
from dyetrace.image.synthetic import paint
from dyetrace.interfaces.embedding import EmbeddingParameters
from tests.image.files import encoded

SIZE = (384, 288)


@dataclass
class Asset:
    """A master with a seeded carrier and one recipient's codeword."""

    master: Path

    def __post_init__(self):
        self.survey = ImageCarrier().survey(self.master)
        rng = np.random.default_rng(7)
        self.parameters = EmbeddingParameters(
            rng.bytes(32), code.draw_biases(self.survey.code_length, rng.bytes)
        )
        self.codeword = rng.random(self.survey.code_length) < self.parameters.biases

    def copy(self, format=None, codeword=None):
        target = self.master.with_name("copy")
        codeword = self.codeword if codeword is None else codeword
        ImageCarrier().render(self.master, self.parameters, codeword, target, format or self.survey.format)
        return target

    def read(self, leak, format="png", **options):
        """Read a file, or an image after saving it."""
        if isinstance(leak, Image.Image):
            leak.save(self.master.with_name("leak"), format, compress_level=1, **options)
            leak = self.master.with_name("leak")
        return next(iter(ImageCarrier().read_file(leak, self.master, self.parameters)), None)

    def clarity(self, leak, format="png", **options):
        return self.read(leak, format, **options).symbols.clarity(self.codeword)

    def clarity_after_channel(self, copy):
        ImageCarrier().simulate_channel(copy, copy.with_name("degraded"))
        return self.clarity(copy.with_name("degraded"))


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    file = tmp_path_factory.mktemp("scene") / "scene"
    paint(file, size=SIZE)
    with Image.open(file) as image:
        return image.copy()


@pytest.fixture
def small(scene):
    return scene.resize((96, 64)).point(lambda level: level * 0.9)


@pytest.fixture
def lightened(tmp_path):
    """Gives a file's bytes after a change, three levels throughout unless told otherwise, and its notes."""

    def lightened(data, change=((3,),), format=None):
        (tmp_path / "master").write_bytes(data)
        picture = read_master(tmp_path / "master")
        said = " ".join(notes_on(picture))
        write_marked(
            picture, lambda _: np.float32(change), tmp_path / "marked", format or picture.encoding.format
        )
        return (tmp_path / "marked").read_bytes(), said

    return lightened


@pytest.fixture
def register(tmp_path):
    """Makes an asset of a file's bytes, or of an image saved with these options."""

    def register(content, format="png", **options):
        master, options = tmp_path / "master", options | ({"compress_level": 1} if format == "png" else {})
        master.write_bytes(content if isinstance(content, bytes) else encoded(content, format, **options))
        return Asset(master)

    return register


@pytest.fixture
def asset(register, scene):
    return register(scene)
