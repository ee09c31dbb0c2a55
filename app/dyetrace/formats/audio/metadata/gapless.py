"""Apple's iTunSMPB tag, which tells players how much of the decoded sound is the encoder's."""

import re
from pathlib import Path

from dyetrace.formats.audio import aac, mp3, packet_statistics
from dyetrace.formats.audio.decode import Recording

NAME = "iTunSMPB"
FIELDS = re.compile(
    r" [0-9A-F]{8} ([0-9A-F]{8}) [0-9A-F]{8} ([0-9A-F]{16})(?: [0-9A-F]{8}){2}", re.IGNORECASE
)


def renewed(content: bytes, source: Recording, plain: Path, container: str) -> bytes:
    """``content`` at the same length, with the tag's delay and padding corrected for the file ``plain``."""
    for encoding, skip in (("latin-1", 0), ("utf-16-le", 0), ("utf-16-le", 1), ("utf-16-be", 1)):
        if found := FIELDS.search(content[skip:].decode(encoding, "replace")):
            old, new = (
                packet_statistics.measure(source.file, source.container),
                packet_statistics.measure(plain, container),
            )
            delay, samples = max(0, int(found[1], 16) - old.delay + new.delay) % 2**32, int(found[2], 16)
            frame = mp3.frame_samples(source.rate) if container == "mp3" else aac.FRAME_SAMPLES
            padding = max(0, new.packets * frame - delay - samples) % 2**32
            fields = f" {0:08X} {delay:08X} {padding:08X} {samples:016X} {0:08X} {0:08X}"
            return content.replace(found[0].encode(encoding), fields.encode(encoding))
    return content
