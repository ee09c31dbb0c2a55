"""GIF."""

import io
from collections.abc import Iterator
from pathlib import Path

from dyetrace.formats.counting import require_few
from dyetrace.formats.image import decoding, notes, palette
from dyetrace.formats.image.metadata import previews
from dyetrace.formats.image.metadata.kept import Metadata, Part
from dyetrace.formats.image.picture import Encoding, Marking, Picture, image_of

PICTURE, CONTROL, COMMENT, END = b",", b"!\xf9", b"!\xfe", b";"
XMP, ICC = b"!\xff\x0bXMP DataXMP", b"!\xff\x0bICCRGBG1012"
LOOP = b"!\xff\x0bNETSCAPE2.0"  # means nothing to a still picture
XMP_END = bytes([1, *range(255, -1, -1), 0])  # leads a reader of sub-blocks out of the bare packet
INTERLACED = 0x40


def read(data: bytes) -> Picture:
    image = decoding.opened(data, "gif")
    blocks = list(_blocks(data))
    first, *further = (block for block, _ in blocks if block.startswith(PICTURE))
    decoding.require_still(bool(further))
    losses, info, native, unknown = [notes.PALETTE], {}, [], []
    for block, content in blocks:
        if block.startswith(XMP):
            info["xmp"] = block[len(XMP) : -len(XMP_END)]
        elif block.startswith((COMMENT, ICC)) and not previews.holds_picture(content):
            native.append((b"", block))
        elif not block.startswith((PICTURE, CONTROL, LOOP)):
            unknown.append("a comment" if block.startswith(COMMENT) else notes.name_of(content[:11]))
    losses += notes.left_out(unknown)
    losses += [notes.TRAILER] * (len(data) > _start(data) + sum(len(block) for block, _ in blocks) + len(END))
    encoding = Encoding(
        "gif", Metadata.of(info, losses, native), {"interlace": first[9] & INTERLACED}, losses
    )
    return Picture(*decoding.shallow(image), encoding)


def write(picture: Picture, marking: Marking, target: Path) -> None:
    indices, colours = palette.changed(picture, marking(picture))
    image, stream, metadata = image_of(indices, "P"), io.BytesIO(), picture.encoding.metadata
    image.putpalette(colours[:, :3].tobytes())
    if colours[0, 3] == 0:
        image.info["transparency"] = 0
    image.save(stream, "gif", optimize=False, interlace=picture.encoding.options["interlace"])
    data, start = stream.getvalue(), _start(stream.getvalue())
    blocks = [block for _, block in metadata.native] + [XMP + metadata.xmp + XMP_END] * bool(metadata.xmp)
    target.write_bytes(b"".join([b"GIF89a", data[6:start], *blocks, data[start:]]))


def _start(data: bytes) -> int:
    return 13 + _palette_bytes(data[10])


def _palette_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def _blocks(data: bytes) -> Iterator[Part]:
    """Each block whole, and what its sub-blocks hold."""
    start, count = _start(data), 0
    while data.startswith((b"!", PICTURE), start):
        require_few(count := count + 1, "blocks")
        end = start + (11 + _palette_bytes(data[start + 9]) if data.startswith(PICTURE, start) else 2)
        content = bytearray()
        while size := data[end]:
            content += data[end + 1 : end + 1 + size]
            end += 1 + size
        yield data[start : end + 1], bytes(content)
        start = end + 1
    if data[start : start + 1] not in (END, b""):
        raise ValueError("A block is of no known kind")
