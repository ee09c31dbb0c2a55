"""The tools that move samples in batches, and between rates."""

import numpy as np
import pytest

from dyetrace.audio import halving
from dyetrace.audio.batches import Tape


def test_a_tape_gives_any_span_with_zeros_beyond_its_ends():
    samples = np.arange(1, 201, dtype=np.float32).reshape(2, 100)
    tape, padded = Tape(np.split(samples, [3, 40, 41], axis=1)), np.pad(samples, ((0, 0), (10, 30)))
    for start, stop in [(-10, 5), (2, 60), (59, 61), (90, 120), (110, 130)]:
        np.testing.assert_array_equal(tape.span(start, stop), padded[:, start + 10 : stop + 10])
    assert tape.reached == 100


@pytest.mark.parametrize("rate", [44_100, 48_000, 192_000])
@pytest.mark.parametrize("hz", [300, 7_500])
def test_a_tone_comes_back_from_the_lower_rate_with_no_mirror_image(rate, hz):
    factor = halving.factor_for(rate)
    tone = np.sin(2 * np.pi * hz * np.arange(1024 * factor) / rate, dtype=np.float64).astype(np.float32)[None]
    back = halving.raised(halving.lowered(tone, factor), factor)
    inner = slice(2 * halving.MARGIN * factor, -2 * halving.MARGIN * factor)
    assert np.abs(back - tone)[:, inner].max() < 10 ** (-95 / 20)
