"""What the decoders find."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulation import ATTACKS, simulate
from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.decoding import Decoder, Verdict
from dyetrace.codes.tardos.likelihood import log_likelihood, log_naming_gains, naming_ratios
from dyetrace.codes.tardos.strategies import hypotheses


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.mark.parametrize("decoder", Decoder)
def test_a_lone_leaker_is_accused_through_noise_as_strong_as_the_mark(rng, decoder):
    case = simulate(rng, length=1024, recipients=1000, colluders=1, snr_db=0, erasures=0.3)
    decoding = case.decode(decoder)
    assert (decoding.verdict, decoding.accused) == (Verdict.ATTRIBUTED, case.guilty)
    assert decoding.leads[0].place in case.guilty


@pytest.mark.parametrize("attack", ATTACKS)
def test_the_joint_decoder_names_a_whole_coalition_whatever_its_attack(rng, attack):
    case = simulate(rng, length=2048, recipients=1000, colluders=5, attack=attack, snr_db=10)
    assert case.decode(Decoder.JOINT).accused == case.guilty


def test_joint_decoding_accuses_where_single_scores_cannot(rng):
    cases = [simulate(rng, length=250, recipients=200, colluders=4, attack="minority") for _ in range(10)]
    caught = {decoder: sum(bool(case.decode(decoder).accused) for case in cases) for decoder in Decoder}
    assert caught[Decoder.JOINT] >= 8 > 3 >= caught[Decoder.SYMMETRIC]


def test_the_sampler_ranks_better_than_tardos_score(rng):
    cases = [simulate(rng, length=150, recipients=200, colluders=5, attack="random") for _ in range(40)]

    def guilty_on_top(decoder):
        return sum(case.decode(decoder).leads[0].place in case.guilty for case in cases)

    assert guilty_on_top(Decoder.WFINGER) >= guilty_on_top(Decoder.TARDOS) + 8


@pytest.mark.parametrize("decoder", Decoder)
@pytest.mark.parametrize("recipients", [1, 2, 3])
def test_a_ledger_in_which_everyone_colludes_is_decoded(rng, decoder, recipients):
    case = simulate(rng, length=1500, recipients=recipients, colluders=recipients)
    assert case.decode(decoder).accused == case.guilty


def test_naming_a_ghost_changes_the_likelihood_by_its_gain(rng):
    case = simulate(rng, length=200, recipients=5, colluders=3, snr_db=6)
    model, words = hypotheses(case.symbols, case.biases), np.unpackbits(case.codewords, axis=1)
    for hypothesis in np.flatnonzero(model.sizes == 4)[:5]:
        before = log_likelihood(model, hypothesis, 1, words[0])
        after = [log_likelihood(model, hypothesis, 2, words[0] + word) for word in words]
        gains = log_naming_gains(naming_ratios(model, hypothesis, 1, words[0]), words)
        assert before + gains == pytest.approx(after, abs=1e-2)


@pytest.mark.parametrize(
    ("gain", "variance", "verdict"),
    [(0, 0.5, Verdict.UNMARKED), (0, 200, Verdict.INCONCLUSIVE), (0.12, 0.5, Verdict.INCONCLUSIVE)],
)
def test_unmarked_is_said_only_where_a_mark_would_surely_show_and_does_not(rng, gain, variance, verdict):
    case = simulate(rng, length=4096, recipients=100, colluders=8, attack="average")
    values = gain * case.symbols.values + rng.normal(0, np.sqrt(variance), 4096)
    decoding = replace(case, symbols=SoftSymbols(values, np.full(4096, variance))).decode(Decoder.JOINT)
    assert (decoding.verdict, decoding.accused) == (verdict, set())


def test_a_coalition_that_hides_the_lean_of_the_biases_is_not_unmarked(rng):
    case = simulate(rng, length=4096, recipients=100, colluders=7, attack="minority", snr_db=0)
    assert case.decode(Decoder.JOINT).accused == case.guilty


@pytest.mark.parametrize(
    ("value", "variance"), [(np.nan, 1), (np.inf, 1), (1, 0), (1, -1), (1, np.nan), (0, 1e-9)]
)
def test_one_broken_symbol_does_not_hide_a_copy(rng, value, variance):
    case = simulate(rng, length=2048, recipients=100, colluders=1, snr_db=5)
    case.symbols.values[7], case.symbols.variances[7] = value, variance
    assert case.decode(Decoder.JOINT).accused == case.guilty
