"""The payload layer that every scheme shares: a keyed check, a polar code, and a count of every guess.

A payload is reported only if its check is right. The check is a keyed function of the payload that nothing
else depends on, so each wrong guess passes with a chance of 2**-40, whatever the file holds.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from dyetrace.codes.payload import polar
from dyetrace.codes.payload.spelling import PAYLOAD_BYTES
from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers

SYMBOLS = polar.LENGTH
CHECK_BYTES = 5
LIST_SIZE = 32
MOST_GUESSES = 2**20  # holds a detection's false-positive bound under 1e-6
SHORT_LIST_SIZE = (
    4  # once half of them are spent. The rest then last eight times as long, and read nearly as well
)
LOG_RATIO_SPREAD = 0.92  # of a mark that can only just be read; a clearer one reads at any scale


def symbols(key: bytes, scheme: str, payload: bytes) -> Floats:
    """The `SYMBOLS` values of -1 or +1 that a scheme has to carry."""
    message = np.unpackbits(np.frombuffer(payload + _check(key, scheme, payload), np.uint8)).astype(bool)
    order, signs = _scrambling(key, scheme, len(payload))
    carried = np.empty(SYMBOLS, np.float32)
    carried[order] = np.where(polar.encode(message), -signs, signs)
    return carried


@dataclass(frozen=True)
class Find:
    """A mark that was read. A ``clarity`` of 14 reads nine times in ten; 128 bits take 18."""

    scheme: str
    payload: bytes
    clarity: float
    alignment: Mapping[str, Any]


@dataclass
class Detection:
    """One search of one recording or picture. A scheme hands each of its hypotheses to `attempt`.

    When a fresh mark is read back, ``wanted`` is its payload, and the search may end once that is found.
    """

    key: bytes
    wanted: bytes | None = None
    finds: dict[tuple[str, bytes], Find] = field(default_factory=dict)
    guesses: int = 0

    @property
    def false_positive_bound(self) -> float:
        """The chance that any of the guesses so far has passed its check without being a mark."""
        return self.guesses / 256.0**CHECK_BYTES

    @property
    def clearest_first(self) -> list[Find]:
        return sorted(self.finds.values(), key=lambda find: -find.clarity)

    @property
    def is_over(self) -> bool:
        return self.guesses >= MOST_GUESSES or any(payload == self.wanted for _, payload in self.finds)

    def attempt(self, scheme: str, correlations: Floats, alignment: Mapping[str, Any]) -> Floats | None:
        """Decode one hypothesis. Gives the symbols of the mark that it holds, or None.

        ``correlations`` are proportional to the log ratio of each symbol being +1 and -1, at any scale, and
        0 where nothing was read. ``alignment`` says, in plain JSON values, what was undone to get them.
        """
        rest, first, seen = np.nan_to_num(correlations, posinf=0, neginf=0), None, set()
        read = rest != 0
        # A file that was marked twice holds the sum of two marks, so each is taken out once it is read.
        while rest.any() and (payload := self._decoded(scheme, rest)) and payload not in seen:
            seen.add(payload)
            carried = symbols(self.key, scheme, payload)
            agreement = (rest * carried)[read] / np.abs(rest).max()
            clarity = float(agreement.mean() / (agreement.std() + 1e-3) * np.sqrt(read.sum()))
            if (known := self.finds.get((scheme, payload))) is None or known.clarity < clarity:
                self.finds[scheme, payload] = Find(scheme, payload, clarity, alignment)
            first = carried if first is None else first
            rest = rest - np.mean((rest * carried)[read]) * carried * read
        return first

    def _decoded(self, scheme: str, correlations: Floats) -> bytes | None:
        scaled = correlations / np.abs(correlations).max()
        log_ratios = scaled * (LOG_RATIO_SPREAD / np.sqrt(np.mean(scaled**2)))
        for size in (len(self.wanted),) if self.wanted else PAYLOAD_BYTES:
            if self.is_over:
                break
            order, signs = _scrambling(self.key, scheme, size)
            messages = polar.decode(log_ratios[order] * signs, 8 * (size + CHECK_BYTES), LIST_SIZE)
            messages = messages[: LIST_SIZE if self.guesses < MOST_GUESSES // 2 else SHORT_LIST_SIZE]
            self.guesses += len(messages)
            for message in map(bytes, np.packbits(messages, axis=1)):
                if message[size:] == _check(self.key, scheme, message[:size]):
                    return message[:size]
        return None


def _check(key: bytes, scheme: str, payload: bytes) -> bytes:
    return keyed.stream(key, f"payload/{scheme}/check/{payload.hex()}", CHECK_BYTES)


@lru_cache(maxsize=32)
def _scrambling(key: bytes, scheme: str, size: int) -> tuple[Integers, Floats]:
    """Where each bit of the code goes, and with what sign."""
    label = f"payload/{scheme}/{size}"
    return keyed.permutation(key, f"{label}/order", SYMBOLS), keyed.signs(key, f"{label}/signs", SYMBOLS)
