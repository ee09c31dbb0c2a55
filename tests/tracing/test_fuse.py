"""Readings of one asset are fused, and evidence is pooled across assets."""

import numpy as np
import pytest
from scipy.stats import binom

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.code import draw_biases, draw_codewords, unpack_codeword
from dyetrace.codes.tardos.decoding import SAFETY_FACTOR
from dyetrace.codes.tardos.pooling import ScoredCode, pool
from dyetrace.codes.tardos.scores import symmetric_weights
from dyetrace.tracing.fuse import fuse

LENGTH = 4096


def reading(signs, noise, variance=9.0):
    return SoftSymbols(signs + noise * variance**0.5, np.full(len(signs), variance))


@pytest.mark.parametrize("shared", [0, 0.5, 1])
def test_the_fused_variance_is_that_of_the_fused_noise(shared):
    rng = np.random.default_rng(0)
    signs, common = rng.choice([-1.0, 1.0], LENGTH), rng.standard_normal(LENGTH)
    noises = shared**0.5 * common + (1 - shared) ** 0.5 * rng.standard_normal((4, LENGTH))
    one = fuse([reading(signs, noise) for noise in noises])
    assert one.variances.mean() == pytest.approx(np.var(one.values - signs), rel=0.1)
    assert one.variances.mean() == pytest.approx(9 * (shared + (1 - shared) / 4), rel=0.15)


def test_readings_of_different_parts_fill_each_others_gaps():
    bits, places = np.arange(9) % 2 == 1, np.arange(9)
    one = fuse(
        [SoftSymbols.from_bits(bits, places < 4), SoftSymbols.from_bits(bits, (places > 2) & (places < 8))]
    )
    assert one.values.tolist() == [-1, 1, -1, 1, -1, 1, -1, 1, 0]
    assert one.read.tolist() == [True] * 8 + [False]


def test_a_reading_that_comes_many_times_weighs_as_much_as_one_that_comes_once():
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], LENGTH)
    often, once = (reading(signs, noise) for noise in rng.standard_normal((2, LENGTH)))
    assert fuse([often] * 20 + [once]).values == pytest.approx(fuse([once, often]).values, abs=1e-6)


def test_hundreds_of_independent_readings_each_add_their_precision():
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], LENGTH)
    one = fuse([reading(signs, noise, 400) for noise in rng.standard_normal((200, LENGTH))])
    assert (one.variances.mean(), np.var(one.values - signs)) == pytest.approx((2, 2), rel=0.1)


def pooled(rng, assets, length, bound):
    """Recipient 0 of 30 leaks a faint copy of each asset."""
    parts = []
    for _ in range(assets):
        biases = draw_biases(length, rng.bytes)
        packed = draw_codewords(biases, 30, rng.bytes)
        words = {str(number): unpack_codeword(row.tobytes(), length) for number, row in enumerate(packed)}
        weights = symmetric_weights(reading(2.0 * words["0"] - 1, rng.standard_normal(length), 4.0), biases)
        parts.append(ScoredCode(weights, biases, list(words), [packed], words.get))
    return {each.holder for each in pool(parts, bound=bound, tests=1)}


def test_pooling_names_the_leaker_and_keeps_to_its_bound():
    rng = np.random.default_rng(0)
    assert [pooled(rng, assets, 100, 1e-6) for assets in (1, 12)] == [set(), {"0"}]
    wrong = sum(bool(pooled(rng, 3, 24, 0.1) - {"0"}) for _ in range(1000))
    assert wrong <= binom.ppf(0.99, 1000, 0.1 / SAFETY_FACTOR)  # an exact test uses all of its share
