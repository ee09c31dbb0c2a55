"""The beta-exponential model of magnitudes, and the locally most powerful (LMP) test built on it.

A mark turns magnitudes x into y = x (1 + lambda w), for signs w. The model's density is

    f(x) = k / B(alpha, beta) exp(-beta k x) (1 - exp(-k x)) ** (alpha - 1)

and the test's statistic is T = sum of lambda w score(y). Equation numbers are those of the appendix of
"A new statistical image watermark detector in RHFMs domain using beta-exponential distribution".
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from dyetrace.core.arrays import Floats

RATES = np.geomspace(0.02, 500, 45)  # tried for k, over the mean magnitude; at the lowest it is a gamma law
NEWTON_STEPS = 24
LEAST_MAGNITUDE = 1e-3  # over the mean; the density is 0 or infinite at 0


@dataclass(frozen=True)
class BetaExponential:
    """The law of x when 1 - exp(-``rate`` x) follows Beta(``alpha``, ``beta``)."""

    alpha: float
    beta: float
    rate: float

    @classmethod
    def fit(cls, magnitudes: Floats) -> Self:
        """The likeliest law: for each rate, a beta law is fitted by Newton's method. The mean must be > 0."""
        mean = float(magnitudes.mean())
        exponents = np.outer(RATES, np.maximum(magnitudes.ravel() / mean, LEAST_MAGNITUDE))
        shares = -np.expm1(-exponents)
        logs = np.array([np.log(shares).mean(axis=1), -exponents.mean(axis=1)])
        shapes = np.full_like(logs, 0.05)
        for _ in range(NEWTON_STEPS):
            slopes = logs - special.digamma(shapes) + special.digamma(shapes.sum(axis=0))
            own, shared = special.zeta(2, shapes), special.zeta(2, shapes.sum(axis=0))  # the trigamma
            coupling = (slopes / own).sum(axis=0) / (1 / shared - (1 / own).sum(axis=0))
            shapes = np.maximum(shapes + (slopes + coupling) / own, shapes / 2)  # stays above 0
        alphas, betas = shapes
        likelihoods = np.log(RATES) - special.betaln(alphas, betas) + (alphas - 1) * logs[0] + betas * logs[1]
        best = likelihoods.argmax()
        return cls(float(alphas[best]), float(betas[best]), float(RATES[best] / mean))

    def log_density(self, magnitudes: Floats) -> Floats:
        exponents = self.rate * magnitudes
        constant = np.log(self.rate) - special.betaln(self.alpha, self.beta)
        logs: Floats = constant - self.beta * exponents + (self.alpha - 1) * np.log(-np.expm1(-exponents))
        return logs

    def score(self, magnitudes: Floats) -> Floats:
        """How fast the log-likelihood of each magnitude grows with lambda w, at 0.

        That is the paper's g(y) = y (beta k - (alpha - 1) k / (exp(k y) - 1)), less the 1 that comes from the
        change of variable. The paper leaves the 1 out, which only adds variance.
        """
        exponents = self.rate * magnitudes
        scores: Floats = self.beta * exponents - (self.alpha - 1) / special.exprel(exponents) - 1
        return scores


@dataclass(frozen=True)
class Forecast:
    """The statistic's mean and variance over random signs. Without a mark its mean is 0 (A.1)."""

    unmarked_variance: float
    marked_mean: float
    marked_variance: float

    @classmethod
    def of(cls, unmarked: Floats, raised: Floats, lowered: Floats) -> Self:
        """From the terms lambda score(y) at y = x, x (1 + lambda) and x (1 - lambda)."""
        omega, upsilon = raised / 2, -lowered / 2
        return cls(
            unmarked_variance=float(np.sum(unmarked**2)),  # A.3
            marked_mean=float(np.sum(omega + upsilon)),  # A.2
            marked_variance=float(np.sum((omega - upsilon) ** 2)),  # A.4
        )

    @property
    def clarity(self) -> float:
        """How many of its own standard deviations the statistic of a marked picture lies above 0."""
        return float(self.marked_mean / np.sqrt(self.marked_variance))

    def detection_rate(self, false_alarms: Floats) -> Floats:
        """The ROC: how often a mark passes the threshold that unmarked magnitudes pass at these rates."""
        thresholds = -special.ndtri(false_alarms) * np.sqrt(self.unmarked_variance)
        rates: Floats = special.ndtr((self.marked_mean - thresholds) / np.sqrt(self.marked_variance))
        return rates
