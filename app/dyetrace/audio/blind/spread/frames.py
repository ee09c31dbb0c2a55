"""The short-time Fourier transform with frames that overlap by half, and its inverse."""

import numpy as np

from dyetrace.audio.common import fourier
from dyetrace.core.arrays import Floats
from dyetrace.core.kernels import compiled

FAINTEST = np.float32(1e-20)  # added to divisors that silence would make 0


def sine_window(hop: int) -> Floats:
    """The window for both analysis and synthesis, which together reconstruct the sound exactly."""
    return np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))


def spectra(samples: Floats, window: Floats) -> np.ndarray:
    """Shaped (..., frames, bins), for every whole frame along the last axis."""
    return fourier.short_time(samples, window, len(window) // 2)


def overlapped(spectra: np.ndarray, window: Floats, first: int = 0) -> Floats:
    """Overlap-add from the middle of frame ``first`` to that of the last. It overwrites ``spectra``."""
    frames = fourier.irfft(spectra).reshape(-1, spectra.shape[-2], len(window))
    samples = np.empty((len(frames), frames.shape[1] - first - 1, len(window) // 2), np.float32)
    for own, result in zip(frames, samples, strict=True):
        _overlap(own[first:], window, result)
    return samples.reshape(*spectra.shape[:-2], -1)


@compiled(nogil=True, fastmath=True)
def _overlap(frames: Floats, window: Floats, hops: Floats) -> None:
    falling = window[hops.shape[1] :]
    for hop in range(len(hops)):
        ending, beginning, result = frames[hop, hops.shape[1] :], frames[hop + 1], hops[hop]
        for index in range(len(result)):
            result[index] = ending[index] * falling[index] + beginning[index] * window[index]
