"""Which recordings cannot be masters, for marks and copies alike."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.errors import UnusableInputError
from dyetrace.formats.audio import decode

SHORTEST_MASTER_SECONDS = 3.0  # holds the shortest code three times over
SILENT_SWING = 4 / 2**15  # a signal that moves less than this is dither, or nothing


def probed(master: Path) -> decode.Recording:
    """Read the headers, and refuse a video."""
    recording = decode.probe(master)
    if recording.has_video:
        raise UnusableInputError(
            "The file is a video, which can be traced but not marked. Upload its sound track alone."
        )
    return recording


def checked_blocks(recording: decode.Recording) -> Iterator[Floats]:
    """Decode the recording, and run `check_sound` after its last block."""
    samples, is_silent = 0, True
    for block in decode.blocks(recording):
        samples, is_silent = samples + block.shape[1], is_silent and not sounds(block)
        yield block
    check_sound(samples / recording.rate, is_silent=is_silent)


def sounds(block: Floats) -> bool:
    return bool(np.ptp(block, axis=1).max() >= SILENT_SWING)


def check_sound(seconds: float, *, is_silent: bool) -> None:
    """Refuse a master that is too short or silent. It is silent if none of its blocks `sounds`."""
    if seconds < SHORTEST_MASTER_SECONDS:
        raise UnusableInputError(
            f"The recording is too short: {seconds:.1f} s. "
            f"Send at least {SHORTEST_MASTER_SECONDS:.0f} s, and better 8 s."
        )
    if is_silent:
        raise UnusableInputError("The recording is silent, so nothing can carry a mark. Check the export.")
