"""Seeds: short runs of letters (k-mers) that a leak shares with only a few places in the master.

Where the master holds a k-mer too often, the runs of twice and four times its length are tried. Formulaic
text thus gets seeds too, and no run gives more than a few.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dyetrace.core.arrays import Bits, Integers
from dyetrace.text.common.lattice import Lattice

RUN_KMERS = (1, 2, 4)
MOST_PLACES = 8  # a run that the master holds more often is crowded, and gives no seed
SAMPLE_COPIES = 4  # between them they hold every pairing of two neighbouring two-way slots
PLACE_MASK = np.uint64(2**26 - 1)
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, and mixes well: 2**64 over the golden ratio


@dataclass(frozen=True)
class Seeds:
    """In the leak's order: its letters ``starts`` to ``ends`` match the master from ``pieces`` on.

    Seeds of one passage have nearly the same ``shifts``, the offset from leak to master. ``familiar`` says,
    for each letter of the leak, whether the k-mer that starts there occurs in the master. ``crowded`` says
    whether the leak holds a long run that the master repeats too often to give seeds.
    """

    starts: Integers
    ends: Integers
    pieces: Integers
    shifts: Integers
    familiar: Bits
    crowded: bool


def find_seeds(lattice: Lattice, leak: str) -> Seeds:
    borders = _borders(lattice)
    piece_at = np.full(borders[-1] + 1, -1, np.int32)
    piece_at[borders] = np.arange(len(borders))
    samples = list(sample_copies(lattice))
    pending = np.arange(len(leak))
    familiar = np.zeros(len(leak), bool)
    found = []
    for length in (kmers * lattice.kmer_letters for kmers in RUN_KMERS):
        index = _index(samples, length)
        pending = pending[pending <= len(leak) - length]
        hashes = _hashes(leak, length)[pending]
        order = np.argsort(hashes)  # sorted queries keep the search within the cache
        pending, hashes = pending[order], hashes[order]
        firsts = np.searchsorted(index, hashes)
        counts = np.searchsorted(index, hashes | PLACE_MASK, "right") - firsts
        familiar[pending[counts > 0]] = True
        for nth in range(MOST_PLACES):
            rare = (nth < counts) & (counts <= MOST_PLACES)
            pieces = piece_at[index[firsts[rare] + nth] & PLACE_MASK]
            starts = pending[rare][pieces >= 0]
            found.append(np.stack([starts, starts + length, pieces[pieces >= 0]]))
        pending = pending[counts > MOST_PLACES]
        if not len(pending):
            break
    table = np.hstack(found)
    starts, ends, pieces = table[:, np.lexsort(table[::-1])]
    return Seeds(starts, ends, pieces, borders[pieces] - starts, familiar, len(pending) > 0)


def _borders(lattice: Lattice) -> Integers:
    return np.cumsum([0, *(max(map(len, wordings)) for wordings in lattice.pieces)])


def sample_copies(lattice: Lattice) -> Iterator[tuple[str, Integers]]:
    """A few copies, each with its letters' positions on a scale that all copies share."""
    borders = _borders(lattice)
    for sample in range(SAMPLE_COPIES):
        chosen = [wordings[0] for wordings in lattice.pieces]
        for piece, slot in lattice.slots.items():
            wordings = sorted(lattice.pieces[piece])
            chosen[piece] = wordings[(sample + sample // 2 * slot) % len(wordings)]
        lengths = np.array([len(wording) for wording in chosen])
        gaps = borders[:-1] - (np.cumsum(lengths) - lengths)
        yield "".join(chosen), (np.arange(lengths.sum()) + np.repeat(gaps, lengths)).astype(np.uint32)


def _index(samples: list[tuple[str, Integers]], length: int) -> Integers:
    """Every run of the samples with its place, once, sorted by hash."""
    runs = ((_hashes(letters, length), places) for letters, places in samples)
    index = np.concatenate([hashes | places[: len(hashes)] for hashes, places in runs])
    index.sort()
    return np.delete(index, np.flatnonzero(index[1:] == index[:-1]))


def _hashes(letters: str, length: int) -> Integers:
    """A hash of each run of ``length`` letters, in the high bits."""
    return hashed(np.frombuffer(letters.encode("utf-32-le"), "<u4"), length) & ~PLACE_MASK


def hashed(codes: Integers, length: int) -> Integers:
    """A 64-bit hash of each run of ``length`` codes. The catalogue's index depends on it."""
    hashes = np.zeros(max(0, len(codes) - length + 1), np.uint64)
    for offset in range(length):
        hashes += codes[offset : offset + len(hashes)]
        hashes *= HASH_MULTIPLIER
    return hashes
