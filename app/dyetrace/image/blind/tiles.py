"""The `tiles` scheme: keyed band-pass noise that repeats, with each symbol spread over all of it."""

from functools import cache

import numpy as np
from scipy import fft

from dyetrace.codes.payload.detection import SYMBOLS
from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers
from dyetrace.image.blind.pilot import CYCLES
from dyetrace.image.blind.tile import TILE_PIXELS, folded, repeated, symbol_positions
from dyetrace.image.blind.warp import View
from dyetrace.image.common.planes import floats, size_of

# The band's corners, in cycles a tile. Lower frequencies are visible, and codecs drop higher ones.
BAND_CYCLES = (26, 41, 92, 128)
SPECTRUM_SHAPE = (TILE_PIXELS, TILE_PIXELS // 2 + 1)


class Tiles:
    """The real and imaginary parts of each frequency in the band carry a symbol each, with a keyed sign."""

    depth = 1.0
    pilot_share = 0.3  # the pilot is then lost at about the same point as the payload

    def __init__(self, key: bytes) -> None:
        self._bins, amplitudes = _band()
        self._positions = symbol_positions(key, "tiles positions", len(amplitudes))
        self._chips = amplitudes * keyed.signs(key, "tiles signs", len(amplitudes))

    def change(self, luma: Floats, mask: Floats, symbols: Floats) -> tuple[Floats, dict[str, float]]:
        spectrum = np.zeros(SPECTRUM_SHAPE, np.complex64)
        spectrum.flat[self._bins] = floats(self._chips * symbols[self._positions]).view(np.complex64)
        tile = fft.irfft2(spectrum)
        return mask * repeated(tile / tile.std(), size_of(luma)), {}

    def correlations(self, view: View) -> Floats:
        tile = np.roll(folded(view.whitened), view.corner, (1, 0))
        parts = fft.rfft2(tile).ravel()[self._bins].view(np.float32)
        return floats(np.bincount(self._positions, parts * self._chips, SYMBOLS))


@cache
def _band() -> tuple[Integers, Floats]:
    """The band's places in the spectrum, lowest first, and the amplitudes of their two parts.

    In that order every symbol gets an even share of whatever band a blur or a codec leaves.
    """
    down, across = np.indices(SPECTRUM_SHAPE)
    squares = np.minimum(down, TILE_PIXELS - down) ** 2 + across**2
    used = (BAND_CYCLES[0] ** 2 < squares) & (squares < BAND_CYCLES[-1] ** 2) & (across > 0) & (down > 0)
    pilot = CYCLES * np.sign(CYCLES[:, :1])
    used[pilot[:, 1], pilot[:, 0]] = False
    bins = np.flatnonzero(used)[np.argsort(squares[used], kind="stable")]
    return bins, floats(np.interp(np.sqrt(squares.flat[bins]), BAND_CYCLES, (0, 1, 1, 0))).repeat(2)
