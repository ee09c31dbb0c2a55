"""The one way in which FFmpeg is given a file to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

WAV_PACKET_BYTES = 2**18


@contextmanager
def opened(file: Path, container: str) -> Iterator[InputContainer]:
    """With a file object, a named demuxer and no protocols, an upload can make FFmpeg open nothing else."""
    options = {"protocol_whitelist": "none", "format_whitelist": container}
    if container == "wav":
        # Spares a search of megabytes for compressed frames in the samples, and thousands of small packets.
        options |= {"max_probe_packets": "1", "max_size": str(WAV_PACKET_BYTES)}
    with (
        file.open("rb") as stream,
        av.open(stream, "r", container, container_options=options, metadata_errors="replace") as source,
    ):
        yield source
