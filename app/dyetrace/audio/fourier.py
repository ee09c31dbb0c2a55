"""Real transforms along the last axis, in float32. OpenCV's take a third of the time of SciPy's.

It packs a spectrum without the two imaginary parts that are always 0. Written from the second float of a
complex row, all of it but the first value lands in place. Lengths must be even.
"""

import cv2
import numpy as np

from dyetrace.arrays import Floats


def rfft(samples: Floats) -> np.ndarray:
    rows = np.asarray(samples, np.float32).reshape(-1, samples.shape[-1])
    parts = np.empty((len(rows), rows.shape[1] + 2), np.float32)
    cv2.dft(rows, parts[:, 1:-1], cv2.DFT_ROWS)
    parts[:, 0], parts[:, 1], parts[:, -1] = parts[:, 1], 0, 0
    return parts.view(np.complex64).reshape(*samples.shape[:-1], -1)


def irfft(spectra: np.ndarray) -> Floats:
    """The inverse. It spoils ``spectra``."""
    parts = np.ascontiguousarray(spectra, np.complex64).view(np.float32).reshape(-1, 2 * spectra.shape[-1])
    parts[:, 1] = parts[:, 0]
    rows = cv2.idft(parts[:, 1:-1], flags=cv2.DFT_ROWS | cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
    return np.asarray(rows, np.float32).reshape(*spectra.shape[:-1], -1)
