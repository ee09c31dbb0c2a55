"""The joint decoder's hypotheses: a coalition's size, and how it merged its symbols.

Under each, a position has a likelihood L[sigma] for what was read there if sigma members hold 1.
A *vote* emits 1 with a chance theta(sigma), and 0 otherwise. A *blend* emits a level in between, as
averaging does. Gains and noise are fitted to the leak and the biases alone: no codeword is seen here.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from dyetrace.codes.soft import SoftSymbols
from dyetrace.core.arrays import Floats, Integers

SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16)  # a size in between is met by the next, with a ghost to spare
FLIP_CHANCES = {0.001: 0.85, 0.03: 0.1, 0.08: 0.05}  # with their prior weights; noise is modelled apart
OUTLIER_CHANCE = 0.002  # so that no one position can rule a coalition out
OUTLIER_DEVIATIONS = 5.0
KEPT_LIKELIHOODS = 16_384  # for each size; a long code tells strategies apart, so it needs few kept
FEWEST_KEPT = 3
HOPELESS_NATS = 12.0  # a strategy that fits this much worse than the best has no chance worth sampling

Shape = Callable[[Floats], Floats]
"""From the mean of the members' signs to the mean sign emitted, at positions where the members differ."""

VOTES: tuple[Shape, ...] = (
    lambda mean: mean,  # interleaving
    lambda mean: 0 * mean,  # coin flip
    lambda mean: np.sign(mean),  # majority
    lambda mean: -np.sign(mean),  # minority
    lambda mean: 0 * mean + 1,
    lambda mean: 0 * mean - 1,
)
BLENDS: tuple[Shape, ...] = (
    lambda mean: np.sign(mean) * np.sqrt(np.abs(mean)),  # a median of samples
    lambda mean: mean,  # averaging
    lambda mean: 0.6 * mean,  # part of the way to the midrange
    lambda mean: 0.3 * mean,
    lambda mean: 0 * mean,  # the midrange
    lambda mean: -0.4 * mean,  # leaning away from the majority
    lambda mean: -mean,
)


class Hypotheses(NamedTuple):
    """``likelihoods[h, i, sigma]`` for hypothesis h at position i, on a scale that all h share.

    ``ghosts[n, i, t]`` is the chance that t of n members who are not yet named hold 1 at position i.
    """

    sizes: Integers
    log_priors: Floats
    likelihoods: Floats
    ghosts: Floats


def hypotheses(symbols: SoftSymbols, biases: Floats) -> Hypotheses:
    """For each size, the strategies that best explain the leak while nobody is named."""
    ghosts = _binomials(biases)
    priors = np.log([weight for weight in FLIP_CHANCES.values() for _ in VOTES] + [1] * len(BLENDS))
    kept = np.clip(KEPT_LIKELIHOODS // len(biases), FEWEST_KEPT, len(priors))
    broad = symbols.variances + np.average(symbols.values**2, weights=1 / symbols.variances)
    limit = OUTLIER_DEVIATIONS * np.sqrt(broad)
    symbols = SoftSymbols(symbols.values.clip(-limit, limit), symbols.variances)
    background, outlier = _density(symbols.values, np.zeros(1), broad), np.float32(OUTLIER_CHANCE)
    likelihoods = np.zeros((kept * len(SIZES), len(biases), max(SIZES) + 1), np.float32)
    outright = _density(symbols.values, symbols.gain() * np.array([[-1], [1]]), symbols.variances)
    sizes: list[int] = []
    log_priors: list[float] = []
    for size in SIZES:
        chances = np.ascontiguousarray(ghosts[size, :, : size + 1].T)
        votes, blends = _votes(size), _blends(symbols, size, chances)
        # A vote is linear in the two outright densities, so it is fitted before any table is made for it.
        means = [
            np.einsum("hbi,bi->hi", votes.transpose(0, 2, 1) @ chances, outright),
            np.einsum("hsi,si->hi", blends, chances),
        ]
        fits = np.log(np.concatenate(means) / background + outlier).sum(axis=1, dtype=np.float64)
        # Small coalitions cannot tell some strategies apart, and repeats would only crowd out others.
        best = np.unique(-fits, return_index=True)[1][:kept]
        best = best[: max(FEWEST_KEPT, np.count_nonzero(fits[best] > fits.max() - HOPELESS_NATS))]
        for row, strategy in enumerate(best, len(sizes)):
            densities = votes[strategy] @ outright if strategy < len(votes) else blends[strategy - len(votes)]
            likelihoods[row, :, : size + 1] = (densities / background + outlier).T
        sizes += [size] * len(best)
        log_priors += priors[best].tolist()
    return Hypotheses(np.array(sizes), np.array(log_priors), likelihoods[: len(sizes)], ghosts)


def _votes(size: int) -> Floats:
    """The chances of emitting 0 and 1, shaped (strategy, sigma, 2)."""
    signs = np.concatenate([_emitted(VOTES, size) * (1 - 2 * flip) for flip in FLIP_CHANCES])
    chances: Floats = np.stack([1 - signs, 1 + signs], axis=2) / 2
    return chances


def _blends(symbols: SoftSymbols, size: int, chances: Floats) -> Floats:
    """Densities shaped (strategy, sigma, position).

    The gain comes from how the values follow the biases, and added noise from what is then left.
    """
    precisions, levels = 1 / symbols.variances, _emitted(BLENDS, size)
    means = levels @ chances
    spreads = levels**2 @ chances - means**2
    gains = (np.abs(means @ (precisions * symbols.values)) / (means**2 @ precisions + 1e-30))[:, None]
    unexplained = (symbols.values - gains * means) ** 2 - gains**2 * spreads - symbols.variances
    added = (unexplained @ precisions / precisions.sum()).clip(min=0)
    return _density(symbols.values, (gains * levels)[..., None], symbols.variances + added[:, None, None])


@cache
def _emitted(shapes: tuple[Shape, ...], size: int) -> Floats:
    """For each shape and sigma, the mean sign emitted. Members who all agree can only emit that symbol."""
    signs = np.array([shape((2 * np.arange(size + 1) - size) / size) for shape in shapes], np.float32)
    signs[:, 0], signs[:, -1] = -1, 1
    return signs


def _density(values: Floats, means: Floats, variances: Floats) -> Floats:
    """Gaussian densities, up to a constant factor."""
    variances = variances.astype(np.float32)
    densities: Floats = values.astype(np.float32) - means.astype(np.float32)
    densities *= densities
    densities *= -0.5 / variances
    np.exp(np.maximum(densities, -40, out=densities), out=densities)
    densities *= variances**-0.5
    return densities


def _binomials(biases: Floats) -> Floats:
    """By Pascal's rule: each further member holds 1 with the chance of the bias."""
    table = np.zeros((max(SIZES) + 1, max(SIZES) + 1, len(biases)), np.float32)
    table[0, 0], for_one, for_zero = 1, biases.astype(np.float32), (1 - biases).astype(np.float32)
    for n in range(1, len(table)):
        table[n, :n] = table[n - 1, :n] * for_zero
        table[n, 1 : n + 1] += table[n - 1, :n] * for_one
    return np.ascontiguousarray(table.transpose(0, 2, 1))
