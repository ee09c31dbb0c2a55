"""Underdetermined ICA by the mean-field method (Højen-Sørensen, Winther and Hansen, 2002).

M sensors hear M + 1 sources: each its own stretch of the host, and all of them the one mark.

    x = A s + noise,   A = [I | a],   s = (host 1, ..., host M, mark),   noise of variance 1

With J = A'A, a source's posterior mean is f(g, J_ii), where its field g = (A'x)_i - sum of J_ij <s_j> over
the other sources. The hosts have the method's heavy-tailed prior, f = g/J - tg/(tJ + |g|²). The mark is a sum
of thousands of lines, and so is the one Gaussian source that ICA allows: f = g/(1 + J).
"""

import numpy as np

from dyetrace.arrays import Floats
from dyetrace.audio.spread.frames import powers

TAIL = 3  # t: the power above which a value is put down mostly to the host
FIRST_MIXING = 0.2  # about the mark's amplitude in a whitened sound


def mark(sensors: np.ndarray, gains: Floats, sweeps: int) -> np.ndarray:
    """The mark's posterior mean, from real or complex ``sensors`` shaped (M, values).

    ``gains``, of the same shape, says how the mark's level varies within each sensor. Its level from one
    sensor to the next is learnt by expectation-maximisation, a step between every two sweeps.
    """
    mixing, heard = np.float32(FIRST_MIXING) * gains, np.float32(0)
    for sweep in range(1, sweeps + 1):
        fields = sensors - heard
        without_hosts = heard + fields * (TAIL / (TAIL + powers(fields)))
        variances = 1 / (1 + np.sum(mixing**2, axis=0))
        means = np.sum(mixing * without_hosts, axis=0) * variances
        if sweep < sweeps:
            levels = np.vecdot(gains * means, without_hosts).real / (gains**2 @ (powers(means) + variances))
            mixing = levels[:, None] * gains
            heard = mixing * means
    return np.asarray(means)
