"""The paper's adaptive step: which frames carry the mark, and how strongly.

Each frame's DWT gives its features, the features are clustered, and the top membership decides.
"""

import numpy as np
import pywt

from dyetrace.audio.blind.wavelet import kfcm
from dyetrace.core.arrays import Floats

FRAME = 2048  # 128 ms at 16 kHz
WAVELET = "db4"
LEVELS = 5  # six subbands, the lowest of them below 250 Hz
SILENT_POWER = 1e-14
FEATURE_RANGE_DB = 80.0  # an empty subband must not outweigh the others
CLASSES = 3
PAUSE_DB = 12.0  # a class this far below the median frame holds pauses, where any noise would cover the mark
VAGUEST_SHARE = 0.05  # this share of the frames is left out, for fitting no class well
LEAST_STRENGTH = 0.7  # for a frame that belongs equally to all classes


def features(frames: Floats) -> Floats:
    """Each frame's energy, then each of its subbands' peaks, in dB: (frames, LEVELS + 2)."""
    subbands = pywt.wavedec(frames, WAVELET, "periodization", LEVELS)
    energies = sum(np.sum(subband**2, axis=1) for subband in subbands)
    powers = np.stack([energies, *(np.abs(subband).max(axis=1) ** 2 for subband in subbands)], axis=1)
    decibels: Floats = 10 * np.log10(powers + powers[:, :1] * 10 ** (-FEATURE_RANGE_DB / 10))
    return decibels


def strengths(samples: Floats) -> Floats:
    """For each frame of mono ``samples``, 0 if it is left out, and otherwise `LEAST_STRENGTH` to 1."""
    frames = samples.reshape(-1, FRAME)
    sounding = frames.var(axis=1) > SILENT_POWER
    result = np.zeros(len(frames), np.float32)
    if sounding.any():
        points = features(frames[sounding])
        degrees = kfcm.cluster(points, CLASSES)
        top = degrees.max(axis=0)
        class_energies = degrees**kfcm.FUZZINESS @ points[:, 0] / np.sum(degrees**kfcm.FUZZINESS, axis=1)
        is_pause = class_energies < np.median(points[:, 0]) - PAUSE_DB
        chosen = ~is_pause[degrees.argmax(axis=0)] & (top >= np.quantile(top, VAGUEST_SHARE))
        result[sounding] = chosen * np.interp(top, (1 / CLASSES, 1), (LEAST_STRENGTH, 1))
    return result
