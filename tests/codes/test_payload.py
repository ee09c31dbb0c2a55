import numpy as np
import pytest

from dyetrace.codes.payload.detection import (
    LIST_SIZE,
    MOST_GUESSES,
    SHORT_LIST_SIZE,
    SYMBOLS,
    Detection,
    symbols,
)

KEY = b"k" * 32
SHORT, LONG = bytes(range(8)), bytes(range(100, 116))


def heard(carried, clarity, seed):
    return carried * clarity / SYMBOLS**0.5 + np.random.default_rng(seed).standard_normal(SYMBOLS)


def read(correlations, key=KEY, scheme="spread"):
    detection = Detection(key)
    detection.attempt(scheme, correlations, {})
    return {found for _, found in detection.finds}


@pytest.mark.parametrize(("sent", "clarity"), [(SHORT, 14.5), (LONG, 19), (bytes(8), 14.5)])
def test_a_payload_reads_through_noise_without_its_length(sent, clarity):
    results = [read(heard(symbols(KEY, "spread", sent), clarity, seed)) for seed in range(20)]
    assert results.count({sent}) >= 17
    assert set.union(*results) == {sent}


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_a_payload_reads_at_any_scale_with_most_symbols_erased(scale):
    correlations = heard(symbols(KEY, "spread", SHORT), 100, 0) * scale
    correlations[220:] = 0
    assert read(correlations.astype(np.float32)) == {SHORT}


def test_another_key_or_scheme_reads_nothing():
    carried = symbols(KEY, "spread", SHORT)
    assert read(carried, key=b"j" * 32) == read(carried, scheme="wavelet") == set()


@pytest.mark.parametrize("value", [0, 1, np.nan, np.inf])
def test_a_flat_signal_is_no_payload(value):
    assert read(np.full(SYMBOLS, value, float)) == set()


def test_both_payloads_of_a_file_that_was_marked_twice_are_read():
    both = symbols(KEY, "spread", SHORT) + symbols(KEY, "spread", LONG)
    assert read(heard(both, 60, 0)) == {SHORT, LONG}


def test_the_bound_counts_every_entry_of_every_list():
    detection = Detection(KEY)
    for seed in range(3):
        assert detection.attempt("spread", heard(np.zeros(SYMBOLS), 0, seed), {}) is None
    assert detection.false_positive_bound == 3 * 2 * LIST_SIZE / 2**40


def test_a_long_detection_spends_fewer_guesses_on_each_hypothesis_and_still_reads():
    detection = Detection(KEY, guesses=MOST_GUESSES // 2)
    assert detection.attempt("spread", heard(np.zeros(SYMBOLS), 0, 0), {}) is None
    assert detection.guesses == MOST_GUESSES // 2 + 2 * SHORT_LIST_SIZE
    assert detection.attempt("spread", heard(symbols(KEY, "spread", SHORT), 18, 0), {}) is not None


def test_a_detection_stops_guessing_before_its_bound_passes_one_in_a_million():
    detection = Detection(KEY, guesses=MOST_GUESSES)
    assert detection.attempt("spread", symbols(KEY, "spread", SHORT), {}) is None
    assert detection.false_positive_bound < 1e-6
