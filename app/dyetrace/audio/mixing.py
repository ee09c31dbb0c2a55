"""Adding a mark to a recording's samples, for marks and copies alike."""

import numpy as np

from dyetrace.arrays import Floats

CEILING = 0.98  # under the highest step of an 8-bit sample, so that no rounding reaches full scale
HEADROOM_SHARE = 0.8  # less than all, so that a peak keeps its shape and never goes flat


def added(samples: Floats, mark: Floats) -> Floats:
    """Add the mark, but leave digital silence as it is, and push no sample to full scale."""
    marked: Floats = samples + mark * ~_silent(samples)
    high = np.abs(marked) > HEADROOM_SHARE * CEILING
    if high.any():
        before = np.abs(samples[high])
        most = before + HEADROOM_SHARE * (CEILING - before).clip(0)
        most[before > 1] = np.inf  # only floats get here, and nothing clips them
        marked[high] = marked[high].clip(-most, most)
    return marked


def _silent(samples: Floats) -> np.ndarray:
    """Runs of three zeros. A lone zero is only a quiet wave crossing, and a gap in the mark would click."""
    zeros = np.pad(samples == 0, ((0, 0), (2, 2)), "edge")
    centres = zeros[:, :-2] & zeros[:, 1:-1] & zeros[:, 2:]
    return np.asarray(centres[:, :-2] | centres[:, 1:-1] | centres[:, 2:])
