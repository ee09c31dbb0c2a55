"""Shorthands for recordings on disk."""

import numpy as np

from dyetrace.media.audio import decode, encode


def decoded(file):
    return np.concatenate(list(decode.blocks(decode.probe(file))), axis=1)


def converted(source, format, **options):
    recording, target = decode.probe(source), source.with_name(f"as-{format}")
    encode.write(decode.blocks(recording), recording, target, format, **options)
    return target
