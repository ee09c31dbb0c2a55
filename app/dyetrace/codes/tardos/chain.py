"""A Gibbs sampler over coalitions and hypotheses, and the greedy search that starts it.

A coalition of size k has k slots. Each holds a ghost, with the prior weight `GHOST_WEIGHT`, or a named
recipient. ``reserved`` slots (0 or 1) always hold a ghost: the recipient who is being tested.
"""

import math
from typing import NamedTuple

import numpy as np

from dyetrace.codes.tardos.likelihood import log_likelihood, log_naming_gains, naming_ratios
from dyetrace.codes.tardos.strategies import Hypotheses
from dyetrace.core.arrays import Bytes, Floats, Integers
from dyetrace.core.kernels import compiled

GHOST_WEIGHT = 0.15
STEPS_PER_REDRAW = 4
RIVALS_PER_REDRAW = 8  # hypotheses weighed against the present one; weighing all would dominate the time
STILL_SHARE_PER_SLOT = 0.05  # of its steps; a chain that has not moved for this long has no more to tell
GREEDY_SETBACKS = 2


class SamplerInput(NamedTuple):
    """``codewords`` are a shortlist out of ``recipients``, all of whom count in the prior."""

    model: Hypotheses
    codewords: Bytes
    recipients: int
    reserved: int


class Summary(NamedTuple):
    """A chain's means: how often it held each codeword, and the reserved ghost's `naming_ratios`."""

    presence: Floats
    ratios: Floats
    best_log_posterior: float


def run(problem: SamplerInput, first_rank: int, steps: int) -> Summary:
    """Run one chain. Chains differ by the rank of the codeword that their greedy start takes first."""
    members, hypothesis = _greedy_start(problem, first_rank)
    return Summary(*_sample(problem, np.array(members, np.int64), hypothesis, steps, first_rank))


def _greedy_start(problem: SamplerInput, first_rank: int) -> tuple[list[int], int]:
    """Name the best recipient again and again, then go back to where the posterior was highest."""
    sizes = problem.model.sizes
    members: list[int] = []
    counts = np.zeros(problem.codewords.shape[1], np.uint8)
    path = []
    while True:
        posteriors = log_posteriors(problem, np.arange(len(sizes)), len(members), counts)
        path.append((posteriors.max(), int(posteriors.argmax())))
        best = path.index(max(path))
        has_room = sizes - problem.reserved > len(members)
        if len(members) in (best + GREEDY_SETBACKS + 1, len(problem.codewords)) or not has_room.any():
            return members[:best], path[best][1]
        roomy = int(np.where(has_room, posteriors, -np.inf).argmax())
        gains = log_naming_gains(naming_ratios(problem.model, roomy, len(members), counts), problem.codewords)
        gains[members] = -np.inf
        members.append(int(np.argsort(-gains)[0 if members else first_rank % len(gains)]))
        counts += problem.codewords[members[-1]]


@compiled(nogil=True)
def log_posteriors(problem: SamplerInput, hypotheses: Integers, named: int, counts: Bytes) -> Floats:
    """The log posterior of a set of named recipients together with each of these hypotheses."""
    logs = np.full(len(hypotheses), -np.inf)
    naming = named * math.log(1 - GHOST_WEIGHT) - _log_arrangements(problem.recipients, named)
    for index, hypothesis in enumerate(hypotheses):
        slots = problem.model.sizes[hypothesis] - problem.reserved
        if slots >= named:
            prior = naming + _log_arrangements(slots, named) + (slots - named) * math.log(GHOST_WEIGHT)
            logs[index] = (
                prior
                + problem.model.log_priors[hypothesis]
                + log_likelihood(problem.model, hypothesis, named, counts)
            )
    return logs


@compiled(nogil=True)
def _sample(
    problem: SamplerInput, start: Integers, hypothesis: int, steps: int, seed: int
) -> tuple[Floats, Floats, float]:
    np.random.seed(seed)
    model, codewords, members = problem.model, problem.codewords, list(start)
    counts = np.zeros(codewords.shape[1], np.uint8)
    for member in members:
        counts += codewords[member]
    presence, ratios = np.zeros(len(codewords)), np.zeros((2, len(counts)))
    best, step, last_move, patience = -np.inf, 0, 0, STILL_SHARE_PER_SLOT * steps
    while step < steps and step - last_move < patience * model.sizes[hypothesis]:
        if step % STEPS_PER_REDRAW == 0:
            rivals = np.random.randint(0, len(model.sizes), RIVALS_PER_REDRAW + 1)
            rivals[0] = hypothesis
            logs = log_posteriors(problem, rivals, len(members), counts)
            hypothesis, best = rivals[_draw(_normalised(logs))], max(best, logs.max())
        slots = model.sizes[hypothesis] - problem.reserved
        if slots > 0:
            slot, left = np.random.randint(slots), len(codewords)
            if slot < len(members):
                left = members.pop(slot)
                counts -= codewords[left]
            chances = _refill_chances(problem, hypothesis, members, counts)
            presence += chances[:-1]
            for member in members:
                presence[member] += 1
            came = _draw(chances)
            if came < len(codewords):
                members.append(came)
                counts += codewords[came]
            last_move = last_move if came == left else step
        if problem.reserved:
            ratios += naming_ratios(model, hypothesis, len(members), counts)
        step += 1
    return presence / step, ratios / step, best


@compiled()
def _refill_chances(problem: SamplerInput, hypothesis: int, members: list[int], counts: Bytes) -> Floats:
    """The chance that an empty slot holds each codeword, and last, that it holds a ghost."""
    logs = np.full(len(problem.codewords) + 1, math.log(GHOST_WEIGHT))
    gains = log_naming_gains(
        naming_ratios(problem.model, hypothesis, len(members), counts), problem.codewords
    )
    logs[:-1] = gains + math.log((1 - GHOST_WEIGHT) / max(1, problem.recipients - len(members)))
    for member in members:
        logs[member] = -np.inf
    return _normalised(logs)


@compiled()
def _log_arrangements(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(total - chosen + 1)


@compiled()
def _normalised(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max())
    chances: Floats = weights / weights.sum()
    return chances


@compiled()
def _draw(chances: Floats) -> int:
    left = np.random.random()
    for index, chance in enumerate(chances):
        if (left := left - chance) < 0:
            return index
    return int(chances.argmax())
