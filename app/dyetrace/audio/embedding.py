"""Writing a codeword into a recording: each cell of the short-time spectrum is scaled by 1 ± its depth."""

from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from dyetrace.arrays import Bits, Floats
from dyetrace.audio import cells, columns, halving
from dyetrace.audio.batches import Tape
from dyetrace.audio.halving import MARGIN
from dyetrace.audio.mixing import added
from dyetrace.medium import Carrier

BATCH_COLUMNS = 16  # small enough to stay in the processor's cache


def embed(blocks: Iterable[Floats], rate: int, carrier: Carrier, codeword: Bits) -> Iterator[Floats]:
    """The marked samples, as many as came in, and the same however the input was cut into blocks."""
    factor = halving.factor_for(rate)
    tape, transform = Tape(blocks), columns.Columns(rate / factor)
    symbols = np.where(codeword, np.float32(carrier.strength), np.float32(-carrier.strength))
    overlap = np.zeros((1, 0), np.float32)
    for first in count(0, BATCH_COLUMNS):
        starts = transform.starts(first, BATCH_COLUMNS + 1)
        origin = int(starts[0]) - 2 * MARGIN  # at the lower rate, as are the starts
        starts, step = starts[:-1] - origin, int(starts[-1] - starts[0])
        samples = tape.span(factor * origin, factor * (origin + starts[-1] + transform.length + MARGIN))
        # The mark is complete up to the next batch's first frame, and wants a margin of its own.
        start, stop = (
            max(MARGIN, -origin) * factor,
            min((MARGIN + step) * factor, tape.reached - factor * origin),
        )
        if start >= stop:
            return
        spectra = transform.spectra(low := halving.lowered(samples, factor), starts)
        positions, signs = cells.layout(carrier, first, BATCH_COLUMNS)
        columns.scale(spectra, columns.depths(spectra) * signs * symbols[positions])
        mark = np.zeros_like(low)
        mark[:, : overlap.shape[1]] = overlap
        transform.overlap(spectra, starts, mark)
        overlap = mark[:, step:]
        yield added(samples[:, start:stop], halving.raised(mark, factor)[:, start:stop])
