"""The parts of the picture marks, each against its definition."""

import numpy as np
import pytest
from scipy import integrate, optimize

from dyetrace.image.blind import frhfm
from dyetrace.image.blind.beta_exponential import BetaExponential, Forecast
from dyetrace.image.blind.embedding import against_host
from dyetrace.image.blind.pilot import FREQUENCIES, SYMMETRIES, Pilot, summed
from dyetrace.image.blind.tile import TILE_PIXELS, symbol_positions
from dyetrace.image.blind.whitening import NEIGHBOURS, _score

ORDERS = np.array([(n, m) for n in range(7) for m in range(-3, 7)])
LAWS = [BetaExponential(3.0, 0.6, 2.0), BetaExponential(0.6, 2.0, 0.1), BetaExponential(2.0, 8.0, 0.3)]


def drawn(law, count):
    shares = np.random.default_rng(0).beta(law.alpha, law.beta, count)
    return -np.log1p(-shares) / law.rate


def test_the_fast_moments_equal_the_direct_sum():
    samples = 32
    sampled = frhfm.polar(np.random.default_rng(0).uniform(0, 255, (16, 16)), samples)
    radii, angles = np.arange(1, samples)[:, None] / samples, 2 * np.pi * np.arange(samples) / samples
    direct = []
    for n, m in ORDERS:
        wave = np.sin((n + 1) * np.pi * radii) if n % 2 else np.cos(n * np.pi * radii)
        radial = np.sqrt((2 if n else 1) / radii) * wave
        area = radii / samples * 2 * np.pi / samples
        direct.append(np.sum(sampled[1:] * radial * np.exp(-1j * m * angles) * area) / (2 * np.pi))
    assert frhfm.moments(sampled, ORDERS) == pytest.approx(np.array(direct), abs=1e-9)


def test_turning_a_block_leaves_the_magnitudes_of_its_moments():
    block = np.random.default_rng(0).uniform(0, 255, (16, 16))
    upright, turned = (frhfm.moments(frhfm.polar(each, 32), ORDERS) for each in (block, np.rot90(block)))
    assert np.abs(turned) == pytest.approx(np.abs(upright))
    assert turned != pytest.approx(upright)


@pytest.mark.parametrize("law", LAWS)
def test_the_density_sums_to_one(law):
    assert integrate.quad(lambda x: np.exp(law.log_density(x)), 0, np.inf)[0] == pytest.approx(1)


@pytest.mark.parametrize("law", LAWS)
def test_the_fit_is_as_likely_as_a_general_optimiser_finds(law):
    sample = drawn(law, 2000)
    best = optimize.minimize(
        lambda logs: -BetaExponential(*np.exp(logs)).log_density(sample).mean(),
        np.log([law.alpha, law.beta, law.rate]),
    )
    assert BetaExponential.fit(sample).log_density(sample).mean() == pytest.approx(-best.fun, abs=2e-3)


@pytest.mark.parametrize("law", LAWS)
def test_the_score_is_the_slope_of_the_log_likelihood(law):
    sample, step = drawn(law, 50), 1e-6
    stretched = law.log_density(sample / (1 + step)) - np.log1p(step)
    assert law.score(sample) == pytest.approx((stretched - law.log_density(sample)) / step, abs=1e-3)


def test_the_closed_forms_match_the_statistic_over_random_signs():
    law, strength = LAWS[0], 0.06
    host = drawn(law, 400)
    signs = np.random.default_rng(1).choice([-1, 1], (5000, len(host)))
    unmarked = signs @ (strength * law.score(host))
    marked = (strength * signs * law.score(host * (1 + strength * signs))).sum(axis=1)
    forecast = Forecast.of(*(strength * law.score(host * (1 + strength * w)) for w in (0, 1, -1)))
    assert forecast.unmarked_variance == pytest.approx(unmarked.var(), rel=0.06)
    assert forecast.marked_mean == pytest.approx(marked.mean(), rel=0.03)
    assert forecast.marked_variance == pytest.approx(marked.var(), rel=0.06)
    for false_alarms in (0.02, 0.1, 0.5):
        detected = np.mean(marked > np.quantile(unmarked, 1 - false_alarms))
        assert forecast.detection_rate(false_alarms) == pytest.approx(detected, abs=0.04)


@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_the_pilots_phases_tell_the_symmetry_and_the_shift(symmetry):
    pilot, shift = Pilot.of(b"key"), np.array([301, 77])
    places = np.indices((TILE_PIXELS, TILE_PIXELS))[::-1].reshape(2, -1).T
    across, down = ((places + shift) @ symmetry.T % TILE_PIXELS).T
    spectrum = np.fft.fft2(pilot.tile()[down, across].reshape(TILE_PIXELS, -1))
    across, down = (FREQUENCIES * TILE_PIXELS).astype(int).T
    lock = pilot.lock(spectrum[down, across])
    assert (lock.symmetry.tolist(), lock.shift.tolist()) == (symmetry.tolist(), shift.tolist())
    assert lock.agreement == pytest.approx(1, abs=1e-3)


def test_every_round_of_places_holds_each_symbol_once():
    rounds = symbol_positions(b"key", "label", 3 * 1024).reshape(3, -1)
    assert (np.sort(rounds) == np.arange(1024)).all()
    assert (rounds[0] != rounds[1]).any()


def test_cancelling_the_host_makes_a_weak_mark_clearer_at_the_same_energy():
    rng = np.random.default_rng(0)
    symbols, host = rng.choice([-1.0, 1.0], 1024), rng.normal(0, 1.5, 1024)
    sent = against_host(symbols, symbols + host)
    plain, informed = ((each + host) * symbols for each in (symbols, sent))
    assert np.mean(sent**2) == pytest.approx(1, abs=0.01)
    assert informed.mean() / informed.std() > 1.25 * plain.mean() / plain.std()
    assert against_host(symbols, symbols + host / 3) is symbols


def test_the_slid_rows_equal_the_sum_of_the_pilots_waves():
    phasors, places = Pilot.of(b"key").phasors, np.random.default_rng(0).integers(TILE_PIXELS, size=(200, 2))
    direct = (np.exp(2j * np.pi * places @ FREQUENCIES.T) @ phasors).real
    assert summed(phasors)[places[:, 1], places[:, 0]] == pytest.approx(direct, abs=1e-4)


def test_the_whitening_score_equals_its_sum_over_pairs_of_neighbours():
    luma, variances = np.random.default_rng(0).uniform(1, 30, (2, 5, 37)).astype(np.float32)
    expected = np.zeros(luma.shape)
    for here in np.ndindex(luma.shape):
        for there in map(tuple, np.subtract(here, NEIGHBOURS)):
            if min(there) >= 0 and there[1] < luma.shape[1]:
                difference = luma[here] - luma[there]
                term = difference / (difference**2 + variances[here])
                expected[here] += term
                expected[there] -= term
    assert _score(luma, variances) == pytest.approx(expected, abs=1e-5)
