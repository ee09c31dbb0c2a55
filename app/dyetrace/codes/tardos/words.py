"""A bare code's words as text, for distributors with a carrier of their own."""

import numpy as np

from dyetrace.core.arrays import Bits

BARE_CODE = "code"  # the medium of such an asset
LONGEST_CODE = 65_536


def blank_word(code_length: int) -> bytes:
    """What stands in for a bare code's master: a word of its length with nothing in it."""
    return b"?" * code_length


def spell(codeword: Bits) -> str:
    return (codeword.astype(np.uint8) + ord("0")).tobytes().decode()
