"""Opening a file with FFmpeg. All reading of uploads goes through here."""

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import av
from av.container import InputContainer

from dyetrace.formats.audio import containers, sample_widths, tag_counts

WAV_PACKET_BYTES = 2**18
WESTERN_TEXT = "dyetrace-windows-1252"

Packet: TypeAlias = "av.Packet[av.AudioStream]"


def _as_western_text(error: UnicodeError) -> tuple[str, int]:
    """RIFF INFO and ID3v1 are in Latin-1, which Windows extends, and FFmpeg does not convert them."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("windows-1252", "replace"), error.end


codecs.register_error(WESTERN_TEXT, _as_western_text)


class _Corrected(io.FileIO):
    """A file with its width of sample corrected, and without the final tags that FFmpeg takes for damage."""

    def __init__(self, file: Path, container: str) -> None:
        super().__init__(file)
        trailers = containers.trailers(file) if container in ("mp3", "aac") else []
        is_understood = all(kind == "ID3v1" for kind, _, _ in trailers)
        self.end = file.stat().st_size if is_understood else trailers[-1][1]
        self.correction = sample_widths.correction(file, container)

    def read(self, size: int | None = -1, /) -> bytes:
        left, place = max(0, self.end - self.tell()), self.correction.offset - self.tell()
        content = super().read(left if size is None or size < 0 else min(size, left))
        start, stop = max(0, place), min(len(content), place + len(self.correction.content))
        if start >= stop:
            return content
        return content[:start] + self.correction.content[start - place : stop - place] + content[stop:]

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        try:
            return super().seek(self.end + offset) if whence == os.SEEK_END else super().seek(offset, whence)
        except OSError:  # a damaged size points far beyond the end; PyAV would print the exception
            return -1


@contextmanager
def opened(file: Path, container: str, *, in_bulk: bool = False) -> Iterator[InputContainer]:
    """With a file object, a named demuxer and no protocols, an upload can make FFmpeg open nothing else.

    A WAV file that is read ``in_bulk`` comes in large packets, and takes longer to open.
    """
    tag_counts.require_few_tags(file, container)
    options = {"protocol_whitelist": "none", "format_whitelist": container}
    if container == "wav":
        # Spares a search of megabytes for compressed frames in the samples.
        options |= {"max_probe_packets": "1", "max_size": str(WAV_PACKET_BYTES if in_bulk else 2**12)}
    with (
        _Corrected(file, container) as stream,
        av.open(stream, "r", container, container_options=options, metadata_errors=WESTERN_TEXT) as source,
    ):
        yield source


def packets(source: InputContainer) -> Iterator[Packet]:
    """The first sound track's packets, without the empty one that flushes the decoder."""
    return (packet for packet in source.demux(source.streams.audio[0]) if packet.size)
