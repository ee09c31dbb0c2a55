"""Samples as the integers, or floats, of a lossless file."""

import numpy as np

from dyetrace import keyed
from dyetrace.arrays import Floats

# For each of FFmpeg's names, less its byte order: libsndfile's name, and the bits that samples round to.
SAMPLE_TYPES = {
    "pcm_u8": ("PCM_U8", 8),
    "pcm_s8": ("PCM_S8", 8),
    "pcm_s16": ("PCM_16", 16),
    "pcm_s24": ("PCM_24", 24),
    "pcm_s32": ("PCM_32", 32),
    "pcm_f32": ("FLOAT", None),
    "pcm_f64": ("DOUBLE", None),
    "pcm_mulaw": ("ULAW", 16),
    "pcm_alaw": ("ALAW", 16),
}


def sample_type(codec: str) -> str:
    return codec.removesuffix("le").removesuffix("be")


def quantised(block: Floats, bits: int | None) -> np.ndarray:
    """Interleaved samples, rounded to ``bits`` at the top of a 16- or 32-bit word. None keeps floats."""
    if bits is None:
        return np.ascontiguousarray(block.T, np.float32)
    word = 16 if bits <= 16 else 32
    full_scale = 2.0 ** (bits - 1)
    steps = block * (np.float64 if bits > 24 else np.float32)(full_scale)
    if bits == 8:
        # Plain rounding would undo any change of less than half a step. Whole steps stay as they are.
        steps += (
            np.frombuffer(keyed.stream(b"", "dither", steps.size), np.uint8).reshape(steps.shape) - 127.5
        ) / 260
    np.rint(steps, out=steps).clip(-full_scale, full_scale - 1, out=steps)
    return np.stack(list(steps.astype(f"int{word}") << word - bits), axis=1)
