"""Telling a long recording, such as an audiobook, from a song by its headers."""

from pathlib import Path

from dyetrace.formats.audio import containers, decode

LENGTHY_SECONDS = 15 * 60


def is_lengthy(file: Path) -> bool:
    """Whether the file is a recording so long that work on it takes a while."""
    return bool(containers.container_of(file)) and decode.probe(file).rough_seconds > LENGTHY_SECONDS
