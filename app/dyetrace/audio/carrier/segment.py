"""Reading one stretch of a leak: from its rough place in the master to the values of its cells."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import soxr

from dyetrace.audio.align import refine
from dyetrace.audio.align.search import SECTION_FRAMES, Guess, Match, Stretch
from dyetrace.audio.carrier import cells, compare
from dyetrace.audio.carrier.cell_values import CellValues
from dyetrace.audio.carrier.columns import Columns, depths
from dyetrace.audio.common.waveform import HOP, HOP_SECONDS, RATE, Waveform
from dyetrace.core.arrays import Bits, Floats
from dyetrace.interfaces.embedding import EmbeddingParameters

SURE_RESEMBLANCE = 3.5  # other music on the same instruments stays below this
COLUMNS = Columns(RATE)


@dataclass(frozen=True)
class AlignedSegment:
    """A stretch that has been read. Its ``cell_values`` are shaped (columns, bands), from ``column`` on.

    ``piece`` is the first frame of the leak's piece that it lies in. ``details`` are further entries for its
    `description`.
    """

    column: int
    cell_values: CellValues
    agreement: float
    leak_seconds: float
    speed: float
    pitch: float
    piece: int
    details: Mapping[str, Any]

    @property
    def columns(self) -> range:
        return range(self.column, self.column + len(self.cell_values.values))

    @property
    def is_sure(self) -> bool:
        """Whether the sound alone shows that this is the master."""
        return bool(self.agreement * np.sqrt(len(self.columns) * refine.COLUMN_FRAMES) > SURE_RESEMBLANCE)

    def in_master(self, frame: int) -> int:
        """The frame of the master that this frame of the leak shows, if there is no cut between."""
        return round(
            self.column * refine.COLUMN_FRAMES + self.speed * (frame - self.leak_seconds / HOP_SECONDS)
        )

    def continued(self, first: int, stop: int) -> Guess:
        """The guess that it goes on without a cut through these frames of the leak."""
        frames = range(self.in_master(first) - SECTION_FRAMES, self.in_master(stop) + SECTION_FRAMES)
        return Guess(self.pitch, [frames])

    def erased(self) -> Self:
        return replace(
            self, cell_values=replace(self.cell_values, precisions=0 * self.cell_values.precisions)
        )

    def part(self, first: int, stop: int) -> Self:
        """Its columns ``first`` to ``stop``, counted from its own first."""
        return replace(
            self,
            column=self.column + first,
            cell_values=self.cell_values.only(slice(first, stop)),
            leak_seconds=self.leak_seconds + first * cells.COLUMN_SECONDS / self.speed,
        )

    def parts(self, kept: Bits) -> list[Self]:
        """A `part` for each unbroken run of the ``kept`` columns."""
        edges = np.flatnonzero(np.diff(kept, prepend=False, append=False))
        return [self.part(first, stop) for first, stop in edges.reshape(-1, 2).tolist()]

    def description(self) -> dict[str, Any]:
        """Its entry in an alignment's ``stretches``. Times are in seconds; ``seconds`` is of the master."""
        early = max(0.0, -self.leak_seconds) * self.speed
        return {
            "master_start": round(self.column * cells.COLUMN_SECONDS + early, 3),
            "leak_start": round(max(0.0, self.leak_seconds), 3),
            "seconds": round(len(self.columns) * cells.COLUMN_SECONDS - early, 3),
            "speed": round(self.speed, 4),
            "pitch": round(self.pitch, 4),
            "agreement": round(self.agreement, 2),
            **self.details,
        }


class Piece:
    """The leak's frames ``first`` to ``stop``, brought to the pitch of the master that they match."""

    def __init__(
        self,
        master: Waveform,
        parameters: EmbeddingParameters,
        leak: Waveform,
        first: int,
        stop: int,
        match: Match,
    ):
        self.master, self.parameters, self.first = master, parameters, first
        mixes = {"master_mix": master.mix_name, "leak_mix": leak.mix_name}
        self.details = {key: name for key, name in mixes.items() if name}
        samples = leak.mono(first * HOP, stop * HOP)
        self.pitch = refine.exact_pitch(master, samples, match)
        self.samples = samples if self.pitch == 1 else soxr.resample(samples, RATE, RATE * self.pitch)

    def read(self, stretch: Stretch) -> AlignedSegment | None:
        """Align the stretch finely and measure its cells. None if it then proves not to be the master."""
        aligned = refine.align(self.master, self.samples, self.pitch, stretch)
        agreement = float(aligned.agreement.mean())
        if agreement < compare.LEAST_AGREEMENT:
            return None
        gains, precisions = compare.cell_gains(aligned)
        own = self._depths(aligned.column, len(gains))
        positions, signs = cells.layout(self.parameters, aligned.column, len(gains))
        cell_values = CellValues(positions.astype(np.int32), gains * signs / own, precisions * own**2)
        pace, start = np.polyfit(np.arange(len(aligned.centres)), aligned.centres / HOP, 1).tolist()
        leak_seconds = (self.first + start - pace / 2) * HOP_SECONDS
        return AlignedSegment(
            aligned.column,
            cell_values,
            agreement,
            leak_seconds,
            1 / pace,
            self.pitch,
            self.first,
            self.details,
        )

    def _depths(self, first: int, columns: int) -> Floats:
        starts = COLUMNS.starts(first, columns)
        samples = self.master.samples(starts[0], starts[-1] + COLUMNS.length)
        return self.parameters.strength * depths(COLUMNS.spectra(samples, starts - starts[0]))
