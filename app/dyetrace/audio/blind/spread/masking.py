"""How much noise a sound hides, after psychoacoustic model 1 of MPEG-1 audio (ISO/IEC 11172-3, annex D).

The reader does not repeat this, so it may change without harm to marks already sent out.
"""

import numpy as np

from dyetrace.audio.blind.spread.frames import FAINTEST
from dyetrace.core.arrays import Floats
from dyetrace.core.kernels import compiled

BAND_BARKS = 0.5
LOWEST_MASKER_HZ = 50  # an offset or a rumble masks nothing
TONAL_RATIO = np.float32(5)  # 7 dB over the bins that are two away
MASKER_DB = 60  # the playback level is unknown, so every masker spreads as one of this level does
FULL_SCALE_DB = 102  # for the threshold in quiet: loud, since quiet recordings get turned up
FASTEST_RISE = 4  # from one frame to the next, or the noise would be heard ahead of an attack
# The model gives the noise that a codec may add. A mark keeps well under it, most of all in the ear's narrow
# low bands, where noise beats with the sound.
MARGINS_DB = {250: -21.0, 700: -15.5, 1400: -12.5, 2800: -10.5, 5600: -9.5}
FULL_STRENGTH = 1.35  # beyond this, strength raises MOST_SHARE and comes no nearer to the masked threshold
LAST_RESORT = 3.0  # beyond this, strength comes nearer to the threshold again: at 4, it is 2 dB under it
MOST_SHARE = 10 ** (-25.8 / 10)  # the noise's greatest share of a frame's power
MOST_RIPPLE_SHARE = 10 ** (-31 / 10)  # the ripples', before the frames' overlap halves it
# 16-bit rounding would remove a fainter mark, so sound under -71 dBFS gets a greater share
FAINT_POWER = 2e-10
MOST_FAINT_SHARE = 0.1
LEVELLING_STEPS = 5


class Masking:
    """The model for spectra whose bins are at ``hertz``. Powers are shares of the samples' mean square."""

    def __init__(self, hertz: Floats, strength: float = 1) -> None:
        barks = 13 * np.arctan(0.00076 * hertz) + 3.5 * np.arctan((hertz / 7500) ** 2)
        centres = np.arange(0, barks[-1] + BAND_BARKS, BAND_BARKS)
        centres_hz = np.interp(centres, barks, hertz).clip(LOWEST_MASKER_HZ)
        shares = np.maximum(0, 1 - np.abs(barks[:, None] - centres) / BAND_BARKS)
        self._shares = np.ascontiguousarray(shares.T, np.float32)
        self._widths = self._shares.sum(axis=1)
        bins_to_a_bark = np.interp(centres, barks, 1 / np.gradient(barks))

        margins_db = np.interp(np.log(centres_hz), np.log(list(MARGINS_DB)), list(MARGINS_DB.values()))
        allowed = _ratio(margins_db) * strength**2 / bins_to_a_bark
        beyond_full = (min(max(strength, FULL_STRENGTH), LAST_RESORT) / FULL_STRENGTH) ** 2
        nearer = max(1, strength / LAST_RESORT) ** 2 / beyond_full
        spreading = _ratio(_spreading_db(centres - centres[:, None])) * allowed * nearer
        self._spread = (shares * (hertz >= LOWEST_MASKER_HZ)[:, None] @ spreading).astype(np.float32)
        self._tone_indices = _ratio(-6.025 - 0.275 * barks).astype(np.float32)
        self._noise_indices = _ratio(-2.025 - 0.175 * barks).astype(np.float32)
        self._in_quiet = (_ratio(_quiet_db(centres_hz / 1000) - FULL_SCALE_DB) * allowed).astype(np.float32)
        self._most_share = MOST_SHARE * beyond_full
        self._deepest = min(strength, FULL_STRENGTH)

    def hidden(self, powers: Floats, totals: Floats) -> Floats:
        """The power of the noise that is masked, for each bin of each frame but the first.

        ``powers`` is shaped (..., frames, bins), and ``totals`` (..., frames) counts the bins above them too.
        """
        rows = powers.reshape(-1, powers.shape[-1])
        thresholds = _maskers(rows, self._tone_indices, self._noise_indices) @ self._spread + self._in_quiet
        thresholds = thresholds.reshape(*totals.shape, -1)
        thresholds = np.minimum(thresholds[..., 1:, :], FASTEST_RISE * thresholds[..., :-1, :])
        budgets = np.maximum(self._most_share * totals, np.minimum(FAINT_POWER, MOST_FAINT_SHARE * totals))
        _level(rows := thresholds.reshape(-1, len(self._widths)), self._widths, budgets[..., 1:].flatten())
        hidden: Floats = rows @ self._shares
        return hidden.reshape(*thresholds.shape[:-1], -1)

    def depths(self, ripple_powers: Floats, totals: Floats) -> Floats:
        """The factor for each frame's ripples that keeps their ``ripple_powers`` within budget."""
        affordable = np.sqrt(MOST_RIPPLE_SHARE * totals / (ripple_powers + FAINTEST))
        depths: Floats = np.minimum(affordable, self._deepest)
        return depths


@compiled(nogil=True, fastmath=True)
def _maskers(powers: Floats, tone_indices: Floats, noise_indices: Floats) -> Floats:
    """Each bin's power times its masking index.

    A tone is a peak that stands clear of its surroundings, with the bin on either side of it.
    """
    maskers, peaks = np.empty(powers.shape, np.float32), np.zeros(powers.shape[1] + 2, np.int32)
    for frame in range(len(powers)):
        own, result = powers[frame], maskers[frame]
        for index in range(len(own) - 4):
            around = max(own[index + 1], own[index + 3], TONAL_RATIO * max(own[index], own[index + 4]))
            peaks[index + 3] = own[index + 2] > around
        for index in range(len(own)):
            tone, noise = tone_indices[index], noise_indices[index]
            result[index] = own[index] * (
                tone if peaks[index] | peaks[index + 1] | peaks[index + 2] else noise
            )
    return maskers


@compiled(nogil=True, fastmath=True)
def _level(thresholds: Floats, widths: Floats, budgets: Floats) -> None:
    """Clip the loudest bands to one level that meets the budget (reverse water-filling).

    They cost the most power, and carry no more information than the others.
    """
    for frame in range(len(thresholds)):
        own, level = thresholds[frame], np.float32(0)
        for _ in range(LEVELLING_STEPS):  # Newton's method, which never overshoots here
            spent = cut = np.float32(0)
            for band in range(len(own)):
                spent += widths[band] * min(own[band], level)
                cut += widths[band] * np.float32(own[band] > level)
            level += (budgets[frame] - spent) / max(cut, np.float32(1))
        for band in range(len(own)):
            own[band] = min(own[band], max(level, np.float32(0)))


def _spreading_db(barks_above: Floats) -> Floats:
    below = -(0.4 * MASKER_DB + 6)
    corners = (below - 34, below, 0, -17, -17 - 7 * (17 - 0.15 * MASKER_DB))
    return np.interp(barks_above, (-3, -1, 0, 1, 8), corners, left=-np.inf, right=-np.inf)


def _quiet_db(kilohertz: Floats) -> Floats:
    """Terhardt's formula for the threshold in quiet."""
    return 3.64 * kilohertz**-0.8 - 6.5 * np.exp(-0.6 * (kilohertz - 3.3) ** 2) + 1e-3 * kilohertz**4


def _ratio(decibels: Floats) -> Floats:
    return np.power(10, decibels / 10)
