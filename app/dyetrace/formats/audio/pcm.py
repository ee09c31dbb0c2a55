"""Converting between float samples and the PCM words of a lossless file."""

import io

import numpy as np
import soundfile

from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers
from dyetrace.core.kernels import compiled

# For each of FFmpeg's names, less its byte order: the bytes of a sample, and the bits that it rounds to.
SAMPLE_TYPES = {
    "pcm_u8": (1, 8),
    "pcm_s8": (1, 8),
    "pcm_s16": (2, 16),
    "pcm_s24": (3, 24),
    "pcm_s32": (4, 32),
    "pcm_f32": (4, None),
    "pcm_f64": (8, None),
    "pcm_mulaw": (1, 16),
    "pcm_alaw": (1, 16),
}
COMPANDED = {"pcm_mulaw": "ULAW", "pcm_alaw": "ALAW"}  # with libsndfile's names
WORDS = {"s16": np.int16, "s32": np.int32}  # interleaved; FFmpeg is slow to make them planar


def sample_type(codec: str) -> str:
    return codec.removesuffix("le").removesuffix("be")


def sample_bytes(codec: str) -> int:
    return SAMPLE_TYPES[sample_type(codec)][0]


def floats(words: Integers) -> Floats:
    """The inverse of `quantised`."""
    block = np.empty(words.shape[::-1], np.float32)
    _unpack(words.reshape(-1), block)
    return block


def quantised(block: Floats, bits: int | None) -> np.ndarray:
    """Interleaved samples, rounded to ``bits`` at the top of a 16- or 32-bit word. None keeps floats."""
    if bits is None:
        return np.ascontiguousarray(block.T, np.float32)
    if bits == 8:
        # Dither keeps a mark of under half a step, on average. It leaves unchanged samples as they are.
        draws = np.frombuffer(keyed.stream(b"", "dither", block.size), np.uint8).reshape(block.shape)
        block = block + (draws - 127.5) / (260 * 128)
    words = np.empty(block.shape[::-1], np.int16 if bits <= 16 else np.int32)
    _round(np.ascontiguousarray(block, np.float32), words.reshape(-1), bits)
    return words


def stored(block: Floats, codec: str, valid_bits: int) -> memoryview:
    """The bytes of these samples in a WAV or AIFF file, whose header may say that only some bits count."""
    kind, order = sample_type(codec), "<" if codec.endswith("le") else ">"
    width, bits = SAMPLE_TYPES[kind]
    if kind in COMPANDED:
        soundfile.write(raw := io.BytesIO(), quantised(block, bits), 8000, COMPANDED[kind], format="RAW")
        return raw.getbuffer()
    words = quantised(block, max(valid_bits, 8) if bits and 0 < valid_bits < bits else bits)
    if bits and words.itemsize < width:
        words = words.astype(np.int32) << 16
    if kind == "pcm_u8":
        words ^= -(2**15)
    words = words.astype(f"{order}{words.dtype.kind}{max(width, words.itemsize)}", copy=False)
    lower = words.itemsize - width if order == "<" else 0
    uppers = np.ndarray(words.size, f"V{width}", words, lower, (words.itemsize,))
    return np.ascontiguousarray(uppers).view(np.uint8).data


@compiled()
def _unpack(words: Integers, block: Floats) -> None:
    step = np.float32(2.0 ** (1 - 8 * words.itemsize))
    if len(block) == 2:  # a stride that the compiler knows is five times as fast
        left, right = block[0], block[1]
        for index in range(len(left)):
            left[index], right[index] = (
                np.float32(words[2 * index]) * step,
                np.float32(words[2 * index + 1]) * step,
            )
    else:
        for channel in range(len(block)):
            for index in range(block.shape[1]):
                block[channel, index] = np.float32(words[len(block) * index + channel]) * step


@compiled()
def _round(block: Floats, words: Integers, bits: int) -> None:
    full_scale, unit = np.float32(2.0 ** (bits - 1)), np.float32(2.0 ** (8 * words.itemsize - bits))
    highest = np.float32(full_scale - 2.0 ** max(0, bits - 25))  # a float32 has 24 bits

    def rounded(sample: float) -> np.int32:
        return np.int32(min(max(np.rint(sample * full_scale), -full_scale), highest) * unit)

    if len(block) == 2:
        left, right = block[0], block[1]
        for index in range(len(left)):
            words[2 * index], words[2 * index + 1] = rounded(left[index]), rounded(right[index])
    else:
        for channel in range(len(block)):
            for index in range(block.shape[1]):
                words[len(block) * index + channel] = rounded(block[channel, index])
