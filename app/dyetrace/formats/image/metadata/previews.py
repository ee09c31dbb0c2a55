"""Finding pictures inside data whose structure is not known, such as maker notes and comments."""

import binascii
import re
import struct
from collections.abc import Iterator

JPEG_SCAN = re.compile(rb"\xff\xda\0(?:\x08\x01|\x0c\x03|\x0e\x04)")
OTHER_PICTURE = re.compile(
    rb"\x89PNG\r\n|GIF8[79]a|RIFF....WEBP|ftyp(?:hei[cx]|avif|mif1|mp4|isom|qt  )|\x0c(?:jP  |JXL )\r\n",
    re.DOTALL,
)
RAW_PICTURE = re.compile(rb"II\*\0|MM\0\*|BM....\0\0\0\0", re.DOTALL)  # too short to search for
ENCODED_RUN = re.compile(rb"[A-Za-z0-9+/\r\n]{120,}")  # base 64 or hexadecimal, and long enough for a picture
RESOURCE = re.compile(rb"8BIM(..)(.)", re.DOTALL)
THUMBNAIL_RESOURCES = (b"\x04\x09", b"\x04\x0c")


def holds_picture(data: bytes) -> bool:
    return next(_pictures(data), None) is not None


def before_picture(data: bytes) -> bytes:
    """The data up to the first sign of a picture, which need not be whole."""
    return blanked(data).partition(b"\xff\xd8\xff")[0]


def blanked(data: bytes) -> bytes:
    """The data with zeros in place of its pictures, so that all else stays where offsets point to it."""
    result = bytearray(data)
    for start, end in _pictures(data):
        result[start:end] = bytes(end - start)
    return bytes(result)


def without_thumbnails(resources: bytes) -> bytes:
    """Photoshop's image resources, which hold IPTC data and clipping paths, without their pictures."""
    kept, start = [], 0
    while head := RESOURCE.match(resources, start):
        body = start + 12 + ord(head[2]) // 2 * 2  # after a name that is padded to an even length
        if body > len(resources):
            break
        (size,) = struct.unpack_from(">I", resources, body - 4)
        end = body + size + size % 2
        if head[1] not in THUMBNAIL_RESOURCES:
            kept.append(resources[start:end])
        start = end
    return blanked(b"".join(kept) + resources[start:])


def _pictures(data: bytes) -> Iterator[tuple[int, int]]:
    """Where each picture starts and ends. One of unknown length is taken to fill the rest."""
    end = 0
    while scan := JPEG_SCAN.search(data, end):
        # Some cameras overwrite a preview's first byte, so its start is known by the next two.
        start = max(data.rfind(b"\xd8\xff", end, scan.start()) - 1, end)
        end = data.find(b"\xff\xd9", scan.end()) % (len(data) + 1) + 2
        yield start, min(end, len(data))
    if other := OTHER_PICTURE.search(data):
        yield other.start(), len(data)
    for run in ENCODED_RUN.finditer(data):
        if any(
            JPEG_SCAN.search(plain) or OTHER_PICTURE.search(plain) or RAW_PICTURE.match(plain)
            for plain in _readings(b"".join(run[0].split()))
        ):
            yield run.span()


def _readings(digits: bytes) -> Iterator[bytes]:
    """The digits decoded as base64 and as hexadecimal, at each alignment, since text may precede them."""
    for skipped in range(4):
        yield binascii.a2b_base64(digits[skipped:][: (len(digits) - skipped) // 4 * 4])
    hexadecimal = re.sub(rb"[^0-9a-fA-F]", b"", digits)
    for skipped in range(2):
        yield binascii.a2b_hex(hexadecimal[skipped:][: (len(hexadecimal) - skipped) // 2 * 2])
