"""The joint decoder, which explains a leak by a whole coalition and is told neither its size nor its attack.

Once some colluders are named, their symbols stop being noise for the others. The posterior only ranks.
To test a recipient, the chains are run afresh on the others' codewords, with one slot kept for a ghost;
the weights are the log ratio by which a 1 in that slot would explain each position better than a 0.
"""

import numpy as np
from scipy.special import softmax

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos import chain
from dyetrace.codes.tardos.likelihood import naming_ratios
from dyetrace.codes.tardos.scores import SymmetricScore
from dyetrace.codes.tardos.strategies import hypotheses
from dyetrace.core.arrays import Bits, Bytes, Floats

MOST_CHAINS = 4
SYMBOLS_FOR_ONE_CHAIN = 6000  # a longer code has a sharper posterior, which fewer chains find
RANKING_STEPS = 2400
TESTING_STEPS = 400  # fewer, since each suspect takes chains of their own, and only a mean is needed
PRODUCTS_PER_CHAIN = 10**9  # bounds a chain's time when the shortlist is large
CHAIN_TEMPERATURE = 4.0  # a chain stuck far below the others counts for little, one near them nearly in full
LEAST_PRESENCE_TO_TEST = 0.5
NATS_PER_SQUARED_SCORE = 0.6  # a little more than a Gaussian tail gives


class JointDecoder(SymmetricScore):
    def __init__(self, symbols: SoftSymbols, biases: Floats) -> None:
        super().__init__(symbols, biases)
        self._model = hypotheses(symbols, biases)

    def single_weights(self) -> Floats:
        """Those of the hypotheses that fit best while nobody is named."""
        nobody = np.zeros(len(self.biases), np.uint8)
        problem = chain.SamplerInput(self._model, np.zeros((0, len(nobody)), np.uint8), 0, 1)
        shares = softmax(chain.log_posteriors(problem, np.arange(len(self._model.sizes)), 0, nobody))
        likely = np.flatnonzero(shares > 0.01 * shares.max()).tolist()
        return _log_ratio(np.sum([shares[h] * naming_ratios(self._model, h, 0, nobody) for h in likely], 0))

    def suspicion(self, codewords: Bytes, recipients: int) -> Floats:
        return self._pooled(
            chain.SamplerInput(self._model, codewords, recipients, 0), RANKING_STEPS
        ).presence.round(2)

    def worth_testing(self, suspicion: Floats, scores: Floats, needed_nats: float) -> Bits:
        """Those whom the chains hold, and, in case no hypothesis fits, those whose single score may do."""
        hopeful: Bits = (suspicion >= LEAST_PRESENCE_TO_TEST) | (
            scores >= np.sqrt(needed_nats / NATS_PER_SQUARED_SCORE)
        )
        return hopeful

    def test_weights(self, others: Bytes, recipients: int) -> Floats:
        return _log_ratio(
            self._pooled(chain.SamplerInput(self._model, others, recipients - 1, 1), TESTING_STEPS).ratios
        )

    def _pooled(self, problem: chain.SamplerInput, most_steps: int) -> chain.Summary:
        chains = np.clip(SYMBOLS_FOR_ONE_CHAIN // len(self.biases), 1, MOST_CHAINS)
        steps = min(most_steps, PRODUCTS_PER_CHAIN // max(1, problem.codewords.size))
        presence, ratios, best = zip(
            *(chain.run(problem, rank, steps) for rank in range(chains)), strict=True
        )
        shares = softmax(np.array(best) / CHAIN_TEMPERATURE)
        return chain.Summary(shares @ np.array(presence), np.tensordot(shares, ratios, 1), max(best))


def _log_ratio(ratios: Floats) -> Floats:
    weights: Floats = np.log(ratios[1] / ratios[0], dtype=np.float64)
    return weights
