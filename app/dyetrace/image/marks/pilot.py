"""The pilot that both schemes carry: 36 waves of keyed phase, which show where the canvas lies in a leak.

In the spectrum the waves sit on four spokes, at the same radii on each. Any affine map keeps a spoke
straight and its radii in proportion, so each spoke can be found alone. The waves' phases then tell which
way round the picture is, and where the tile starts.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dyetrace import keyed
from dyetrace.arrays import Floats
from dyetrace.image.marks.tile import TILE_PIXELS
from dyetrace.image.planes import floats

Phasors = NDArray[np.complexfloating[Any, Any]]

SPOKES = np.array([(2, 1), (-1, 2), (1, 2), (-2, 1)])  # clear of the axes, where text and JPEG blocks lie
RADII = np.array([17, 23, 26, 30, 33, 38, 41, 45, 50])  # no scale or shift maps half of them onto others
CYCLES = (SPOKES[:, None] * RADII[:, None]).reshape(-1, 2)  # of each wave in a tile, across and down
FREQUENCIES = CYCLES / TILE_PIXELS  # in cycles a pixel
SYMMETRIES = [
    np.diag([across, down])[order] for order in ([0, 1], [1, 0]) for across in (1, -1) for down in (1, -1)
]
FINE_SHIFTS = np.mgrid[-3:4, -3:4].reshape(2, -1).T / 6  # in pixels


def waves(places: Floats, frequencies: Floats) -> Phasors:
    """exp(2 pi i f x) along one axis, as (places, frequencies)."""
    angles = floats(2 * np.pi * (np.outer(places, frequencies) % 1))
    return np.cos(angles) + np.complex64(1j) * np.sin(angles)


TILE_WAVES = [waves(floats(range(TILE_PIXELS)), frequencies) for frequencies in FREQUENCIES.T]


def summed(phasors: Phasors) -> Floats:
    """The sum of the waves over a tile, each with its complex amplitude."""
    across, down = TILE_WAVES
    # The real part of a complex product, as a real product of interleaved parts.
    return floats((down * phasors.astype(np.complex64)).view(np.float32) @ across.conj().view(np.float32).T)


@dataclass(frozen=True)
class Lock:
    """How measured waves fit the pilot: a place p among them is ``symmetry @ (p + shift)`` in the tile.

    An ``agreement`` of 1 is perfect, and -1 is a perfect negative. The best fit to noise reaches about 0.55.
    """

    symmetry: Floats
    shift: Floats
    agreement: float


@dataclass(frozen=True)
class Pilot:
    """The ``phasors`` of the waves, at the tile's corner."""

    phasors: Phasors

    @classmethod
    def of(cls, key: bytes) -> Self:
        turns = np.frombuffer(keyed.stream(key, "image pilot", len(CYCLES)), np.uint8) / 256
        return cls(np.exp(2j * np.pi * turns).astype(np.complex64))

    def tile(self) -> Floats:
        """The pilot over one tile, with a variance of 1."""
        return summed(self.phasors * (2 / len(CYCLES)) ** 0.5)

    def lock(self, measured: Phasors) -> Lock:
        """The symmetry and shift under which the pilot is most like the ``measured`` waves."""
        norm = max(float(np.linalg.norm(measured)) * len(CYCLES) ** 0.5, 1e-9)
        locks = []
        for symmetry in SYMMETRIES:
            products = measured.conj() * self._turned(symmetry)
            nearby = FINE_SHIFTS + divmod(int(np.abs(summed(products)).argmax()), TILE_PIXELS)[::-1]
            agreements = (np.exp(2j * np.pi * nearby @ FREQUENCIES.T) @ products).real / norm
            best = np.abs(agreements).argmax()
            locks.append(Lock(symmetry, nearby[best], float(agreements[best])))
        return max(locks, key=lambda lock: abs(lock.agreement))

    def _turned(self, symmetry: Floats) -> Phasors:
        """The phasors of the pilot seen through a symmetry, which only swaps waves and negates some."""
        images = (CYCLES @ symmetry.T)[:, None]
        same, negated = (images == CYCLES).all(axis=2), (images == -CYCLES).all(axis=2)
        turned: Phasors = same @ self.phasors + negated @ self.phasors.conj()
        return turned
