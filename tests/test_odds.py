import pytest

from dyetrace.core.odds import odds


@pytest.mark.parametrize(
    ("bound", "words"),
    [
        (0.5, "1 in 2"),
        (3e-4, "1 in 3,300"),
        (1.01e-6, "1 in 990,000"),
        (1e-6, "1 in 1 million"),
        (1.5e-7, "1 in 6.6 million"),
        (2e-10, "1 in 5 billion"),
        (3.3e-14, "1 in 30 trillion"),
        (1.001e-15, "1 in 990 trillion"),
        (1e-15, "1 in 10¹⁵"),
        (1.01e-41, "1 in 10⁴⁰"),
    ],
)
def test_odds_are_never_rounded_against_the_accused(bound, words):
    assert odds(bound) == words
