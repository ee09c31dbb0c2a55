"""Copies already sent out depend on these very values."""

import hashlib

from dyetrace.core import keyed

KEY = bytes(range(32))


def test_a_stream_is_shake_of_the_key_and_label():
    assert keyed.stream(KEY, "cells", 40) == hashlib.shake_128(b"\x20" + KEY + b"cells").digest(40)


def test_signs_are_the_bits_of_the_stream():
    bits = f"{int.from_bytes(keyed.stream(KEY, 'cells', 2)):016b}"
    assert keyed.signs(KEY, "cells", 13).tolist() == [1 if bit == "1" else -1 for bit in bits[:13]]


def test_a_permutation_sorts_the_words_of_the_stream():
    stream = keyed.stream(KEY, "cells", 80)
    order = sorted(range(10), key=lambda n: int.from_bytes(stream[8 * n : 8 * n + 8], "little"))
    assert keyed.permutation(KEY, "cells", 10).tolist() == order
