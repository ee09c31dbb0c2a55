"""Shorthands for recordings on disk."""

import numpy as np

from dyetrace.audio.marks import AudioHost
from dyetrace.audio.spread import Spread
from dyetrace.audio.wavelet import Wavelet
from dyetrace.media.audio import decode, encode


def decoded(file):
    return np.concatenate(list(decode.blocks(decode.probe(file))), axis=1)


def converted(source, format, **options):
    recording, target = decode.probe(source), source.with_name(f"as-{format}")
    encode.write(decode.blocks(recording), recording, target, format, **options)
    return target


def unchecked_host(master):
    """Takes a mark however short or silent it is."""
    return AudioHost(decode.probe(master), {"spread": Spread(), "wavelet": Wavelet()}, "wav", ["wav"], [])
