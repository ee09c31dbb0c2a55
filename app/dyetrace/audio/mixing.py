"""Adding a mark to a recording's samples, for marks and copies alike."""

import numpy as np

from dyetrace.arrays import Floats


def added(samples: Floats, mark: Floats) -> Floats:
    """Add the mark, except within runs of three zeros: digital silence stays as it is.

    A lone zero is only a quiet wave crossing, and leaving the mark out there would click.
    """
    zeros = np.pad(samples == 0, ((0, 0), (2, 2)), "edge")
    centres = zeros[:, :-2] & zeros[:, 1:-1] & zeros[:, 2:]
    marked: Floats = samples + mark * ~(centres[:, :-2] | centres[:, 1:-1] | centres[:, 2:])
    return marked
