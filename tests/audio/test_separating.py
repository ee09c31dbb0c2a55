"""Several copies in one leak, and the parts of a master that must not be read."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy import signal

from dyetrace.audio.carrier import sampling, tally
from dyetrace.audio.plugin import AudioCarrier
from dyetrace.audio.synthetic import FILLER_RATE as RATE
from dyetrace.audio.synthetic import filler
from dyetrace.codes import pilot
from dyetrace.codes.tardos.scores import symmetric_weights
from dyetrace.interfaces.candidates import MemoryIndex

CARRIER = AudioCarrier()
NAMING_SCORE = 5  # a z-score, among twenty people


class Recipients:
    """Twenty people with copies of one master. A leak is a list of (recipient, start, stop)."""

    def __init__(self, studio, master):
        self.studio, self.master, biases = studio, master, studio.parameters.biases
        self.codewords = np.random.default_rng(2).random((20, len(biases))) < biases
        self.copies = {None: soundfile.read(master)[0]}

    def clip(self, recipient, start, stop):
        if recipient not in self.copies:
            self.copies[recipient] = self.studio.marked(self.master, self.codewords[recipient])[:, 0]
        return self.copies[recipient][round(start * RATE) : round(stop * RATE)]

    def read(self, leak, excluding=(), indexed=False):
        samples = np.concatenate([self.clip(*clip) for clip in leak]) if isinstance(leak, list) else leak
        with CARRIER.finder.examine(self.studio.save("leak", samples, RATE)) as examined:
            index = MemoryIndex([CARRIER.finder.landmarks(self.master)] if indexed else [])
            hint = examined.candidates(index)[0].hint if indexed else None
            return CARRIER.read(examined, self.master, self.studio.parameters, hint, excluding)

    def named(self, reading):
        biases = self.studio.parameters.biases
        weights = symmetric_weights(reading.symbols, biases)
        scores = (self.codewords - biases) @ weights / np.sqrt(weights**2 @ (biases * (1 - biases)))
        return np.flatnonzero(scores > NAMING_SCORE).tolist()

    def named_by_each(self, readings):
        return sorted(map(self.named, readings))


def recipients_of(studio, seconds):
    filler(master := studio.folder / "master", 100, seconds=seconds)
    return Recipients(studio, master)


@pytest.fixture
def people(studio):
    return recipients_of(studio, 20)


@pytest.fixture
def sampled(studio, monkeypatch):
    """A master of twenty pieces, of which a clean leak has a quarter read."""
    monkeypatch.setattr(sampling, "PIECE_FRAMES", 125)
    monkeypatch.setattr(sampling, "SWEEP_PIECES", 6)
    monkeypatch.setattr(tally, "ENOUGH_VARIANCE", 0.5)
    return recipients_of(studio, 80)


def master_spans(reading):
    return [
        (each["master_start"], each["master_start"] + each["seconds"])
        for each in reading.alignment["stretches"]
    ]


@pytest.mark.parametrize(
    "leak",
    [
        [(0, 0, 20), (1, 0, 20)],
        [(0, 0, 20), (1, 4, 6)],
        [(0, 10, 20), (1, 2, 4)],
        [(0, 0, 9), (1, 9, 11), (0, 11, 20)],
        [(0, 0, 5), (1, 5, 10), (2, 10, 15), (3, 15, 20)],
        [(0, 0, 6), (1, 0, 6), (0, 12, 18), (1, 0, 6)],
        [(recipient, 3, 6) for recipient in range(20)],
    ],
    ids=["whole", "clip", "other stretch", "no cut", "quarters", "taking turns", "twenty"],
)
def test_each_copy_gets_a_reading_of_its_own(people, leak):
    assert people.named_by_each(people.read(leak)) == [[n] for n in sorted({clip[0] for clip in leak})]


def test_each_reading_says_where_its_copy_is(people):
    longer, shorter = people.read([(0, 0, 9), (1, 9, 12), (0, 12, 20)])
    np.testing.assert_allclose(master_spans(longer), [(0, 9), (12, 20)], atol=0.3)
    np.testing.assert_allclose(master_spans(shorter), [(9, 12)], atol=0.3)
    assert shorter.alignment["stretches"][0]["leak_start"] == pytest.approx(9, abs=0.3)


def test_copies_with_the_same_damage_are_not_taken_for_one(people):
    echoes = np.random.default_rng(0).normal(0, 0.02, 2000) + signal.unit_impulse(2000)
    heard = [signal.fftconvolve(people.clip(n, 0, 20), echoes) / 2 for n in (0, 1)]
    assert people.named_by_each(people.read(np.concatenate(heard))) == [[0], [1]]


def test_assembled_copies_are_told_apart(studio):
    people = recipients_of(replace(studio, parameters=replace(studio.parameters, assembled=True)), 30)
    assert people.named_by_each(people.read([(0, 0, 30)])) == [[0]]
    assert people.named_by_each(people.read([(0, 0, 30), (1, 0, 30)])) == [[0], [1]]


def test_the_master_beside_a_clip_neither_hides_nor_dilutes_it(people):
    clip, master = people.read([(None, 0, 20), (1, 4, 7)])
    assert people.named(clip) == [1]
    assert pilot.is_unmarked(master.symbols, people.studio.parameters.biases)


@pytest.mark.parametrize(("delay", "level"), [(0, 1), (0, 0.2), (5, 1), (5, 0.05)])
def test_one_copy_on_the_left_and_another_on_the_right(people, delay, level):
    sides = people.clip(0, 0, 10), level * people.clip(1, delay, delay + 10)
    named = people.named_by_each(people.read(np.stack(sides, axis=1)))
    assert [0] in named
    assert [1] in named


@pytest.mark.parametrize("collusion", ["average", "mosaic"])
def test_a_blend_of_copies_is_one_reading_even_when_cut_up(people, collusion):
    copies = np.stack([people.clip(n, 0, 20) for n in range(3)])
    times = np.arange(copies.shape[1])
    blend = copies.mean(axis=0) if collusion == "average" else copies[times // (RATE // 5) % 3, times]
    shuffled = np.random.default_rng(0).permutation(blend.reshape(-1, 2 * RATE)).ravel()
    assert people.named_by_each(people.read(shuffled)) == [[0, 1, 2]]


def test_copies_beyond_the_limit_are_read_together_and_said_to_be(people, monkeypatch):
    monkeypatch.setattr(tally, "MOST_COPIES", 2)
    readings = people.read([(recipient, 15 - 5 * recipient, 19 - 5 * recipient) for recipient in range(4)])
    assert sorted(len(master_spans(reading)) for reading in readings) == [1, 1, 2]
    assert [len(master_spans(reading)) for reading in readings if reading.note] == [2]


def test_a_long_leak_is_sampled_from_end_to_end_and_shows_both_halves_of_a_splice(sampled):
    readings = sampled.read([(0, 0, 40), (1, 40, 80)])
    assert all(reading.alignment["sampled"] for reading in readings)
    assert sum(reading.alignment["matched_seconds"] for reading in readings) == pytest.approx(24, abs=1)
    assert {recipient for reading in readings for recipient in sampled.named(reading)} == {0, 1}


@pytest.mark.parametrize(
    "leak",
    [[(0, 0, 41), (1, 5, 7), (0, 41, 78)], [(0, 0, 78), (1, 5, 7)], [(0, 0, 40), (1, 5, 8), (0, 43, 80)]],
    ids=["inserted", "appended", "in place of as many seconds"],
)
def test_a_short_clip_in_a_sampled_leak_is_read(sampled, leak):
    readings = sampled.read(leak, indexed=True)
    assert readings[0].alignment["sampled"]
    assert sampled.named_by_each(readings) == [[0], [1]]


def test_a_master_that_repeats_itself_is_still_sampled(sampled):
    twice = sampled.studio.save("twice", np.tile(sampled.clip(None, 0, 40), 2), RATE)
    [reading] = Recipients(sampled.studio, twice).read([(0, 0, 80)], indexed=True)
    assert reading.alignment["matched_seconds"] < 30


def test_excluded_seconds_are_not_read(people):
    inherited = [reading.alignment for reading in people.read([(0, 4, 10)])]
    assert people.read([(0, 5, 10)], inherited) == []
    [reading] = people.read([(1, 0, 4), (0, 4, 10), (1, 10, 20)], inherited)
    assert people.named(reading) == [1]
    np.testing.assert_allclose(master_spans(reading), [(0, 3), (11, 20)], atol=0.3)


def test_what_sampling_skipped_is_excluded_too(sampled):
    [inherited] = sampled.read([(0, 0, 80)])
    assert inherited.alignment["sampled"]
    assert sampled.read([(0, 5, 15)], [inherited.alignment]) == []


def test_a_stretch_of_a_loop_that_shows_no_mark_excludes_every_repeat(people):
    loop = np.concatenate([np.tile(people.clip(None, 0, 2.1), 5), people.clip(None, 10.5, 20)])
    people = Recipients(people.studio, people.studio.save("loop", loop, RATE))
    [unplaced] = people.read([(None, 0.1, 2)])
    [reading] = people.read([(0, 0, 20)], [unplaced.alignment])
    assert master_spans(reading)[0][0] > 10.5
