"""Shorthands for recordings on disk."""

from unittest import mock

import numpy as np

from dyetrace.audio.common import refusals
from dyetrace.formats.audio import decode, encode
from dyetrace.registry import MARKERS


def decoded(file):
    return np.concatenate(list(decode.blocks(decode.probe(file))), axis=1)


def converted(source, format, **options):
    recording, target = decode.probe(source), source.with_name(f"as-{format}")
    encode.write(decode.blocks(recording), recording, target, format, **options)
    return target


def embed_unchecked(master, mark, target, format="wav"):
    """Takes a mark however short or silent the master is."""
    with mock.patch.object(refusals, "check_sound"):
        return MARKERS["audio"].host(master).embed(mark, target, format)
