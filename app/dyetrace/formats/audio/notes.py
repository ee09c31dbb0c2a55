"""The notes that tell a distributor what copies or marked files cannot keep of a recording."""

from collections.abc import Iterator

import av

from dyetrace.formats.audio import containers, demuxing, packet_statistics, pcm
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.formats import ENCODINGS, plain_bits
from dyetrace.formats.audio.metadata import chunks, flac, mp4, ogg, portable, streams
from dyetrace.formats.audio.metadata.filtering import MetadataFilter


def losses(source: Recording, format: str) -> list[str]:
    metadata_filter, container = MetadataFilter(), ENCODINGS[format].container
    if container in ("wav", "aiff"):
        chunks.carried(source, container, metadata_filter)
    elif container == "flac":
        flac.carried(source, metadata_filter)
    elif container == "ogg":
        ogg.carried(source, metadata_filter)
    elif container == "mov":
        mp4.carried(source, format, metadata_filter)
    elif container != "matroska":
        streams.carried(source, metadata_filter)
    elif portable.read(source, metadata_filter).pictures:
        metadata_filter.drop("The cover art", "WebM cannot hold it")
    return [*_changes(source, format), *_other_tracks(source), *dict.fromkeys(metadata_filter.notes)]


def _changes(source: Recording, format: str) -> Iterator[str]:
    encoding = ENCODINGS[format]
    codec = encoding.codec_for(source)
    own_codec = "pcm" if pcm.sample_type(source.codec) in pcm.SAMPLE_TYPES else source.codec
    if (encoding.container, codec) != (source.container, own_codec) or _is_other_dialect(source):
        yield (
            f"The master is {source.codec} in {source.container}, which is not written back: files come as"
            f" {format}, with the tags, cover art and chapters that it can hold."
        )
    elif source.is_high_efficiency:
        yield "HE-AAC cannot be written: files come as AAC-LC, at twice the bit rate."
    if codec in ("flac", "alac") and source.sample_bits not in (None, 8, plain_bits(source)):
        yield f"Samples of {source.sample_bits} bits cannot be written: files have {plain_bits(source)}."
    if (
        source.container in ("mp3", "aac")
        and packet_statistics.measure(source.file, source.container).changes_rate
    ):
        yield f"The master changes its sample rate on the way: files have {source.rate} Hz throughout."
    if source.channels > 2 or source.rate > 48_000:
        yield "In a format that lacks this layout or sample rate, files are mixed down or resampled."


def _is_other_dialect(source: Recording) -> bool:
    """Whether the file is QuickTime and not MP4, or Matroska and not WebM, which FFmpeg takes as one."""
    if source.container == "mov":
        return not mp4.brands(source)
    return source.container == "matroska" and b"webm" not in containers.head_of(source.file)[:64]


def _other_tracks(source: Recording) -> Iterator[str]:
    with demuxing.opened(source.file, source.container) as opened:
        if len(opened.streams.audio) > 1:
            yield "Only the first sound track is kept: the others would go out unmarked."
        if any(stream.type in ("attachment", "subtitle") for stream in opened.streams):
            yield "Attachments and subtitles are left out."
        if any(stream.disposition & av.stream.Disposition.timed_thumbnails for stream in opened.streams):
            yield "The chapters' pictures are left out."
