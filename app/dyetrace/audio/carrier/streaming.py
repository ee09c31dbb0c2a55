"""Two ways to deliver copies sooner: a cache of the work they share, and sending a file as it is made."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dyetrace.audio.carrier import embedding
from dyetrace.audio.common.duration import is_lengthy
from dyetrace.core.arrays import Bits
from dyetrace.formats.audio import decode
from dyetrace.formats.audio.formats import ENCODINGS, LOSSY_CODECS
from dyetrace.formats.audio.uncompressed import Wrapping
from dyetrace.interfaces.embedding import EmbeddingParameters, Stream


def write_analysis_cache(master: Path, target: Path) -> bool:
    """Write the cache and return True, unless it would not be worth its space.

    For a lossy master, decoding and encoding are most of the work, and the cache saves neither.
    """
    recording = decode.probe(master)
    if recording.codec in LOSSY_CODECS or is_lengthy(master):
        return False
    with target.open("wb") as file:
        file.writelines(
            rows.data for rows in embedding.analysis_cache(decode.blocks(recording), recording.rate)
        )
    return True


def stream(
    recording: decode.Recording,
    properties: Mapping[str, Any],
    parameters: EmbeddingParameters,
    codeword: Bits,
    format: str,
) -> Stream | None:
    """The copy as a stream. None if its size or its header depends on samples that are not yet made."""
    if properties["codec"] != recording.codec:  # the first release misread it, so its stored length is wrong
        return None
    encoding = ENCODINGS[format]
    if (
        encoding.codec_for(recording) != "pcm"
        or (wrapping := Wrapping(recording, encoding.container)).states_peaks
    ):
        return None
    marked = embedding.marked(recording, parameters, codeword)
    return Stream(wrapping.size(properties["samples"]), wrapping.streamed(marked, properties["samples"]))
