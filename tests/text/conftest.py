from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from dyetrace.interfaces.embedding import EmbeddingParameters
from dyetrace.text import synthetic
from dyetrace.text.plugin import TextCarrier


@dataclass(frozen=True)
class Issued:
    """A master, and one copy of it."""

    master: Path
    parameters: EmbeddingParameters
    codeword: np.ndarray
    text: str

    def readings(self, leak, excluding=()):
        file = self.master.with_name("leak")
        file.write_bytes(leak.encode())
        with TextCarrier().finder.examine(file) as examined:
            return TextCarrier().read(examined, self.master, self.parameters, excluding=excluding)

    def read(self, leak):
        """The leak's only reading, if it has one."""
        [reading] = self.readings(leak) or [None]
        return reading

    def positions(self, leak):
        """The positions read from a leak, all of which must be right."""
        symbols = self.read(leak).symbols
        assert np.array_equal(symbols.values[symbols.read], 2.0 * self.codeword[symbols.read] - 1)
        return set(np.flatnonzero(symbols.read).tolist())


@pytest.fixture
def issue(tmp_path_factory):
    def issue(template, *, seed=0, codeword=None, key=b"k" * 32):
        master = tmp_path_factory.mktemp("text") / "master"
        master.write_bytes(template.encode())
        length = TextCarrier().survey(master).code_length
        if codeword is None:
            codeword = np.random.default_rng(seed).random(length) < 0.5
        parameters, copy = EmbeddingParameters(key, np.full(length, 0.5)), master.with_name("copy")
        TextCarrier().render(master, parameters, np.asarray(codeword, bool), copy, "txt")
        return Issued(master, parameters, np.asarray(codeword, bool), copy.read_bytes().decode())

    return issue


@pytest.fixture
def report(tmp_path):
    def report(slots=120, seed=0):
        synthetic.write(tmp_path / "report", slots=slots, seed=seed)
        return (tmp_path / "report").read_text("utf-8")

    return report
