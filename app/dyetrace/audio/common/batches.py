"""Taking overlapping batches of samples from a stream of blocks."""

from collections.abc import Iterable

import numpy as np

from dyetrace.core.arrays import Floats


class BlockBuffer:
    """Reads a stream of blocks in spans of any size. A span may not start before the previous one."""

    def __init__(self, blocks: Iterable[Floats]) -> None:
        self._blocks = iter(blocks)
        self._held: list[tuple[int, Floats]] = []
        self._channels = 0
        self.reached = 0
        """How many samples have been read. If that is before the last span's end, the stream has ended."""

    def span(self, start: int, stop: int) -> Floats:
        """Shaped (channels, stop - start), with zeros beyond either end."""
        self._held = [(at, block) for at, block in self._held if at + block.shape[1] > start]
        while self.reached < stop and (block := next(self._blocks, None)) is not None:
            self._held.append((self.reached, block))
            self._channels, self.reached = len(block), self.reached + block.shape[1]
        samples = np.empty((self._channels, stop - start), np.float32)
        samples[:, : max(0, -start)] = samples[:, max(0, self.reached - start) :] = 0
        for at, block in self._held:
            if (first := max(at, start)) < (last := min(at + block.shape[1], stop)):
                samples[:, first - start : last - start] = block[:, first - at : last - at]
        return samples
