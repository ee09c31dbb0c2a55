"""What a code can be expected to prove, from the information that its symbols carry about one member.

With I nats of information in all, a member's score stands about sqrt(2 I) deviations above an
innocent's. The forecast holds where the best member's then passes the test nine times in ten or more.
The coalition is taken to interleave its symbols, which for large ones leaves the least to go on.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from dyetrace.codes.tardos.code import biases_at
from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, SAFETY_FACTOR

MISS_CHANCE = 0.05  # half of what is promised, since the Gaussian model is a little kind to short codes
LARGEST_COALITION = 100
SHARES = np.geomspace(1e-6, 1, 400)  # steps of 3.5%

_BIASES = biases_at((np.arange(32) + 0.5) / 32)[:, None]
_NOISES, _NOISE_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)


@dataclass(frozen=True)
class Channel:
    """``symbols`` that are each read with the signal-to-noise ratio ``snr``.

    If they are ``scattered`` over the master, a cut weakens them all. If not, it drops some whole.
    """

    symbols: float
    snr: float
    scattered: bool

    def cut(self, share: float) -> Self:
        return (
            replace(self, snr=self.snr * share)
            if self.scattered
            else replace(self, symbols=self.symbols * share)
        )

    def exposes(self, colluders: int, recipients: int, bound: float = DEFAULT_BOUND) -> bool:
        """Whether one of the colluders can be expected to be accused."""
        luck = NormalDist().inv_cdf(MISS_CHANCE ** (1 / colluders))
        threshold = -NormalDist().inv_cdf(bound / SAFETY_FACTOR / recipients)
        return bool(np.sqrt(2 * self.symbols * information(self.snr, colluders)) + luck >= threshold)

    def largest_coalition(self, recipients: int) -> int:
        """0 if not even a lone leaker would be named. It may be more than there are recipients."""
        sizes = range(1, LARGEST_COALITION + 1)
        return bisect_left(sizes, True, key=lambda size: not self.exposes(size, recipients))

    def least_share(self, recipients: int) -> float | None:
        """How much of a copy names a lone leaker. None if all of it would not."""
        first = bisect_left(SHARES, True, key=lambda share: self.cut(share).exposes(1, recipients))
        return float(SHARES[first]) if first < len(SHARES) else None


def information(snr: float, colluders: int) -> float:
    """The mutual information, in nats, of one member's symbol and what is read of an interleaved one."""
    total = 0.0
    for emitted in (-1, 1):
        read_one = (1 + np.tanh(snr * emitted + np.sqrt(snr) * _NOISES)) / 2
        overall = _BIASES * read_one + (1 - _BIASES) * (1 - read_one)
        for held, chance in enumerate((1 - _BIASES, _BIASES)):
            emits_one = (held + (colluders - 1) * _BIASES) / colluders
            given = emits_one * read_one + (1 - emits_one) * (1 - read_one)
            joint = chance * (emits_one if emitted > 0 else 1 - emits_one)
            total += np.mean(joint * np.log(np.maximum(given, 1e-300) / overall) @ _NOISE_WEIGHTS)
    return max(0.0, float(total / _NOISE_WEIGHTS.sum()))
