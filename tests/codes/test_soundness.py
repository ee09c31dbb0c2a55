"""No decoder accuses innocents more often than the bound allows, whatever the coalition does."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulation import simulate
from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos import accuse, joint, strategies, wfinger
from dyetrace.codes.tardos.decoding import SAFETY_FACTOR, Decoder
from dyetrace.tracing.fuse import fuse

LOOSE_BOUND = 0.01
LEAKS = (
    {"colluders": 1, "snr_db": -3},
    {"colluders": 3, "attack": "minority", "erasures": 0.1},
    {"colluders": 4, "attack": "average", "snr_db": 5},
    {"colluders": 20},
    {"colluders": 4, "attack": "parity"},
    {"colluders": 2, "attack": "majority", "flips": 0.25},
)


def falsely_accusing(decoder, trials):
    """How many simulated leaks got an innocent accused, and how many a colluder."""
    rng = np.random.default_rng(7)
    wrong = right = 0
    for leak in itertools.islice(itertools.cycle(LEAKS), trials):
        case = simulate(rng, length=96, recipients=60, **leak)
        accused = case.decode(decoder, LOOSE_BOUND).accused
        wrong += bool(accused - case.guilty)
        right += bool(accused & case.guilty)
    return wrong, right


@pytest.mark.parametrize(
    ("decoder", "trials"),
    [(Decoder.SYMMETRIC, 6000), (Decoder.TARDOS, 3000), (Decoder.WFINGER, 2000), (Decoder.JOINT, 2000)],
)
def test_false_accusations_stay_within_a_loose_bound(decoder, trials, monkeypatch):
    # The proof does not need the chains to converge, so short ones test it as well and far sooner.
    monkeypatch.setattr(wfinger, "SAMPLED_STEPS", 1000)
    monkeypatch.setattr(joint, "MOST_CHAINS", 1)
    monkeypatch.setattr(joint, "RANKING_STEPS", 24)
    monkeypatch.setattr(joint, "TESTING_STEPS", 24)
    monkeypatch.setattr(strategies, "KEPT_LIKELIHOODS", 0)
    wrong, right = falsely_accusing(decoder, trials)
    assert wrong <= LOOSE_BOUND / SAFETY_FACTOR * trials
    assert right >= 0.05 * trials, "a test that never accuses would prove nothing"


def test_a_tested_codeword_has_no_part_in_its_own_weights(monkeypatch):
    case = simulate(np.random.default_rng(1), length=400, recipients=600, colluders=3)
    tested = min(case.guilty)
    monkeypatch.setattr(accuse, "SHORTLIST_SIZES", (50, 50))
    monkeypatch.setattr(joint.JointDecoder, "worth_testing", lambda self, suspicion, scores, nats: scores > 3)

    def weights_against(codeword):
        codewords, used = case.codewords.copy(), {}
        codewords[tested] = np.packbits(codeword)
        monkeypatch.setattr(accuse, "bound_for", lambda w, _, word, n: used.update({word.tobytes(): w}) or 1)
        replace(case, codewords=codewords).decode(Decoder.JOINT)
        return used[codeword.tobytes()]

    own, whole_leak = np.unpackbits(case.codewords[tested]) == 1, case.symbols.values > 0
    assert np.array_equal(weights_against(own), weights_against(whole_leak))


@pytest.mark.parametrize("decoder", Decoder)
def test_a_reader_that_is_wildly_overconfident_still_accuses_nobody(decoder):
    rng = np.random.default_rng(2)
    for scale in (1e-6, 1, 1e6):
        case = simulate(rng, length=512, recipients=200, colluders=1)
        noise = SoftSymbols(scale * rng.standard_cauchy(512), np.full(512, 1e-9))
        assert replace(case, symbols=noise).decode(decoder, 1e-3).accused == set()


NUMBERS = st.floats() | st.sampled_from([0.0, 1.0, -1.0, 1e-300, 1e-45, 1e-6, 9e5, 7e44, 1e300])


@pytest.mark.filterwarnings("error")
@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    decoder=st.sampled_from(Decoder),
    length=st.sampled_from([1, 2, 9, 64]),
    kinds=st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=4),
    ordinary=st.sampled_from([0, 0.5, 0.95]),
    seed=st.integers(0, 9),
)
def test_no_soft_symbols_crash_a_decoder_or_accuse_an_innocent(decoder, length, kinds, ordinary, seed):
    rng = np.random.default_rng(seed)
    case = simulate(rng, length=length, recipients=20, colluders=1, snr_db=10)
    values, variances = np.array(kinds)[rng.integers(len(kinds), size=length)].T
    kept = rng.random(length) < ordinary
    symbols = SoftSymbols(
        np.where(kept, case.symbols.values, values), np.where(kept, case.symbols.variances, variances)
    )
    for each in (symbols, fuse([symbols, case.symbols, symbols])):
        decoding = replace(case, symbols=each).decode(decoder)
        assert decoding.accused <= case.guilty
        assert np.isfinite([lead.score for lead in decoding.leads]).all()
