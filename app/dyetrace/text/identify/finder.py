"""Finding a text in a catalogue, by hashed runs of letters that are sampled by winnowing."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import minimum_filter1d

from dyetrace.core.arrays import Integers
from dyetrace.interfaces.candidates import IndexMatch, leading
from dyetrace.interfaces.finder import Candidate, Content, Landmarks, LookUp
from dyetrace.text.carrier import reader
from dyetrace.text.common import seeds
from dyetrace.text.common.lattice import Lattice

RUN_BYTES = 20  # of UTF-8: four words of English or seven Chinese characters, which few texts share
WINDOW_RUNS = 5  # a run is kept if its hash is the lowest of so many around it
BATCH_KEYS = 2**16
GAP_BYTES = 100  # the longest gap in a passage's landmarks, which slips and unsampled alternatives cause
LEAST_LANDMARKS = 3  # the shortest passage that can be read has more
SURE_LANDMARKS = 25  # about 150 letters


class TextFinder:
    """The `Finder` for texts."""

    medium = "text"
    version = 1
    fingerprint_version = 1

    def landmarks(self, master: Path) -> Iterator[Landmarks]:
        samples = seeds.sample_copies(Lattice.of(reader.template_of(master)))
        keys = np.unique(np.concatenate([_runs(letters)[0] for letters, _ in samples]))
        for start in range(0, len(keys), BATCH_KEYS):
            batch = keys[start : start + BATCH_KEYS]
            yield Landmarks(batch, np.zeros_like(batch))

    def examine(self, leak: Path) -> AbstractContextManager["TextLeak"]:
        return nullcontext(TextLeak(reader.letters_of(leak)))


@dataclass(frozen=True)
class TextLeak:
    letters: str

    def candidates(self, look_up: LookUp) -> list[Candidate]:
        keys, places = _runs(self.letters)
        # A run counts once, where it first stands: a leak that repeats itself shows no more of its master.
        keys, firsts = np.unique(keys, return_index=True)
        places = places[firsts]
        found = [np.zeros((2, 0), np.int64)]
        for start in range(0, len(keys), BATCH_KEYS):
            hits = look_up(keys[start : start + BATCH_KEYS])
            found.append(np.stack([places[np.searchsorted(keys, hits.keys)], hits.assets]))
        table = np.hstack(found)
        matches = leading(_passages(*table[:, np.lexsort(table)]))
        return [Candidate(asset, own[0].score) for asset, own in matches.items()]

    def resembles(self, fingerprint: bytes) -> Content:
        return Content.UNKNOWN


def _runs(letters: str) -> tuple[Integers, Integers]:
    """The keys of the runs that are kept, and the byte at which each starts."""
    keys = (seeds.hashed(np.frombuffer(letters.encode(), np.uint8), RUN_BYTES) >> 1).astype(np.int64)
    ranks = keys >> 32
    places = np.flatnonzero(ranks == minimum_filter1d(ranks, WINDOW_RUNS))
    return keys[places], places


def _passages(places: Integers, assets: Integers) -> Iterator[IndexMatch]:
    """Unbroken chains of one asset's landmarks in the leak. They come in order of asset, then of place."""
    breaks = np.flatnonzero((np.diff(assets) != 0) | (np.diff(places) > GAP_BYTES)) + 1
    edges = np.concatenate([[0], breaks, [len(places)]])
    for chain in np.flatnonzero(np.diff(edges) >= LEAST_LANDMARKS):
        first, stop = edges[chain : chain + 2].tolist()
        yield IndexMatch(int(assets[first]), (stop - first) / SURE_LANDMARKS, places[first], places[stop - 1])
