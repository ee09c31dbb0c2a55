"""Questions about an alignment's ``stretches``, as `AlignedSegment.description` gives them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from dyetrace.audio.carrier.cells import COLUMN_SECONDS
from dyetrace.core.arrays import Bits
from dyetrace.interfaces.embedding import Alignment

Stretch = Mapping[str, Any]
Span = tuple[float, float]

SLIP_SECONDS = 0.25  # a smaller jump in the master is an error of alignment, not a cut
SPEED_ERROR = 5e-4
MARGIN_SECONDS = 1.0  # around what is excluded, for fades and for ends that did not align


def is_in_line(stretch: Stretch, leak_second: float, master_second: float) -> bool:
    """Whether the stretch, if it went on without a cut, would put these two seconds together."""
    elapsed = leak_second - stretch["leak_start"]
    error = master_second - stretch["master_start"] - stretch["speed"] * elapsed
    return bool(abs(error) < SLIP_SECONDS + SPEED_ERROR * abs(elapsed))


def continues(earlier: Stretch, later: Stretch) -> bool:
    """Whether the leak goes from one to the other without a cut. The longer has the more exact speed."""
    shorter, longer = sorted((earlier, later), key=lambda stretch: stretch["seconds"])
    return is_in_line(longer, shorter["leak_start"], shorter["master_start"])


def merged(spans: Iterable[Span]) -> list[Span]:
    """The same seconds as spans that are in order and do not overlap."""
    result: list[Span] = []
    for start, stop in sorted(spans):
        if result and start <= result[-1][1]:
            start, stop = result[-1][0], max(stop, result.pop()[1])
        result.append((start, stop))
    return result


def excluded(alignments: Sequence[Alignment]) -> list[Span]:
    """Every second of the master that the files with these alignments may hold, with a margin."""
    spans = [span for alignment in alignments for span in _held(alignment["stretches"])]
    # Sampling leaves gaps, and one of them may lie between the stretches of two alignments.
    if sampled := [_span(each) for one in alignments if one["sampled"] for each in one["stretches"]]:
        spans.append(_hull(sampled))
    return merged((start - MARGIN_SECONDS, stop + MARGIN_SECONDS) for start, stop in spans)


def outside(spans: Sequence[Span], columns: range) -> Bits:
    """Which of the columns lie outside all of the `merged` spans."""
    middles = (np.array(columns) + 0.5) * COLUMN_SECONDS
    return np.asarray(np.searchsorted(np.ravel(spans), middles) % 2 == 0)


def _held(stretches: Sequence[Stretch]) -> Iterator[Span]:
    """Each stretch, the repeats that it may really show, and what was too damaged to align within a run."""
    for stretch in stretches:
        yield _span(stretch)
        yield from stretch.get("repeats", ())
    yield from (
        _hull([_span(one), _span(next_)]) for one, next_ in pairwise(stretches) if continues(one, next_)
    )


def _span(stretch: Stretch) -> Span:
    return stretch["master_start"], stretch["master_start"] + stretch["seconds"]


def _hull(spans: Sequence[Span]) -> Span:
    return min(start for start, _ in spans), max(stop for _, stop in spans)
