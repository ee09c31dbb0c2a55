"""Leaks of one channel, or of the difference of two."""

import numpy as np
import pytest
import soundfile

from dyetrace.audio.plugin import AudioCarrier
from dyetrace.audio.synthetic import FILLER_RATE as RATE
from dyetrace.audio.synthetic import filler
from dyetrace.codes import pilot
from dyetrace.interfaces.candidates import MemoryIndex

CARRIER = AudioCarrier()
MASTERS = {  # each channel's weights for six unrelated tunes
    "surround": [
        [1, 0.3, 0, 0, 0, 0],
        [1, 0, 0, 0.3, 0, 0],
        [0, 0, 0.4, 0, 0, 0],
        [0, 0, 0, 0, 0, 0],
        [0.3, 0, 0, 0, 0.3, 0],
        [0.3, 0, 0, 0, 0, 0.3],
    ],
    "stems": np.diag([1, 1, 1, 1, 1, 0.2]),
    "two languages": np.eye(6)[:2],
    "song": [[1, 0.1, 0, 0, 0, 0], [1, -0.1, 0, 0, 0, 0]],
    "dual mono": [[1, 0, 0, 0, 0, 0]] * 2,
}


@pytest.fixture(scope="module")
def tunes(tmp_path_factory):
    file = tmp_path_factory.mktemp("tunes") / "tune"
    return np.stack([filler(file, number, seconds=8) or soundfile.read(file)[0] / 2 for number in range(6)])


@pytest.fixture
def master_of(studio, tunes):
    return lambda name: studio.save(name, (MASTERS[name] @ tunes).T, RATE)


def readings(studio, master, samples, *, named):
    with CARRIER.finder.examine(studio.save("leak", samples, RATE)) as leak:
        index = MemoryIndex([CARRIER.finder.landmarks(master)])
        hints = [None] if named else [candidate.hint for candidate in leak.candidates(index)]
        return [each for hint in hints for each in CARRIER.read(leak, master, studio.parameters, hint)]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    ("name", "weights", "mix"),
    [
        ("surround", [0, 0, 1, 0, 0, 0], "channel 3"),
        ("stems", [0, 0, 0, 0, 0, 1], "channel 6"),
        ("two languages", [0, 1], "channel 2"),
        ("song", [1, -1], "left minus right"),
    ],
)
def test_a_leak_of_one_mix_is_found_and_read_against_that_mix(studio, master_of, name, weights, mix, named):
    master = master_of(name)
    [reading] = readings(studio, master, studio.marked(master) @ weights, named=named)
    assert reading.alignment["stretches"][0]["master_mix"] == mix
    assert reading.symbols.clarity(studio.codeword) > 50


def test_a_mix_that_is_not_known_is_not_called_unmarked(studio, master_of):
    master = master_of("stems")
    [reading] = readings(studio, master, studio.marked(master) @ [0.6, -0.5, 0, 0.3, 0, 0], named=False)
    assert not pilot.is_unmarked(reading.symbols, studio.parameters.biases)
    assert reading.symbols.clarity(studio.codeword) > 15


def test_the_difference_of_an_unmarked_master_is_unmarked(studio, master_of):
    master = master_of("song")
    [reading] = readings(studio, master, soundfile.read(master)[0] @ [1, -1], named=False)
    assert pilot.is_unmarked(reading.symbols, studio.parameters.biases)


def test_the_difference_of_equal_channels_matches_nothing(studio, master_of):
    master = master_of("dual mono")
    assert readings(studio, master, studio.marked(master) @ [1, -1], named=True) == []


def test_a_quiet_copy_is_found_beside_a_loud_channel_of_other_sound(studio, master_of, tunes):
    master = master_of("dual mono")
    leak = np.stack([tunes[1], studio.marked(master)[:, 0] / 30], axis=1)
    [reading] = readings(studio, master, leak, named=False)
    assert reading.alignment["stretches"][0]["leak_mix"] == "channel 2"
    assert reading.symbols.clarity(studio.codeword) > 50


def test_ordinary_stereo_adds_little_to_the_index(master_of):
    mono, stereo = (
        MemoryIndex([CARRIER.finder.landmarks(master_of(n))]).table for n in ("dual mono", "song")
    )
    assert 1.1 < stereo.shape[1] / mono.shape[1] < 1.35
