"""A master's entries in the index: landmarks of its downmix, and fewer of each mix that is unlike that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from dyetrace.audio.common import channels
from dyetrace.audio.identify import peaks, sparse, triplets
from dyetrace.audio.identify.peaks import Peaks
from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import decode
from dyetrace.interfaces.finder import Landmarks

SECTION_BLOCKS = 16  # 24 s at 44.1 kHz; the mixes are chosen anew for each section
UNLIKE_CORRELATION = 0.7  # a mix that correlates better with the downmix is found by that one's landmarks
MIX_RANKS, MIX_PARTNERS = 14, 2  # about a quarter as many landmarks as the downmix has


def landmarks(recording: decode.Recording) -> Iterator[Landmarks]:
    """The recording is decoded once."""
    others: list[Landmarks] = []
    start = count = 0

    def blocks() -> Iterator[Floats]:
        nonlocal start
        decoded = decode.blocks(recording)
        while section := list(islice(decoded, SECTION_BLOCKS)):
            others.extend(_of_other_mixes(section, start, recording.rate))
            start += sum(block.shape[1] for block in section)
            yield from section

    for batch in triplets.indexed(peaks.pieces(blocks(), recording.rate)):
        yield from (batch, *others)
        others.clear()
        count += len(batch.keys)
    if count < sparse.AMPLE_LANDMARKS:
        yield sparse.landmarks(start / recording.rate)


def _of_other_mixes(blocks: Sequence[Floats], start: int, rate: int) -> Iterator[Landmarks]:
    """``start`` is the sample of the recording at which the blocks begin."""
    # Differences between neighbouring samples keep the bass, which gives no peaks, from deciding.
    slopes = np.hstack(
        [block[:, 1 :: peaks.MIX_STRIDE] - block[:, : -1 : peaks.MIX_STRIDE] for block in blocks]
    )
    products = slopes @ slopes.T
    for mix in channels.alternatives(products).values():
        if channels.correlation(products, mix, channels.downmix(products)) < UNLIKE_CORRELATION:
            found = Peaks.joined(list(peaks.pieces((mix @ block for block in blocks), rate)))
            placed = replace(found, seconds=found.seconds + start / rate)
            yield from triplets.indexed([placed], MIX_RANKS, MIX_PARTNERS)
