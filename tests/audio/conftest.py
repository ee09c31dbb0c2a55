from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import soundfile

from dyetrace.audio.plugin import AudioCarrier
from dyetrace.audio.synthetic import RATE, compose
from dyetrace.codes.tardos import code
from dyetrace.interfaces.embedding import EmbeddingParameters


@dataclass(frozen=True)
class Studio:
    """One carrier and two codewords, with shorthands for marking and reading arrays of samples."""

    folder: Path
    parameters: EmbeddingParameters
    codeword: np.ndarray
    other_codeword: np.ndarray

    def save(self, name, samples, rate=RATE, subtype="PCM_16", format="WAV"):
        soundfile.write(self.folder / name, samples, rate, subtype, format=format)
        return self.folder / name

    def render(self, master, format="wav", codeword=None):
        target = self.folder / f"copy-{format}"
        AudioCarrier().render(
            master, self.parameters, self.codeword if codeword is None else codeword, target, format
        )
        return target

    def marked(self, master, codeword=None):
        return soundfile.read(self.render(master, codeword=codeword), always_2d=True)[0]

    def read(self, master, leak, rate=RATE):
        file = leak if isinstance(leak, Path) else self.save("leak", leak, rate)
        return next(iter(AudioCarrier().read_file(file, master, self.parameters)), None)

    def clarity(self, master, leak, rate=RATE):
        return self.read(master, leak, rate).symbols.clarity(self.codeword)


@pytest.fixture
def studio(tmp_path):
    rng = np.random.default_rng(1)
    biases = code.draw_biases(1024, rng.bytes)
    return Studio(tmp_path, EmbeddingParameters(rng.bytes(32), biases), *(rng.random((2, 1024)) < biases))


@pytest.fixture(scope="session")
def song(tmp_path_factory):
    """Ten seconds of stereo WAV."""
    file = tmp_path_factory.mktemp("audio") / "song"
    compose(file, seconds=10)
    return file


@pytest.fixture(scope="session")
def samples(song):
    return soundfile.read(song)[0]


@pytest.fixture
def jingle(studio, samples):
    """The song's first four seconds."""
    return studio.save("jingle", samples[: 4 * RATE])
