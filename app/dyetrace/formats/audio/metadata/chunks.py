"""The chunks of WAV and AIFF that lie around the samples: bext, iXML, cue points, tags and the rest."""

import struct
from collections.abc import Iterable

from dyetrace.formats.audio import containers
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.metadata import id3, new_id3, portable, streams
from dyetrace.formats.audio.metadata.filtering import LARGEST_PIECE_BYTES, MetadataFilter, blanked

# For each container: the chunks that describe the samples, that hold them, and that hold ID3 tags.
ESSENTIALS = {"wav": (b"fmt ", b"data", b"id3 "), "aiff": (b"COMM", b"SSND", b"ID3 ")}
FILLERS = (b"JUNK", b"junk", b"PAD ", b"FLLR")
TABLES = (b"cue ", b"plst", b"smpl", b"MARK", b"chna", b"r64m")
LEAST_DESCRIPTION_BYTES = 16

Chunk = tuple[bytes, bytes]


def description(source: Recording) -> bytes:
    """The source's fmt or COMM chunk, or nothing if it is not there or does not describe ``source``."""
    wanted = ESSENTIALS[source.container][0]
    with source.file.open("rb") as file:
        for name, start, size in containers.chunks(source.file):
            if name == wanted and LEAST_DESCRIPTION_BYTES <= size < 2**10:
                file.seek(start)
                own = file.read(size)
                is_true = name == b"COMM" or own[2:8] == struct.pack("<HI", source.channels, source.rate)
                return own if is_true else b""
    return b""


def carried(source: Recording, container: str, metadata_filter: MetadataFilter) -> list[Chunk]:
    """The chunks to write, in order. The format and data chunks are empty, for the writer to fill."""
    describing, holding, tagging = ESSENTIALS[container]
    if source.container == container:
        kept, tag = _filtered(source, metadata_filter), streams.leading_tags(source, metadata_filter)
    else:
        known = portable.read(source, metadata_filter)
        kept, tag = _info(known) if container == "wav" else [], new_id3.made(known)
    names = [name for name, _ in kept]
    before = [] if describing in names else [(describing, b"")]
    after = [] if holding in names else [(holding, b"")]
    return before + kept + after + ([(tagging, tag)] if tag else [])


def joined(chunks: Iterable[Chunk], order: str) -> bytes:
    return b"".join(
        struct.pack(order + "4sI", name, len(content)) + content + bytes(len(content) % 2)
        for name, content in chunks
    )


def _filtered(source: Recording, metadata_filter: MetadataFilter) -> list[Chunk]:
    kept: list[Chunk] = []
    essentials, end = list(ESSENTIALS[source.container][:2]), 0
    with source.file.open("rb") as file:
        for name, start, size in containers.chunks(source.file):
            end = start + size
            if name in essentials:
                essentials.remove(name)
                kept.append((name, b""))
                continue
            file.seek(start)
            content = file.read(min(size, LARGEST_PIECE_BYTES + 1))
            if name in ESSENTIALS[source.container][:2] or content.startswith(b"wavl"):
                metadata_filter.drop(f"A second {name.decode()!r} chunk", "it could hold unmarked sound")
            elif name == b"levl":
                metadata_filter.drop("The peak envelope", "it describes the unmarked sound")
            elif name in FILLERS:
                kept.append((name, blanked(content)))
            elif name.lower() == b"id3 ":
                kept.append((name, id3.filtered(content, metadata_filter)))
            elif name != b"ds64" and metadata_filter.passes(
                name.decode(), content, is_table=_is_table(name, content)
            ):
                kept.append((name, content))
        file.seek(min(end, source.file.stat().st_size))
        if file.read(LARGEST_PIECE_BYTES).strip(b"\0")[1:]:
            metadata_filter.drop("What follows the last chunk", "it could hold unmarked sound")
    return kept


def _is_table(name: bytes, content: bytes) -> bool:
    return name in TABLES or (name == b"LIST" and content.startswith(b"adtl") and b"file" not in content)


def _info(known: portable.PortableMetadata) -> list[Chunk]:
    """A RIFF INFO list with the commonest tags, for programs that do not look for ID3 in a WAV file."""
    entries = [
        (portable.NAMES[name].riff.encode(), text.encode() + b"\0")
        for name, text in known.tags.items()
        if name in portable.NAMES and portable.NAMES[name].riff
    ]
    return [(b"LIST", b"INFO" + joined(entries, "<"))] if entries else []
