import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from dyetrace.codes.tardos.significance import tail

positions = st.tuples(st.integers(-4, 4), st.floats(0.01, 0.99), st.booleans())


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(positions, min_size=1, max_size=9))
def test_the_tail_is_that_of_all_codewords_enumerated(code):
    weights, biases, codeword = map(np.array, zip(*code, strict=True))
    words = np.array(list(itertools.product([False, True], repeat=len(code))))
    chances = np.where(words, biases, 1 - biases).prod(axis=1)
    margins = words @ weights - codeword @ weights
    # Rounding the weights may break a tie either way, and nothing else.
    assert (
        chances[margins > 0].sum()
        < tail(weights * 1.0, biases, codeword)
        <= chances[margins >= 0].sum() + 1e-6
    )


@pytest.mark.parametrize("ones", [0, 600, 700, 1100])
def test_with_equal_weights_the_tail_is_binomial_far_out(ones):
    found = tail(np.ones(2000), np.full(2000, 0.3), np.arange(2000) < ones)
    assert found == pytest.approx(stats.binom.sf(ones - 1, 2000, 0.3), rel=1e-6, abs=0)


def test_a_tail_too_small_for_a_float_is_still_an_upper_bound():
    assert 0 < tail(np.ones(4000), np.full(4000, 0.5), np.ones(4000, bool)) < 1e-270


@pytest.mark.parametrize("weight", [0, np.nan, np.inf])
def test_broken_weights_accuse_nobody(weight):
    assert tail(np.full(100, weight, float), np.full(100, 0.5), np.ones(100, bool)) == 1
