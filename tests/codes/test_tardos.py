import numpy as np
import pytest
from scipy import stats

from dyetrace.codes.tardos.code import (
    CUTOFF,
    draw_biases,
    draw_codewords,
    pack_biases,
    suitable_length,
    unpack_biases,
)


def test_biases_follow_the_arcsine_law_within_the_cutoff():
    biases = draw_biases(20_000, np.random.default_rng(0).bytes)
    low, high = stats.arcsine.cdf([CUTOFF, 1 - CUTOFF])
    assert stats.kstest(biases, lambda p: (stats.arcsine.cdf(p) - low) / (high - low)).pvalue > 0.01
    assert 0.999 * CUTOFF < biases.min() < biases.max() < 1 - 0.999 * CUTOFF


def test_biases_are_stored_exactly():
    biases = draw_biases(1000, np.random.default_rng(0).bytes)
    assert np.array_equal(unpack_biases(pack_biases(biases)), biases)


def test_a_symbol_is_one_for_exactly_its_bias_of_all_possible_draws():
    biases = draw_biases(13, np.random.default_rng(0).bytes)
    every_draw = np.arange(2**16, dtype="<u2").repeat(len(biases)).tobytes()
    codewords = draw_codewords(biases, 2**16, lambda size: every_draw)
    assert np.array_equal(np.unpackbits(codewords, axis=1, count=13).mean(axis=0), biases)


def test_the_systems_draws_do_not_repeat():
    biases = np.full(256, 0.5)
    codewords = np.concatenate([draw_codewords(biases, 50), draw_codewords(biases, 50)])
    assert len(np.unique(codewords, axis=0)) == 100


@pytest.mark.parametrize(("cells", "length"), [(0, 1024), (12_287, 1024), (12_288, 2048), (10**9, 8192)])
def test_the_code_grows_with_the_carrier_between_limits(cells, length):
    assert suitable_length(cells) == length
