"""Writing a codeword into a recording: each cell of the short-time spectrum is scaled by 1 ± its depth."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from dyetrace.audio.carrier import cells, columns
from dyetrace.audio.carrier.columns import Columns, Halves
from dyetrace.audio.common import halving
from dyetrace.audio.common.batches import BlockBuffer
from dyetrace.audio.common.halving import MARGIN
from dyetrace.audio.common.mixing import added
from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.errors import UnusableInputError
from dyetrace.formats.audio import decode
from dyetrace.interfaces.embedding import EmbeddingParameters

BATCH_COLUMNS = 16  # small enough to stay in the processor's cache


def marked(recording: decode.Recording, parameters: EmbeddingParameters, codeword: Bits) -> Iterator[Floats]:
    """The samples of a copy, before they are encoded."""
    if not parameters.strength > 0:
        raise UnusableInputError("A copy without strength would be the master. Use a strength above 0.")
    return embed(decode.blocks(recording), recording.rate, parameters, codeword)


def embed(
    blocks: Iterable[Floats], rate: int, parameters: EmbeddingParameters, codeword: Bits
) -> Iterator[Floats]:
    """The marked samples. They are as many as came in, and do not depend on the sizes of the blocks."""
    symbols = np.where(codeword, np.float32(parameters.strength), np.float32(-parameters.strength))
    kept = (
        np.memmap(parameters.analysis_cache, np.uint16, "r").view(np.ndarray)
        if parameters.analysis_cache
        else None
    )
    overlap = np.zeros((1, 0), np.float32)
    for batch in _batches(blocks, rate):
        positions, signs = cells.layout(parameters, batch.first, BATCH_COLUMNS)
        analysis = batch.analysed() if kept is None else batch.from_cache(kept)
        mark = np.zeros((len(batch.samples), batch.samples.shape[1] // batch.factor), np.float32)
        mark[:, : overlap.shape[1]] = overlap
        batch.columns.overlap(batch.columns.changes(analysis, signs * symbols[positions]), batch.starts, mark)
        overlap = mark[:, batch.step :]
        yield added(batch.samples[:, batch.own], halving.raised(mark, batch.factor)[:, batch.own])


def analysis_cache(blocks: Iterable[Floats], rate: int) -> Iterator[Halves]:
    """The part of the work that is the same for every copy: each column's analysis."""
    return (batch.analysed() for batch in _batches(blocks, rate))


@dataclass(frozen=True)
class _Batch:
    """The columns from ``first`` on, and their samples. The slice ``own`` is final after this batch.

    The frames' ``starts``, and the ``step`` to the next batch, are in samples at a rate ``factor`` times
    lower.
    """

    columns: Columns
    first: int
    samples: Floats
    own: slice
    factor: int
    starts: Integers
    step: int

    def analysed(self) -> Halves:
        return columns.analysed(self.columns.spectra(halving.lowered(self.samples, self.factor), self.starts))

    def from_cache(self, analysis_cache: Halves) -> Halves:
        """The stored analysis, or a new one if any stored depth is 0.

        No true depth is 0. A cache that a bad disk has zeroed would otherwise send the master out
        unmarked.
        """
        width = self.columns.analysis_width(len(self.samples))
        rows = analysis_cache[self.first * width :][: BATCH_COLUMNS * width].reshape(BATCH_COLUMNS, width)
        return rows if rows[:, : cells.BANDS].all() else self.analysed()


def _batches(blocks: Iterable[Floats], rate: int) -> Iterator[_Batch]:
    buffer, factor = BlockBuffer(blocks), halving.factor_for(rate)
    transform = Columns(rate / factor)
    for first in count(0, BATCH_COLUMNS):
        starts = transform.starts(first, BATCH_COLUMNS + 1)
        # The mark is complete up to the next batch's first frame, but raising its rate takes a margin.
        origin, step = int(starts[0]) - 2 * MARGIN, int(starts[-1] - starts[0])
        samples = buffer.span(factor * origin, factor * (starts[-2] + transform.length + MARGIN))
        own = slice(
            factor * max(MARGIN, -origin), min(factor * (MARGIN + step), buffer.reached - factor * origin)
        )
        if own.start >= own.stop:
            return
        yield _Batch(transform, first, samples, own, factor, starts[:-1] - origin, step)
