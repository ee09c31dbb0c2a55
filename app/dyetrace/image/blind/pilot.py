"""The pilot that both schemes carry: 36 waves of keyed phase, which show where the canvas lies in a leak.

In the spectrum the waves sit on four spokes, at the same radii on each. Any affine map keeps a spoke
straight and its radii in proportion, so each spoke can be found alone. The waves' phases then tell which
way round the picture is, and where the tile starts.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dyetrace.core import keyed
from dyetrace.core.arrays import Floats
from dyetrace.image.blind.tile import TILE_PIXELS
from dyetrace.image.common.planes import floats

Phasors = NDArray[np.complexfloating[Any, Any]]

SPOKES = np.array([(2, 1), (-1, 2), (1, 2), (-2, 1)])  # clear of the axes, where text and JPEG blocks lie
# Irregular, so that no scale or shift maps half of them onto others.
RADII = np.array([17, 23, 26, 30, 33, 38, 41, 45, 50])
CYCLES = (SPOKES[:, None] * RADII[:, None]).reshape(-1, 2)  # of each wave in a tile, across and down
FREQUENCIES = CYCLES / TILE_PIXELS  # in cycles a pixel
SYMMETRIES = [
    np.diag([across, down])[order] for order in ([0, 1], [1, 0]) for across in (1, -1) for down in (1, -1)
]
FINE_SHIFTS = np.mgrid[-3:4, -3:4].reshape(2, -1).T / 6  # in pixels


def waves(places: Floats, frequencies: Floats) -> Phasors:
    """exp(2 pi i f x) along one axis, as (places, frequencies)."""
    turns = np.outer(places, frequencies)
    angles = floats(2 * np.pi * floats(turns - np.rint(turns)))
    return np.cos(angles) + np.complex64(1j) * np.sin(angles)


_ACROSS, _DOWN = (waves(floats(range(TILE_PIXELS)), frequencies).T for frequencies in FREQUENCIES.T)
FIRST_ROWS = (_DOWN[:, :2, None] * _ACROSS[:, None]).reshape(len(SPOKES), len(RADII), -1)  # two, of each wave
SLIDES = 2 * SPOKES[:, 1] // SPOKES[:, 0]  # in pixels across, from each two rows to the next
FINE_WAVES = np.exp(2j * np.pi * FINE_SHIFTS @ FREQUENCIES.T)
# A symmetry only swaps the waves, and negates some.
_IMAGES = np.stack([(CYCLES @ symmetry.T)[:, None] for symmetry in SYMMETRIES])
SAME, NEGATED = ((sign * CYCLES == _IMAGES).all(axis=3) for sign in (1, -1))


def summed(phasors: Phasors) -> Floats:
    """The sum of the waves over a tile, each with its complex amplitude.

    The waves of a spoke are parallel, so each pair of rows of their sum is the previous pair, shifted
    sideways.
    """
    firsts = (phasors.astype(np.complex64).reshape(len(SPOKES), 1, -1) @ FIRST_ROWS).real
    rows = sliding_window_view(np.tile(firsts.reshape(len(SPOKES), 2, -1), 5), TILE_PIXELS, axis=2)
    first, second, *others = (
        slid[:, 2 * TILE_PIXELS :: slide][:, : TILE_PIXELS // 2].swapaxes(0, 1)
        for slid, slide in zip(rows, SLIDES, strict=True)
    )
    total: Floats = np.add(first, second, order="C")
    for other in others:
        total += other
    return total.reshape(TILE_PIXELS, TILE_PIXELS)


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
        for symmetry, turned in zip(
            SYMMETRIES, SAME @ self.phasors + NEGATED @ self.phasors.conj(), strict=True
        ):
            products = measured.conj() * turned
            likeness = summed(products)
            peak = np.array(divmod(int(np.abs(likeness, out=likeness).argmax()), TILE_PIXELS)[::-1])
            agreements = (FINE_WAVES @ (products * np.exp(2j * np.pi * FREQUENCIES @ peak))).real / norm
            best = np.abs(agreements).argmax()
            locks.append(Lock(symmetry, peak + FINE_SHIFTS[best], float(agreements[best])))
        return max(locks, key=lambda lock: abs(lock.agreement))
