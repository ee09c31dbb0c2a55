"""The ways of mixing a recording's channels to one.

Everything here works from `products`: the sum of the products of each two channels' samples, shaped
(channels, channels). A mix is one weight for each channel.
"""

from itertools import combinations

import numpy as np

from dyetrace.core.arrays import Floats

OPPOSED_CORRELATION = -0.5  # channels more opposed than this would cancel in a plain sum
FAINTEST_POWER = 10 ** (-50 / 10)  # of the loudest channel's; a fainter mix is rounding or codec noise
UNRELATED_CORRELATION = 0.3
QUIET_SIDE_POWER = 10 ** (-6 / 10)
SAME_CORRELATION = 0.999  # two mixes that correlate better are one signal


def downmix(products: Floats) -> Floats:
    """The mean of the channels, with those inverted that oppose the loudest."""
    powers = products.diagonal()
    opposed = products[powers.argmax()] < OPPOSED_CORRELATION * (powers + powers.max()) / 2
    return np.where(opposed, -1, 1).astype(np.float32) / len(powers)


def singles(products: Floats) -> dict[str, Floats]:
    """Each channel that is not silent, by name."""
    rows = np.eye(len(products), dtype=np.float32)
    return {f"channel {number}": row for number, row in enumerate(rows, 1) if _sounds(products, row)}


def alternatives(products: Floats) -> dict[str, Floats]:
    """The mixes other than the downmix that may leak, by name: single channels, and left minus right."""
    mixes, kept = singles(products), {"": downmix(products)}
    if len(products) > 1:
        mixes["left minus right"] = np.pad(np.array([1, -1], np.float32), (0, len(products) - 2))
    for name, mix in mixes.items():
        is_new = all(correlation(products, mix, other) < SAME_CORRELATION for other in kept.values())
        if is_new and _sounds(products, mix):
            kept[name] = mix
    return {name: mix for name, mix in kept.items() if name}


def correlation(products: Floats, one: Floats, other: Floats) -> float:
    """The absolute correlation of two mixes, from 0 to 1."""
    powers = (one @ products @ one) * (other @ products @ other)
    return float(abs(one @ products @ other) / np.sqrt(powers)) if powers > 0 else 0.0


def may_hide_sound(products: Floats, *, is_clean: bool) -> bool:
    """Whether a single channel may hold a recording that the downmix does not show.

    The far quieter side of a stereo file may. So may one of two unrelated channels, unless the downmix
    ``is_clean``: it matches one recording so well that no other lies on top of it.
    """
    powers, pairs = products.diagonal(), list(combinations(singles(products).values(), 2))
    if len(powers) == 2 and pairs and powers.min() < QUIET_SIDE_POWER * powers.max():
        return True
    return not is_clean and any(correlation(products, *pair) < UNRELATED_CORRELATION for pair in pairs)


def _sounds(products: Floats, mix: Floats) -> bool:
    return bool(mix @ products @ mix > FAINTEST_POWER * products.diagonal().max())
