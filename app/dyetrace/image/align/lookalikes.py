"""Telling the master from a picture that only has the same lines, as two pages of one book have.

Where the master changes less in one direction than in all others, the leak must agree in that direction too.
Along a line of print, that is where the words differ.
"""

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.common.planes import averaged, blurred, eroded, scaled, size_of, slopes

PATCH_PIXELS = 12
FIRM_SLOPE_LEVELS = 1.0  # per pixel; a fainter gradient is easily lost in noise, so it has less weight
PRIOR_PATCHES = 1.0  # counted as agreeing, so that a master of nothing but lines can still match


def agreement_along_lines(master: Floats, seen: Floats, inside: Floats) -> float:
    """The mean correlation of two aligned planes' gradients along the master's lines.

    The direction is the minor axis of each patch's structure tensor. Only patches ``inside`` the leak count.
    """
    grid = scaled(size_of(master), 1 / PATCH_PIXELS)
    ours, theirs = (slopes(blurred(plane, 0.9) - blurred(plane, 3)) for plane in (master, seen))

    def tensor(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> Floats:
        return np.stack([averaged(a * b, grid) for a in first for b in second], axis=-1).reshape(-1, 2, 2)

    energies, directions = np.linalg.eigh(tensor(ours, ours))
    own, along = energies[:, 0].clip(0), directions[..., 0]
    shared, other = (np.einsum("pi,pij,pj->p", along, tensor(side, theirs), along) for side in (ours, theirs))
    weights = own / (own + FIRM_SLOPE_LEVELS**2) * (averaged(eroded(inside, 5), grid).ravel() > 0.99)
    correlations = shared / np.sqrt(own * other.clip(0) + 1e-6)
    return float((weights @ correlations + PRIOR_PATCHES) / (weights.sum() + PRIOR_PATCHES))
