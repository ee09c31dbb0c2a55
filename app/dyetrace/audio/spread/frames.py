"""Short-time spectra of frames that overlap by half, and the way back."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from dyetrace.arrays import Floats

FAINTEST = np.float32(1e-20)  # added to divisors that silence would make 0


def sine_window(hop: int) -> Floats:
    """Used on the way in and on the way out, it leaves the sound as it was."""
    return np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))


def spectra(samples: Floats, window: Floats) -> np.ndarray:
    """Shaped (..., frames, bins), for every whole frame along the last axis."""
    frames = sliding_window_view(samples, len(window), axis=-1)[..., :: len(window) // 2, :]
    return np.asarray(fft.rfft(frames * window))


def overlapped(spectra: np.ndarray, window: Floats) -> Floats:
    """The samples from the middle of the first frame to the middle of the last."""
    frames, hop = fft.irfft(spectra, len(window)), len(window) // 2
    frames *= window
    samples: Floats = frames[..., :-1, hop:] + frames[..., 1:, :hop]
    return samples.reshape(*samples.shape[:-2], -1)


def powers(values: np.ndarray) -> Floats:
    squares: Floats = np.abs(values)
    squares *= squares
    return squares
