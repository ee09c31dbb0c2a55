"""Passing readings to the payload decoder, alone and summed, and recording where each mark was read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dyetrace.codes.payload.detection import Detection, symbols
from dyetrace.core.arrays import Floats

SCHEME = "spread"
POOL_SECONDS = 150  # in a longer sum, chance peaks of the pilot would outweigh the marked stretches


@dataclass(frozen=True)
class LogRatios:
    """Each symbol's log-likelihood ratio, from the seconds ``start`` to ``end`` of the file."""

    correlations: Floats
    speed: float
    pitch: float
    start: float
    end: float

    @property
    def alignment(self) -> dict[str, float]:
        return {
            "speed": round(self.speed, 6),
            "pitch": round(self.pitch, 6),
            "start_seconds": round(self.start, 2),
            "end_seconds": round(self.end, 2),
        }


class Pool:
    def __init__(self, detection: Detection) -> None:
        self.detection = detection
        self._faint: list[LogRatios] = []
        self._read: dict[bytes, LogRatios] = {}

    def offer(self, reading: LogRatios) -> None:
        """Decode a reading. If it is too faint alone, decode its sum with the other faint ones near it."""
        if not self.reads(reading):
            self._faint = [*(old for old in self._faint if old.end > reading.start - POOL_SECONDS), reading]
            if len(self._faint) > 1 and self.reads(_summed(self._faint)):
                self._faint = []

    def reads(self, reading: LogRatios) -> bool:
        """Decode a reading by itself."""
        carried = self.detection.attempt(SCHEME, reading.correlations, reading.alignment)
        # The detection keeps a mark's clearest reading, and its place should span all of them.
        for (scheme, payload), find in self.detection.finds.items() if carried is not None else ():
            if scheme == SCHEME and np.all(symbols(self.detection.key, SCHEME, payload) == carried):
                self._read[payload] = whole = _summed([self._read.get(payload, reading), reading])
                self.detection.finds[scheme, payload] = replace(find, alignment=whole.alignment)
        return carried is not None


def _summed(readings: Sequence[LogRatios]) -> LogRatios:
    """The sum of the readings, with the speed and pitch of the strongest."""
    return replace(
        max(readings, key=lambda reading: float(reading.correlations.std())),
        correlations=np.sum([reading.correlations for reading in readings], axis=0),
        start=min(reading.start for reading in readings),
        end=max(reading.end for reading in readings),
    )
