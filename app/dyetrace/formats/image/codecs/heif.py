"""What HEIC and AVIF have in common: the boxes of their container."""

import io
import re
import struct

from dyetrace.formats.boxes import places
from dyetrace.formats.image import decoding, notes

USUAL = (b"ftyp", b"meta", b"mdat", b"free", b"skip", b"moov")
ALTERNATIVES = b"altr"  # a group of renderings of one picture, which have notes of their own
SIGNS = {  # patterns in the meta box that show items which a marked file leaves out
    rb"thmb": notes.PREVIEWS,
    rb"tmap|hdrgainmap": notes.GAIN_MAP,
    rb"auxid:2|auxiliary:depth|aux:(?!hdrgainmap)": notes.DEPTH_MAPS,
}


def checked(data: bytes) -> dict[bytes, slice]:
    """Where each top-level box's content lies, unless a picture or tile in the file is beyond the limit."""
    boxes: dict[bytes, slice] = {}
    for name, start, end in places(io.BytesIO(data), 0, len(data)):
        boxes.setdefault(name, slice(start, end))
    for extent in re.findall(rb"\0\0\0\x14ispe\0\0\0\0(.{8})", data[boxes[b"meta"]], re.DOTALL):
        width, height = struct.unpack(">II", extent)
        decoding.require_within_limit(width * height)
    return boxes


def surveyed(data: bytes) -> tuple[bytes, list[str]]:
    """A master's box of items and properties, and notes on what is left out of it."""
    boxes = checked(data)
    items = data[boxes[b"meta"]]
    losses = notes.left_out(notes.name_of(name) for name in boxes if name not in USUAL)
    losses += [notes.GROUPS] * any(kind != ALTERNATIVES for kind in _group_kinds(items))
    return items, losses + [note for sign, note in SIGNS.items() if re.search(sign, items)]


def _group_kinds(items: bytes) -> list[bytes]:
    stream = io.BytesIO(items)
    lists = [(start, end) for name, start, end in places(stream, 4, len(items)) if name == b"grpl"]
    return [name for start, end in lists for name, _, _ in places(stream, start, end)]
