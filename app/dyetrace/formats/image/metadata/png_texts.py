"""PNG's text chunks, less the pictures that they hold in base64 or hexadecimal."""

import re
import zlib
from collections.abc import Iterable

from dyetrace.errors import TooLargeError
from dyetrace.formats.image import notes
from dyetrace.formats.image.metadata import exif, previews, xmp
from dyetrace.formats.image.metadata.kept import Part

NAMES = (b"tEXt", b"zTXt", b"iTXt")
XMP_KEYWORD = b"XML:com.adobe.xmp"
RAW_PROFILE = re.compile(rb"\n(\w+)\n *\d+\n([0-9a-f\n]*)")  # how ImageMagick and GIMP store metadata
PROFILE_LINE_BYTES = 36


def cleaned(chunks: Iterable[Part], losses: list[str], most_bytes: int) -> tuple[list[Part], bytes]:
    """The chunks to keep, and the XMP packet that was among them. Notes are added to ``losses``."""
    kept, packet = [], b""
    for name, body in chunks:
        keyword, text = _unpacked(name, body, most_bytes + 1)
        if (most_bytes := most_bytes - len(text)) < 0:
            raise TooLargeError("The picture's text chunks unpack to a vast size. Save it without them.")
        if keyword == XMP_KEYWORD:
            packet = text
        elif keyword.startswith(b"Raw profile type ") and (profile := RAW_PROFILE.fullmatch(text)):
            kept.append(
                (b"zTXt", keyword + b"\0\0" + zlib.compress(_profile(profile[1], profile[2], losses)))
            )
        elif previews.holds_picture(text):
            losses.append(notes.PREVIEWS)
        else:
            kept.append((name, body))
    return kept, packet


def _unpacked(name: bytes, body: bytes, most_bytes: int) -> tuple[bytes, bytes]:
    keyword, _, text = body.partition(b"\0")
    packed = name == b"zTXt" or (name == b"iTXt" and text.startswith(b"\1"))
    if name != b"tEXt":
        text = text[1:] if name == b"zTXt" else text[2:].split(b"\0", 2)[-1]
    return keyword, zlib.decompressobj().decompress(text, most_bytes) if packed else text


def _profile(kind: bytes, digits: bytes, losses: list[str]) -> bytes:
    data = bytes.fromhex(digits.decode())
    if data.startswith((exif.PREFIX, b"II*\0", b"MM\0*")):
        clean = exif.PREFIX + exif.cleaned(data, losses)
    elif kind == b"xmp":
        clean = xmp.cleaned(data, losses)
    else:
        clean = previews.without_thumbnails(data)
        losses.extend([notes.PREVIEWS] * (clean != data))
    return b"\n%s\n%8d\n%s\n" % (kind, len(clean), clean.hex("\n", -PROFILE_LINE_BYTES).encode())
