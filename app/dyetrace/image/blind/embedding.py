"""What a blind mark adds to a canvas: the pilot, and the payload in one of the two schemes."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.blind.mask import mask
from dyetrace.image.blind.pilot import Pilot
from dyetrace.image.blind.tile import repeated
from dyetrace.image.blind.warp import Level, View
from dyetrace.image.common.canvas import LEAST_OPACITY, Canvas
from dyetrace.image.common.planes import floats
from dyetrace.interfaces.marker import Mark

ROUNDING_VARIANCE = 1 / 12  # in levels squared
# White and black cut off half of a mark. Over these strengths they are moved inward, to give it room.
ROOM_STRENGTHS = (1.25, 1.5)
ROOM_DEVIATIONS = 1.2


class Scheme(Protocol):
    """One way to carry symbols on a canvas, under one key."""

    depth: float
    """The mark's deviation over the mask's."""
    pilot_share: float
    """Of the mark's variance."""

    def change(self, luma: Floats, mask: Floats, symbols: Floats) -> tuple[Floats, Mapping[str, float]]:
        """What to add to the canvas for a mark whose deviation is ``mask``, and any measures of it.

        The symbols have a mean square of 1, and need not be -1 or +1.
        """

    def correlations(self, view: View) -> Floats:
        """The evidence for each symbol being +1."""


def embedded(canvas: Canvas, scheme: Scheme, mark: Mark) -> tuple[Floats, dict[str, float]]:
    """The change to the canvas's lightness, in levels, and measures of it."""
    levels, opacity = scheme.depth * mask(canvas, mark.strength), canvas.opacity()
    room = float(np.interp(mark.strength, ROOM_STRENGTHS, (0, ROOM_DEVIATIONS))) * levels
    offset = canvas.luma.clip(room, 255 - room) - canvas.luma
    offset += scheme.pilot_share**0.5 * levels * repeated(Pilot.of(mark.key).tile(), canvas.size)
    host, levels = canvas.luma + offset, (1 - scheme.pilot_share) ** 0.5 * levels
    boost = 1 / np.maximum(opacity, LEAST_OPACITY)

    def shown(payload: Floats) -> Floats:
        return floats(canvas.luma + (offset + payload) * boost * opacity).clip(0, 255)

    payload, measures = scheme.change(host, levels, mark.symbols)
    read = scheme.correlations(View(Level(shown(payload))))
    if (symbols := against_host(mark.symbols, read)) is not mark.symbols:
        payload, measures = scheme.change(host, levels, symbols)
    error = np.mean((shown(payload) - canvas.luma) ** 2) + ROUNDING_VARIANCE
    return (offset + payload) * boost, {"psnr_db": round(float(10 * np.log10(255**2 / error)), 1), **measures}


def against_host(symbols: Floats, read: Floats) -> Floats:
    """Symbols of the same energy that also cancel part of the picture's interference in ``read``.

    This is improved spread spectrum (Malvar and Florencio 2003). It does not help a crop, so it is used only
    until each symbol is as strong as its noise. Only small, busy pictures need it.
    """
    gain = float(np.mean(read * symbols))
    noise = read - gain * symbols
    if gain <= 0 or gain >= noise.std():
        return symbols
    ratio = gain**2 / float(noise.var())
    cancelled = ratio if ratio < 0.5 else (1 - (2 * ratio - 1) ** 0.5) / 2
    return floats((1 - cancelled**2 / ratio) ** 0.5 * symbols - cancelled * noise / gain)
