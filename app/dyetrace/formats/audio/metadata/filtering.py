"""Which pieces of a master's metadata may go out with a marked file."""

import binascii
import re
from collections.abc import Mapping

from dyetrace.formats.audio import mp3
from dyetrace.formats.counting import require_few

LARGEST_PIECE_BYTES = 2**26  # and all pieces together, since they are held in memory
MOST_PIECES = 50_000
LARGEST_FILLER_BYTES = 2**20
LARGEST_OPAQUE_BYTES = 2**15  # enough for editors' markers, but under 0.2 s of CD audio
TEXT_SHARE = 0.98
SOUND = re.compile(
    rb"WAVE(?:fmt |JUNK|bext|ds64)|AIF[FC](?:COMM|FVER)|fLaC[\x00\x80]\x00\x00\x22|OggS\x00\x02|#!AMR"
    rb"|caff\x00\x01|ftyp(?:M4[ABP] |mp4[12]|iso[m2-6]|3gp|qt  |dash)|\x1a\x45\xdf\xa3.{1,8}\x42\x86"
    rb"|(\xff[\xf1\xf9].)(?>.{4,1500}?\1){8}",  # ADTS repeats its first three bytes in every frame
    re.DOTALL,
)
PICTURE_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG\r\n|GIF8[79]a|RIFF....WEBP|....ftyp(?:avif|hei[cx]|mif1)|II\*\x00|MM\x00\*"
    rb"|BM.{12}[\x0c\x28\x6c\x7c]\x00{3}",
    re.DOTALL,
)
# Longer signatures, which other data is unlikely to hold by chance.
PICTURE_WITHIN = re.compile(
    rb"\xff\xd8\xff(?:[\xe0-\xef\xfe]..[A-Za-z]{3}|\xdb\x00[\x43\x84])|\x89PNG\r\n|GIF8[79]a.{4}[\x80-\xff].\x00"
    rb"|RIFF....WEBPVP8|\x00.ftyp(?:avif|hei[cx])|BM....\x00{4}..\x00\x00[\x0c\x28\x6c\x7c]\x00{3}",
    re.DOTALL,
)
BASE64 = re.compile(rb"[A-Za-z0-9+/]{1024,}")
CONTROLS = bytes([*range(1, 9), *range(14, 32)])
CHECKSUM = re.compile(r"md5|crc|sha-?(1|256|512)|checksum|accuraterip", re.IGNORECASE)
HOLDS_SOUND = "it could hold unmarked sound"
HOLDS_PICTURE = "it holds a picture in a form that cannot be marked"


class MetadataFilter:
    """Decides on each piece of metadata, and puts the recipient's pictures in place of the master's.

    A picture whose replacement in ``covers`` is empty is left out.
    ``notes`` say what it held back, and why. ``pictures`` are the master's pictures that it let through.
    """

    def __init__(self, covers: Mapping[bytes, bytes] | None = None) -> None:
        self.notes: list[str] = []
        self.pictures: list[bytes] = []
        self._covers = covers or {}
        self._room, self._count = LARGEST_PIECE_BYTES, 0

    def drop(self, what: str, why: str) -> None:
        self.notes.append(f"{what} is left out: {why}.")

    def passes(self, name: str, content: bytes, *, is_table: bool = False) -> bool:
        """Whether a piece may be copied as it is. ``is_table`` is for those known to hold only numbers."""
        if any(original in content for original in self._covers):
            return self._admits(name, content, HOLDS_PICTURE)
        return self._admits(name, content, None if is_table else _objection(content))

    def replaced(self, name: str, content: bytes) -> bytes | None:
        """What goes out for a value that may be a picture's file: the marked picture, itself, or nothing."""
        if not PICTURE_START.match(content) and content not in self._covers:
            return content if self.passes(name, content) else None
        if not self._admits(name, content, HOLDS_SOUND if _holds_sound_file(content) else None):
            return None
        self.pictures.append(content)
        return self._covers.get(content, content) or None

    def _admits(self, name: str, content: bytes, objection: str | None) -> bool:
        self._count += 1
        require_few(self._count, "tags", MOST_PIECES)
        if "c2pa" in name.lower() or _is_content_signature(content):
            objection = "it is a content signature (C2PA), which marking breaks. Sign the marked file again"
        elif CHECKSUM.search(name):
            objection = "it is a checksum of the unmarked sound"
        elif len(content) > self._room:
            objection = f"no more than {LARGEST_PIECE_BYTES >> 20} MB of metadata is kept"
        if objection:
            self.drop(f"The metadata {name.strip()[:40]!r}", objection)
        else:
            self._room -= len(content)
        return not objection


def blanked(filler: bytes) -> bytes:
    """Zeros in place of padding, which may hold leftovers of the unmarked sound."""
    return bytes(min(len(filler), LARGEST_FILLER_BYTES))


def _is_content_signature(content: bytes) -> bool:
    """A picture may carry a signature of its own, which is no reason to leave the picture out."""
    return not PICTURE_START.match(content) and bool(re.search(rb"(?s)jumb.{4}jumdc2pa", content[:512]))


def _holds_sound_file(content: bytes) -> bool:
    return bool(SOUND.search(content)) or mp3.holds_frames(content)


def _objection(content: bytes) -> str | None:
    """Why a piece whose structure is unknown must not be copied, if there is a reason."""
    if _holds_sound_file(content):
        return HOLDS_SOUND
    if PICTURE_WITHIN.search(content):
        return HOLDS_PICTURE
    if len(content.translate(None, CONTROLS).decode(errors="ignore").encode()) < TEXT_SHARE * len(content):
        return HOLDS_SOUND if len(content) > LARGEST_OPAQUE_BYTES else None
    # Base64 may be in UTF-16 or broken into lines, and may follow its tag's name without a gap.
    for run in BASE64.findall(content.replace(b"&#xA;", b"").translate(None, b"\0\r\n")):
        for skip in range(4):
            whole = run[skip : len(run) - (len(run) - skip) % 4]
            decoded = binascii.a2b_base64(whole)
            if objection := _objection(decoded if skip == 0 else decoded[:LARGEST_OPAQUE_BYTES]):
                return objection
    return None
