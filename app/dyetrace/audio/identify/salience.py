"""Salience: a spectrogram in which only the onsets of tones stand out.

The catalogue's index and stored fingerprints depend on everything here.
"""

from functools import lru_cache

import cv2
import numpy as np
from scipy import sparse

from dyetrace.audio.common import fourier, sketch
from dyetrace.core.arrays import Floats

FRAME_MILLISECONDS = 128  # long enough to sharpen held notes and to smear a voice that glides over them
FRAME_HOPS = 4
WINDOW_SUM = 1024  # the window is scaled to this sum, so that levels are the same at any rate
CENTRES_HZ = sketch.centres_hz(170, 3900, narrowest=8, relative=0.008)
HIGHEST_HZ = 4000
LOUDNESS_EXPONENT = 0.3
SMOOTHING = cv2.getGaussianKernel(9, 0.9, cv2.CV_32F)  # along time
# Along time. Subtracting the earlier frames finds the onset, which comes before a room's echoes.
ONSET = np.array([*[-0.55 / 4] * 4, 0, 1], np.float32)
BESIDE_BANDS = 11  # subtracting the mean of so many bands leaves tones, and removes clicks and hiss
BATCH_FRAMES = 64  # stays in the processor's cache


def hop_at(rate: float) -> int:
    return FRAME_MILLISECONDS * round(rate / 1000) // FRAME_HOPS


def salience(samples: Floats, rate: float) -> Floats:
    """Shaped (bands, frames), for every whole frame."""
    hop, (window, bands) = hop_at(rate), _analysis(rate)
    starts, size = range(0, len(samples) - len(window) + 1, BATCH_FRAMES * hop), (BATCH_FRAMES - 1) * hop
    batches = (
        fourier.short_time(samples[start : start + size + len(window)], window, hop) for start in starts
    )
    powers = np.hstack([bands @ cv2.transpose(fourier.powers(batch, bands.shape[1])) for batch in batches])
    powers = cv2.filter2D(powers, -1, SMOOTHING.T, delta=1e-30)
    loudness = cv2.exp(LOUDNESS_EXPONENT * cv2.log(powers))  # far faster than a power
    onsets = cv2.filter2D(loudness, -1, ONSET[None], anchor=(len(ONSET) - 1, 0))
    beside = np.full((BESIDE_BANDS, 1), -1 / BESIDE_BANDS, np.float32)
    beside[BESIDE_BANDS // 2] += 1
    return np.asarray(cv2.filter2D(onsets, -1, beside, borderType=cv2.BORDER_REFLECT), np.float32)


@lru_cache(maxsize=8)
def _analysis(rate: float) -> tuple[Floats, sparse.csr_array]:
    """The window, and each bin's weight in each band."""
    window = np.hanning(FRAME_HOPS * hop_at(rate)).astype(np.float32)
    hertz = np.fft.rfftfreq(len(window), 1 / rate)
    bands = sketch.triangles(hertz[hertz <= HIGHEST_HZ], CENTRES_HZ)
    return window * (WINDOW_SUM / window.sum()), sparse.csr_array(bands.T)
