"""The joint decoder's hypotheses: a coalition's size, and how it merged its symbols.

Under each, a position has a likelihood L[sigma] for what was read there if sigma members hold 1.
A *vote* emits 1 with a chance theta(sigma), and 0 otherwise. A *blend* emits a level in between, as
averaging does. Gains and noise are fitted to the leak and the biases alone: no codeword is seen here.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from dyetrace.arrays import Floats, Integers
from dyetrace.codes.soft import SoftSymbols

SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16)  # a size in between is met by the next, with a ghost to spare
FLIP_CHANCES = (0.001, 0.03, 0.08)
OUTLIER_CHANCE = 0.002  # so that no one position can rule a coalition out
OUTLIER_DEVIATIONS = 5.0
KEPT_LIKELIHOODS = 16_384  # for each size; a long code tells strategies apart, so it needs few kept
FEWEST_KEPT = 3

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
    likelihoods: Floats
    ghosts: Floats


def hypotheses(symbols: SoftSymbols, biases: Floats) -> Hypotheses:
    """For each size, the strategies that best explain the leak while nobody is named."""
    ghosts = _binomials(biases)
    kept = max(FEWEST_KEPT, KEPT_LIKELIHOODS // len(biases))
    broad = (symbols.variances + np.average(symbols.values**2, weights=1 / symbols.variances))[:, None]
    limit = OUTLIER_DEVIATIONS * np.sqrt(broad[:, 0])
    symbols = SoftSymbols(symbols.values.clip(-limit, limit), symbols.variances)
    background = _density(symbols.values, np.zeros(1), broad)
    sizes, tables = [], []
    for size in SIZES:
        chances = ghosts[size, :, : size + 1]
        densities = np.stack([*_votes(symbols, size), *_blends(symbols, size, chances)])
        likelihoods = densities / background + np.float32(OUTLIER_CHANCE)
        fits = np.log(np.einsum("his,is->hi", likelihoods, chances)).sum(axis=1, dtype=np.float64)
        # Small coalitions cannot tell some strategies apart, and repeats would only crowd out others.
        best = np.unique(-fits, return_index=True)[1][:kept]
        sizes += [size] * len(best)
        tables.append(np.pad(likelihoods[best], ((0, 0), (0, 0), (0, max(SIZES) - size))))
    return Hypotheses(np.array(sizes), np.concatenate(tables), ghosts)


def _votes(symbols: SoftSymbols, size: int) -> Iterator[Floats]:
    densities = _density(symbols.values, symbols.gain() * np.array([-1, 1]), symbols.variances[:, None])
    for shape in VOTES:
        for flip in FLIP_CHANCES:
            signs = _emitted(shape, size) * (1 - 2 * flip)
            yield densities @ (np.stack([1 - signs, 1 + signs]) / 2).astype(np.float32)


def _blends(symbols: SoftSymbols, size: int, chances: Floats) -> Iterator[Floats]:
    """The gain comes from how the values follow the biases, and added noise from what is then left."""
    precisions = 1 / symbols.variances
    for shape in BLENDS:
        levels = _emitted(shape, size)
        means = chances @ levels.astype(np.float32)
        spreads = chances @ (levels**2).astype(np.float32) - means**2
        gain = abs((precisions * means) @ symbols.values) / (precisions @ means**2 + 1e-30)
        unexplained = (symbols.values - gain * means) ** 2 - gain**2 * spreads - symbols.variances
        noise = symbols.variances + max(0.0, np.average(unexplained, weights=precisions))
        yield _density(symbols.values, gain * levels, noise[:, None])


def _emitted(shape: Shape, size: int) -> Floats:
    """The mean sign emitted for each sigma. Members who all hold one symbol can only emit that one."""
    signs = shape((2 * np.arange(size + 1) - size) / size)
    signs[[0, -1]] = -1, 1
    return signs


def _density(values: Floats, means: Floats, variances: Floats) -> Floats:
    """Gaussian densities, up to a constant, shaped (positions, means)."""
    variances = variances.astype(np.float32)
    distances = values.astype(np.float32)[:, None] - means.astype(np.float32)
    densities: Floats = np.exp(np.maximum(distances**2 / (-2 * variances), -40)) / np.sqrt(variances)
    return densities


def _binomials(biases: Floats) -> Floats:
    ones = np.arange(max(SIZES) + 1)
    for_one, for_zero = biases[:, None] ** ones, (1 - biases[:, None]) ** ones
    table = np.zeros((len(ones), len(biases), len(ones)), np.float32)
    for n in ones:
        table[n, :, : n + 1] = comb(n, ones[: n + 1]) * for_one[:, : n + 1] * for_zero[:, n::-1]
    return table
