"""Adding a mark to a recording's samples, for marks and copies alike."""

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.core.kernels import compiled

CEILING = np.float32(0.98)  # below the highest 8-bit sample, so that no rounding reaches full scale
HEADROOM_SHARE = np.float32(0.8)  # of the room above a sample; with all of it, peaks would go flat


def added(samples: Floats, mark: Floats) -> Floats:
    """Add the mark, but leave digital silence as it is, and push no sample to full scale."""
    marked = np.empty(samples.shape, np.float32)
    for own, change, result in zip(samples, mark, marked, strict=True):
        _add(np.ascontiguousarray(own, np.float32), np.ascontiguousarray(change, np.float32), result)
    return marked


@compiled()
def _add(samples: Floats, mark: Floats, marked: Floats) -> None:
    for index in range(len(samples)):
        before = abs(samples[index])
        most = before + HEADROOM_SHARE * max(CEILING - before, np.float32(0))
        most = np.float32(np.inf) if before > 1 else most  # only float formats pass 1; they never clip
        marked[index] = min(max(samples[index] + mark[index], -most), most)
    # Silence is a run of three zeros. A lone zero is a zero crossing, where a gap would click.
    last = len(samples) - 1
    for start in range(0, len(samples), 256):
        stretch, zeros = samples[start : start + 256], np.int32(0)
        for index in range(len(stretch)):
            zeros = np.int32(zeros + (stretch[index] == 0))
        for index in range(start, start + len(stretch) if zeros else start):
            earlier, later = max(index - 1, 0), min(index + 1, last)
            if samples[index] == 0 and samples[earlier] == 0 and samples[later] == 0:
                marked[earlier] = marked[index] = marked[later] = 0
            elif samples[index] == 0 and index in (0, last):
                marked[index] = 0
