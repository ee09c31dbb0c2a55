"""Reading a leak against its master, one piece of the leak at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import soxr

from dyetrace.arrays import Floats
from dyetrace.audio import cells, compare, refine
from dyetrace.audio.embedding import Columns
from dyetrace.audio.evidence import Evidence
from dyetrace.audio.refine import COLUMN_FRAMES
from dyetrace.audio.search import SHORTEST_FRAMES, Search, Stretch
from dyetrace.audio.track import HOP, HOP_SECONDS, RATE, Track
from dyetrace.codes.soft import SoftSymbols
from dyetrace.medium import Carrier, Reading

PIECE_FRAMES = 1250  # 40 s, which bounds memory
SURE_PILOT = 4.5
LEAST_SIGNIFICANCE = 1.5
LEAST_PRECISION = 1e-4
COLUMNS = Columns(RATE)


@dataclass(frozen=True)
class Passage:
    """A stretch that has been read. Its evidence is shaped (columns, bands), from ``column`` on."""

    column: int
    evidence: Evidence
    agreement: float
    account: dict[str, Any]


def read(master: Track, carrier: Carrier, leak: Track) -> Reading | None:
    """The leak's soft symbols, or None if no part of the master is found in it."""
    sums = np.zeros((2, carrier.code_length))
    counted: set[int] = set()
    accounts = []
    for passages in _pieces(master, carrier, leak):
        fresh = []
        # A column that the leak holds twice has one mark, so only one reading of it counts.
        for passage in sorted(passages, key=lambda passage: -passage.agreement):
            readable = passage.evidence.precisions > LEAST_PRECISION
            columns = passage.column + np.arange(len(readable))
            readable &= np.array([[column not in counted] for column in columns.tolist()])
            counted.update(columns[readable.any(axis=1)].tolist())
            fresh.append(passage.evidence.only(readable))
        if any(len(part.values) for part in fresh):
            sums += Evidence.joined(fresh).sums(carrier.code_length)
        accounts += [passage.account for passage in passages]
    if not accounts:
        return None
    longest = max(accounts, key=lambda account: account["seconds"])
    alignment = {
        "matched_seconds": round(len(counted) * cells.COLUMN_SECONDS, 2),
        "speed": longest["speed"],
        "pitch": longest["pitch"],
        "stretches": accounts,
    }
    return Reading(SoftSymbols.from_sums(*sums), alignment)


def _pieces(master: Track, carrier: Carrier, leak: Track) -> Iterator[list[Passage]]:
    if min(leak.frames, master.frames) < SHORTEST_FRAMES:
        return
    search, match = Search(master), None
    edges = np.linspace(0, leak.frames, -(-leak.frames // PIECE_FRAMES) + 1).astype(int).tolist()
    for first, stop in pairwise(edges):
        match = search.find(leak.magnitudes(first, stop), match)
        if not match.stretches:
            continue
        samples = leak.mono(first * HOP, stop * HOP)
        pitch = refine.exact_pitch(master, samples, match)
        if pitch != 1:
            samples = soxr.resample(samples, RATE, RATE * pitch)
        passages = []
        for places in match.stretches:
            readings = (_passage(master, carrier, samples, pitch, place, first) for place in places)
            if passage := _likeliest(readings, carrier):
                passages.append(passage)
        yield passages


def _likeliest(passages: Iterator[Passage | None], carrier: Carrier) -> Passage | None:
    """Among places that sound alike, the one whose mark the leak carries."""
    best, best_score = None, -np.inf
    for passage in filter(None, passages):
        pilot = passage.evidence.pilot(carrier.biases)
        if pilot > SURE_PILOT:
            return passage
        if (score := pilot + 20 * np.log(passage.agreement)) > best_score:
            best, best_score = passage, score
    return best


def _passage(
    master: Track, carrier: Carrier, leak: Floats, pitch: float, stretch: Stretch, first: int
) -> Passage | None:
    aligned = refine.align(master, leak, pitch, stretch)
    agreement = float(aligned.agreement.mean())
    if (
        agreement < compare.LEAST_AGREEMENT
        or agreement * np.sqrt(len(aligned.agreement)) < LEAST_SIGNIFICANCE
    ):
        return None
    gains, precisions = compare.cell_gains(aligned)
    starts = COLUMNS.starts(aligned.column, len(gains))
    samples = master.samples(starts[0], starts[-1] + COLUMNS.length)
    depths = carrier.strength * COLUMNS.depths(COLUMNS.spectra(samples, starts - starts[0]))
    positions, signs = cells.layout(carrier, aligned.column, len(gains))
    evidence = Evidence(positions, gains * signs / depths, precisions * depths**2)
    pace, start = np.polyfit(np.arange(len(aligned.centres)), aligned.centres / HOP, 1)
    account = {
        "master_start": round(aligned.column * cells.COLUMN_SECONDS, 3),
        "leak_start": round(float(first + start - pace / 2) * HOP_SECONDS, 3),
        "seconds": round(len(gains) * cells.COLUMN_SECONDS, 3),
        "speed": round(float(1 / pace), 4),
        "pitch": round(pitch, 4),
        "agreement": round(agreement, 2),
    }
    return Passage(aligned.column, evidence, agreement, account)
