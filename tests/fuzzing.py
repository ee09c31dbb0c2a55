"""Seeded mutation of small files, for the parsers that are written here.

``DYETRACE_FUZZ_ROUNDS`` multiplies the number of inputs, for a longer run than the suite's.
"""

import os
import re
import time
import tracemalloc

import numpy as np

from dyetrace.errors import DyetraceError

ROUNDS = int(os.environ.get("DYETRACE_FUZZ_ROUNDS", "1"))
MOST_CPU_SECONDS = 20  # a thousand times the usual: it catches hangs, and measures no speed
MOST_BYTES = 2**28  # that Python and NumPy allocate
EXTREMES = [0, 1, 2, 7, 8, 0x7F, 0x80, 0xFF, 0x100, 0x7FFF, 0xFFFF, 0x7F7F7F7F, 2**31, 2**32 - 1, 2**64 - 1]
NAME = re.compile(rb"[A-Za-z][A-Za-z0-9 ]{3}|\xff[\xc0-\xfe]")


def mutated(content, rng):
    """The content with a few changes, most of them near a name or marker, where lengths and flags are."""
    data = bytearray(content)
    names = [found.start() for found in NAME.finditer(content)] or [0]
    for _ in range(rng.integers(1, 4)):
        near = names[rng.integers(len(names))] + rng.integers(-8, 24)
        start = int(near if rng.random() < 0.7 else rng.integers(len(data) + 1)) % (len(data) + 1)
        span = int(2 ** rng.uniform(0, 7))
        match rng.integers(8):
            case 0 | 1:
                data[start : start + 1] = bytes(
                    byte ^ 1 << rng.integers(8) for byte in data[start : start + 1]
                )
            case 2 | 3 | 4:
                width, order = int(rng.choice([1, 2, 4, 4, 8])), ("big", "little")[rng.integers(2)]
                old = int.from_bytes(data[start : start + width], order)
                new = EXTREMES[rng.integers(len(EXTREMES))] if rng.random() < 0.6 else old + span - 8
                data[start : start + width] = (new % 256**width).to_bytes(width, order)
            case 5:
                del data[start : start + span if rng.random() < 0.7 else None]
            case 6:
                data[start:start] = data[start : start + span] * int(2 ** rng.uniform(0, 8))
            case _:
                data[start : start + span] = content[names[rng.integers(len(names))] :][:span]
    return bytes(data)


def is_accepted(use, content):
    """Whether ``use`` gives a result. Its only other outcome may be a refusal, within the same caps."""
    started = time.process_time()
    tracemalloc.start()
    try:
        use(content)
        refusal = None
    except DyetraceError as error:
        refusal = error
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert time.process_time() - started < MOST_CPU_SECONDS
    assert peak < MOST_BYTES
    assert refusal is None or 400 <= refusal.status < 500, refusal
    return refusal is None


def fuzz(use, content, count, mend=lambda content: content):
    """Try ``count`` mutations. ``mend`` renews checksums, so that a mutation reaches the parser."""
    use(content)
    accepted = 0
    for seed in range(count * ROUNDS):
        try:
            accepted += is_accepted(use, mend(mutated(content, np.random.default_rng(seed))))
        except Exception as error:
            error.add_note(f"The mutation's seed is {seed}.")
            raise
    assert accepted, "Every mutation was refused, so the parsers behind the first check were not tried."
