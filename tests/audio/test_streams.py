"""The tools that move samples in batches, between rates, and into bytes."""

import io

import numpy as np
import pytest
import soundfile

from dyetrace.audio.common import halving
from dyetrace.audio.common.batches import BlockBuffer
from dyetrace.formats.audio import pcm


def test_a_block_buffer_gives_any_span_with_zeros_beyond_its_ends():
    samples = np.arange(1, 201, dtype=np.float32).reshape(2, 100)
    buffer, padded = BlockBuffer(np.split(samples, [3, 40, 41], axis=1)), np.pad(samples, ((0, 0), (10, 30)))
    for start, stop in [(-10, 5), (2, 60), (59, 61), (90, 120), (110, 130)]:
        np.testing.assert_array_equal(buffer.span(start, stop), padded[:, start + 10 : stop + 10])
    assert buffer.reached == 100


@pytest.mark.parametrize("rate", [44_100, 48_000, 192_000])
@pytest.mark.parametrize("hz", [300, 7_500])
def test_a_tone_comes_back_from_the_lower_rate_with_no_mirror_image(rate, hz):
    factor = halving.factor_for(rate)
    tone = np.sin(2 * np.pi * hz * np.arange(1024 * factor) / rate, dtype=np.float64).astype(np.float32)[None]
    back = halving.raised(halving.lowered(tone, factor), factor)
    inner = slice(2 * halving.MARGIN * factor, -2 * halving.MARGIN * factor)
    assert np.abs(back - tone)[:, inner].max() < 10 ** (-95 / 20)


@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize(
    ("kind", "subtype", "bits"),
    [
        ("u8", "PCM_U8", 8),
        ("s8", "PCM_S8", 8),
        ("s16", "PCM_16", 12),
        ("s24", "PCM_24", 24),
        ("s24", "PCM_24", 16),
        ("s32", "PCM_32", 20),
        ("f32", "FLOAT", 32),
        ("f64", "DOUBLE", 64),
    ],
)
def test_samples_are_stored_as_libsndfile_reads_them(kind, subtype, bits, order):
    samples = np.random.default_rng(0).integers(-128, 128, (3, 50)).astype(np.float32) / 128
    raw = io.BytesIO(pcm.stored(samples, f"pcm_{kind}{order}", bits))
    endian = {"le": "LITTLE", "be": "BIG"}[order]
    read, _ = soundfile.read(raw, samplerate=8000, channels=3, format="RAW", subtype=subtype, endian=endian)
    np.testing.assert_array_equal(read.T, samples)
