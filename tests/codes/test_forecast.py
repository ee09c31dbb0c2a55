import numpy as np
import pytest
from scipy import stats

from benchmarks.simulation import simulate
from dyetrace.codes.tardos.code import biases_at
from dyetrace.codes.tardos.decoding import Decoder
from dyetrace.codes.tardos.forecast import Channel, information


def test_a_clean_symbol_tells_all_of_its_entropy_and_a_faint_one_half_its_power():
    biases = biases_at(np.linspace(0, 1, 10_001))
    assert information(1000, 1) == pytest.approx(stats.bernoulli.entropy(biases).mean(), rel=0.01)
    assert information(1e-3, 1) == pytest.approx(np.mean(4 * biases * (1 - biases)) * 1e-3 / 2, rel=0.01)
    assert information(0, 3) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("colluders", "snr_db", "trials"), [(1, 20, 40), (1, 0, 40), (2, 10, 12)])
def test_the_forecast_length_suffices_and_a_third_of_it_does_not(colluders, snr_db, trials):
    rng, snr = np.random.default_rng(0), 10 ** (snr_db / 10)
    needed = next(m for m in range(10, 1000) if Channel(m, snr, False).largest_coalition(300) >= colluders)

    def rate(length):
        leak = {"length": length, "recipients": 300, "colluders": colluders, "snr_db": snr_db}
        return np.mean([bool(simulate(rng, **leak).decode(Decoder.JOINT).accused) for _ in range(trials)])

    assert rate(needed) >= 0.9
    assert rate(needed // 3) <= 0.3


def test_more_recipients_take_more_of_a_copy_and_allow_fewer_colluders():
    channel = Channel(4096, 2, True)
    assert channel.least_share(10) < channel.least_share(10**6) < 1
    assert channel.largest_coalition(100) > channel.largest_coalition(10**7) > 1


def test_a_code_too_short_for_anyone_says_so():
    assert (Channel(20, 100, False).largest_coalition(50), Channel(20, 100, False).least_share(50)) == (
        0,
        None,
    )
