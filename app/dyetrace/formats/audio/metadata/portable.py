"""Text tags, pictures and chapters, in a form that any container's writer can take."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition
from PIL import Image

from dyetrace.formats.audio import containers, demuxing
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.metadata import id3
from dyetrace.formats.audio.metadata.filtering import LARGEST_PIECE_BYTES, MetadataFilter


class Names(NamedTuple):
    id3: str
    comment: str
    mp4: str = ""
    riff: str = ""


# By FFmpeg's names. Any other tag goes under its own name, where the container allows that.
NAMES = {
    "title": Names("TIT2", "TITLE", "©nam", "INAM"),
    "artist": Names("TPE1", "ARTIST", "©ART", "IART"),
    "album": Names("TALB", "ALBUM", "©alb", "IPRD"),
    "album_artist": Names("TPE2", "ALBUMARTIST", "aART"),
    "composer": Names("TCOM", "COMPOSER", "©wrt"),
    "performer": Names("TPE3", "PERFORMER"),
    "publisher": Names("TPUB", "PUBLISHER"),
    "genre": Names("TCON", "GENRE", "©gen", "IGNR"),
    "date": Names("TDRC", "DATE", "©day", "ICRD"),
    "track": Names("TRCK", "TRACKNUMBER", "trkn", "IPRT"),
    "disc": Names("TPOS", "DISCNUMBER", "disk"),
    "copyright": Names("TCOP", "COPYRIGHT", "cprt", "ICOP"),
    "comment": Names("COMM", "COMMENT", "©cmt", "ICMT"),
    "lyrics": Names("USLT", "LYRICS", "©lyr"),
    "grouping": Names("TIT1", "GROUPING", "©grp"),
    "language": Names("TLAN", "LANGUAGE"),
    "isrc": Names("TSRC", "ISRC"),
    "bpm": Names("TBPM", "BPM"),
}
ALIASES = {names.id3.lower(): name for name, names in NAMES.items()} | {"trc": "isrc", "author": "artist"}
# Tags whose names begin so describe the old file, not the recording.
TECHNICAL = (
    *("encoder", "major_brand", "minor_version", "compatible_brands", "handler_name", "vendor_id"),
    *("duration", "itunsmpb", "id3v2_priv", "waveformatextensible", "coverart"),
)
PICTURE_KINDS = {"Cover (front)": 3, "Cover (back)": 4}  # as ID3 and FLAC number them; 0 is any other
LATEST_MS = 2**32 - 1
SILENT_MP3 = 3 * b"\xff\xfb\x14\xc0".ljust(96, b"\0")


@dataclass(frozen=True)
class Picture:
    kind: int
    content_type: str
    description: str
    width: int
    height: int
    content: bytes


@dataclass(frozen=True)
class Chapter:
    start_ms: int
    end_ms: int
    title: str


@dataclass(frozen=True)
class PortableMetadata:
    tags: Mapping[str, str]
    pictures: Sequence[Picture]
    chapters: Sequence[Chapter]


def read(source: Recording, metadata_filter: MetadataFilter) -> PortableMetadata:
    with _opened(source) as opened:
        found = {name.lower(): text for name, text in opened.metadata.items()}
        tags = {
            "lyrics" if name.startswith("lyrics-") else ALIASES.get(name, name): text
            for name, text in {**_hidden_id3v1(source), **source.tags, **found}.items()
            if not name.startswith(TECHNICAL) and (name, text) != ("language", "und")
            if metadata_filter.passes(name, text.encode())
        }
        pictures = [
            replace(picture, content=content)
            for picture in (*_pictures(opened), *_coverart(source))
            if (content := metadata_filter.replaced("picture", picture.content))
        ]
        return PortableMetadata(
            tags, pictures, sorted(_chapters(opened), key=lambda chapter: chapter.start_ms)
        )


def _opened(source: Recording) -> AbstractContextManager[InputContainer]:
    """FFmpeg misreads ID3 frames that are unsynchronised or compressed, so it is given those decoded."""
    tags = containers.id3_tags(source.file, source.container, LARGEST_PIECE_BYTES)
    if not id3.is_encoded(tags):
        return demuxing.opened(source.file, source.container)
    return _in_memory(id3.filtered(tags, MetadataFilter()) + SILENT_MP3)


def _hidden_id3v1(source: Recording) -> dict[str, str]:
    """An ID3v1 tag that follows other final tags, since `demuxing.opened` hides them all from FFmpeg."""
    trailers = containers.trailers(source.file) if source.container in ("mp3", "aac") else []
    if source.tags.keys() - {"encoder"} or len(trailers) < 2 or trailers[0][0] != "ID3v1":
        return {}
    with source.file.open("rb") as file:
        file.seek(trailers[0][1])
        with _in_memory(SILENT_MP3 + file.read()) as opened:
            return dict(opened.metadata)


def _in_memory(mp3: bytes) -> InputContainer:
    return av.open(io.BytesIO(mp3), "r", "mp3", metadata_errors=demuxing.WESTERN_TEXT)


def _pictures(opened: InputContainer) -> Iterator[Picture]:
    wanted = Disposition.attached_pic
    streams = {
        stream.index: stream
        for stream in opened.streams.video
        if stream.disposition & (wanted | Disposition.timed_thumbnails) == wanted and stream.codec_context
    }
    with suppress(av.FFmpegError):
        for packet in islice(opened.demux(list(streams.values())), len(streams)):
            stream = streams[packet.stream.index]
            yield Picture(
                PICTURE_KINDS.get(stream.metadata.get("comment", "Cover (front)"), 0),
                "image/" + stream.codec_context.name.replace("mjpeg", "jpeg"),
                stream.metadata.get("title", ""),
                stream.width,
                stream.height,
                bytes(packet),
            )


def _coverart(source: Recording) -> Iterator[Picture]:
    """The pictures of the older Vorbis comment, which FFmpeg gives as text, joined by semicolons."""
    for text in filter(None, source.tags.get("coverart", "").split(";")):
        with suppress(ValueError, OSError, Image.DecompressionBombError):
            content = base64.b64decode(text + "==")
            with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "GIF", "BMP", "WEBP")) as image:
                yield Picture(3, image.get_format_mimetype() or "", "", *image.size, content)


def _chapters(opened: InputContainer) -> Iterator[Chapter]:
    for chapter in opened.chapters():
        tick = 1000 * (chapter["time_base"] or 0)
        start, end = (
            min(max(0, round(time * tick)), LATEST_MS) for time in (chapter["start"], chapter["end"])
        )
        titles = (text for name, text in chapter["metadata"].items() if name.lower() == "title")
        yield Chapter(start, max(start, end), next(titles, ""))
