"""Writing compressed files without tags, except those that the muxer must write itself."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
from av.container import OutputContainer

from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import compress, demuxing, speakers
from dyetrace.formats.audio.compress import Setting
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.demuxing import Packet
from dyetrace.formats.audio.metadata import portable
from dyetrace.formats.audio.metadata.filtering import MetadataFilter


def write(
    blocks: Iterable[Floats], source: Recording, target: Path, container: str, setting: Setting
) -> None:
    blocks, source = speakers.arranged(blocks, source, setting.codec)
    if setting.codec == "flac":
        compress.write_flac(blocks, source, target)
    elif (setting.codec, container) == ("vorbis", "ogg"):
        compress.write_vorbis(blocks, source, target, setting.bit_rate)
    elif setting.codec == "vorbis":  # libsndfile has the only good encoder, and writes only Ogg
        compress.write_vorbis(blocks, source, paged := target.with_suffix(".ogg"), setting.bit_rate)
        with demuxing.opened(paged, "ogg") as opened:
            remux(demuxing.packets(opened), opened.streams.audio[0], source, target, container)
    else:
        # ADTS cannot state an encoder's delay of one frame. Its source began with one, so none is added.
        surplus = 1 if container == source.container == "aac" else 0
        with _muxer(target, source, container) as muxer:
            packets = compress.packets(blocks, source, muxer, setting)
            _describe(muxer, source, container)
            for packet in islice(packets, surplus, None):
                muxer.mux(packet)


def remux(
    packets: Iterable[Packet], template: av.AudioStream, source: Recording, target: Path, container: str
) -> None:
    """Like `write`, for packets that are already encoded with the parameters of ``template``."""
    with _muxer(target, source, container) as muxer:
        stream = muxer.add_stream_from_template(template)
        _describe(muxer, source, container)
        for packet in packets:
            packet.stream = stream
            muxer.mux(packet)


@contextmanager
def _muxer(target: Path, source: Recording, container: str) -> Iterator[OutputContainer]:
    name, options = {
        "mp3": ("mp3", {"id3v2_version": "0"}),
        "aac": ("adts", {}),
        "ogg": ("ogg", {}),
        "mov": ("mp4", {"movie_timescale": str(source.rate)}),  # so that the length is stated to the sample
        "matroska": ("webm", {"fflags": "+bitexact"}),
    }[container]
    with target.open("wb") as file, av.open(file, "w", name, options) as muxer:
        yield muxer


def _describe(muxer: OutputContainer, source: Recording, container: str) -> None:
    """Give the muxer the metadata that is part of the file's structure: MP4's chapters, and all of WebM's."""
    if container == "mp3" and not source.tags.get("encoder", "").startswith("Lav"):
        muxer.streams[0].metadata["encoder"] = "LAME3.100"  # or some players ignore the gapless data
    if container not in ("mov", "matroska"):
        return
    known = portable.read(source, MetadataFilter())
    if container == source.container:
        with demuxing.opened(source.file, container) as opened:
            muxer.metadata.update(_filtered(opened.metadata))
            muxer.streams[0].metadata.update(_filtered(opened.streams.audio[0].metadata))
    elif container == "matroska":
        muxer.metadata.update(known.tags)
    muxer.set_chapters(
        [
            {
                "id": number,
                "start": chapter.start_ms,
                "end": chapter.end_ms,
                "time_base": Fraction(1, 1000),
                "metadata": {"title": chapter.title},
            }
            for number, chapter in enumerate(known.chapters, 1)
        ]
    )


def _filtered(tags: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in tags.items() if MetadataFilter().passes(name, text.encode())}
