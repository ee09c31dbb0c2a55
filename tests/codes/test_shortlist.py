import numpy as np
import pytest

from dyetrace.codes.tardos.code import draw_biases, draw_codewords
from dyetrace.codes.tardos.shortlist import shortlist


@pytest.mark.parametrize("batches", [1, 7, 300])
def test_the_shortlist_is_the_top_of_the_plain_ranking(batches):
    rng = np.random.default_rng(0)
    biases = draw_biases(301, rng.bytes)
    packed, weights = draw_codewords(biases, 900, rng.bytes), rng.choice([-127.0, -3, 0, 1, 64], 301)
    words = np.unpackbits(packed, axis=1, count=301)
    ranking = np.argsort(-(words @ weights), kind="stable")[:40]

    best = shortlist(np.array_split(packed, batches), weights, biases, 40)

    assert (best.places.tolist(), best.recipients) == (ranking.tolist(), 900)
    assert np.array_equal(best.codewords, words[ranking])
    spread = np.sqrt(np.sum(weights**2 * biases * (1 - biases)))
    assert best.scores == pytest.approx((words[ranking] - biases) @ weights / spread)
