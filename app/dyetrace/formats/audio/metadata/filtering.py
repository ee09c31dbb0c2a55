"""Which pieces of a master's metadata may go out with a marked file."""

import binascii
import re

from dyetrace.formats.audio import mp3

LARGEST_PIECE_BYTES = 2**26  # and all pieces together, since they are held in memory
LARGEST_FILLER_BYTES = 2**20
LARGEST_OPAQUE_BYTES = 2**15  # editors' markers and overviews fit; a fifth of a second of a CD does not
TEXT_SHARE = 0.98
SOUND = re.compile(
    rb"WAVE(?:fmt |JUNK|bext|ds64)|AIF[FC](?:COMM|FVER)|fLaC[\x00\x80]\x00\x00\x22|OggS\x00\x02|#!AMR"
    rb"|caff\x00\x01|ftyp(?:M4[ABP] |mp4[12]|iso[m2-6]|3gp|qt  |dash)|\x1a\x45\xdf\xa3.{1,8}\x42\x86"
    rb"|(\xff[\xf1\xf9].)(?>.{4,1500}?\1){8}",  # ADTS repeats its first three bytes in every frame
    re.DOTALL,
)
PICTURE = re.compile(
    rb"\xff\xd8\xff(?:[\xe0-\xef\xfe]..[A-Za-z]{3}|\xdb\x00[\x43\x84])|\x89PNG\r\n|GIF8[79]a|WEBPVP8|ftypavif"
    rb"|BM....\x00{4}..\x00\x00[\x0c\x28\x6c\x7c]\x00{3}",
    re.DOTALL,
)
BASE64 = re.compile(rb"[A-Za-z0-9+/\r\n]{1024,}")
CONTROLS = bytes([*range(1, 9), *range(14, 32)])
CHECKSUM = re.compile(r"md5|crc|sha-?(1|256|512)|checksum|accuraterip", re.IGNORECASE)


class MetadataFilter:
    """Its ``notes`` say what it held back, and why."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._room = LARGEST_PIECE_BYTES

    def drop(self, what: str, why: str) -> None:
        self.notes.append(f"{what} is left out: {why}.")

    def passes(self, name: str, content: bytes, *, is_table: bool = False) -> bool:
        """``is_table`` is for binary pieces that are known to hold no sound, however long they are."""
        if "c2pa" in name.lower() or re.search(rb"jumb.{4}jumdc2pa", content[:512], re.DOTALL):
            why = "it is a content signature (C2PA), which marking breaks. Sign the marked file again"
        elif CHECKSUM.search(name):
            why = "it is a checksum of the unmarked sound"
        elif len(content) > self._room:
            why = f"no more than {LARGEST_PIECE_BYTES >> 20} MB of metadata is kept"
        elif not is_table and _may_hold_sound(content):
            why = "it could hold unmarked sound"
        else:
            self._room -= len(content)
            return True
        self.drop(f"The metadata {name.strip()[:40]!r}", why)
        return False


def blanked(filler: bytes) -> bytes:
    """Spare room may hold whatever was in the file before."""
    return bytes(min(len(filler), LARGEST_FILLER_BYTES))


def _may_hold_sound(content: bytes) -> bool:
    if SOUND.search(content) or mp3.holds_frames(content):
        return True
    if PICTURE.search(content, 0, LARGEST_OPAQUE_BYTES):
        return False
    if len(content.translate(None, CONTROLS).decode(errors="ignore").encode()) < TEXT_SHARE * len(content):
        return len(content) > LARGEST_OPAQUE_BYTES
    runs = (run.translate(None, b"\r\n") for run in BASE64.findall(content))
    return any(_may_hold_sound(binascii.a2b_base64(run[: len(run) // 4 * 4])) for run in runs)
