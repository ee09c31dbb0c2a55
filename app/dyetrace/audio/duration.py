"""Telling an audiobook from a song, by the headers alone."""

from pathlib import Path

from dyetrace.media.audio import containers, decode

LENGTHY_SECONDS = 15 * 60


def is_lengthy(file: Path) -> bool:
    """Whether the file is a recording so long that work on it takes a while."""
    if containers.container_of(file) is None:
        return False
    recording = decode.probe(file)
    seconds = recording.stated_seconds or 8 * file.stat().st_size / (recording.bit_rate or float("inf"))
    return seconds > LENGTHY_SECONDS
