"""The few fields of MP3 frames that are read or written here (ISO/IEC 11172-3 and 13818-3)."""

import re
from typing import BinaryIO

HEADER = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xeb]")
KILOBITS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),  # MPEG-1
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
GRANULE_SAMPLES = 576
LARGEST_FRAME_BYTES = 1441
CHECKSUMS_OFFSET = 152  # from the word "Info": the sound's checksum, and then the frame's own


def frame_samples(rate: int) -> int:
    return 2 * GRANULE_SAMPLES if rate >= 32_000 else GRANULE_SAMPLES


def rate_and_channels(header: bytes) -> tuple[int, int] | None:
    """Of the frame that begins here, if one does."""
    if not HEADER.match(header) or (rate_index := header[2] >> 2 & 3) == 3:
        return None
    rate = (44_100, 48_000, 32_000)[rate_index] // {3: 1, 2: 2, 0: 4}[header[1] >> 3 & 3]
    return rate, 1 if int.from_bytes(header[3:4]) >> 6 == 3 else 2


def frame_bytes(header: bytes) -> int:
    """The size of the frame that begins here, or 0 if none does."""
    if not (form := rate_and_channels(header)):
        return 0
    rate = form[0]
    return 125 * frame_samples(rate) * KILOBITS[rate >= 32_000][header[2] >> 4] // rate + (header[2] >> 1 & 1)


def holds_frames(content: bytes) -> bool:
    """Whether three frames follow each other anywhere, as in a stream that was captured from mid-frame."""

    def follow(start: int, frames: int) -> bool:
        size = frame_bytes(content[start : start + 3])
        return size > 0 and (frames == 1 or follow(start + size, frames - 1))

    return any(follow(header.start(), 3) for header in HEADER.finditer(content))


def is_joint_stereo(frame: bytes) -> bool:
    return int.from_bytes(frame[3:4]) >> 6 == 1


def opening_windows(frame: bytes) -> int:
    """A bit for each channel, set if the frame's first granule begins with a short window (block types 2, 3).

    The frame before must end with the same kind of window, or the MDCT's aliasing does not cancel.
    """
    channels = 1 if frame[3] >> 6 == 3 else 2
    first, step = (18 + 2 * (channels - 1) + 33, 59) if frame[1] & 8 else (8 + channels + 38, 63)
    side = int.from_bytes(frame[4:20])
    return sum((side >> 126 - first - step * channel & 3 == 3) << channel for channel in range(channels))


def read_first_frame(file: BinaryIO, *, with_checksum: bool = True) -> bytes:
    """The Xing frame that FFmpeg wrote, with its stereo mode and its own checksum corrected.

    Without the checksum of the sound, the frame is valid for any other frames of the same sizes.
    """
    head = file.read(2 * LARGEST_FRAME_BYTES)
    size = file.seek(frame_bytes(head))
    if not (word := re.search(b"Xing|Info", head[:size])):
        return head[:size]
    place = word.start() + CHECKSUMS_OFFSET
    mode = b"\x40" if is_joint_stereo(head[size:]) else head[3:4]
    checked = head[:3] + mode + head[4:place] + (head[place : place + 2] if with_checksum else bytes(2))
    checksum = 0
    for byte in checked:  # CRC-16/ARC
        checksum ^= byte
        for _ in range(8):
            checksum = checksum >> 1 ^ 0xA001 * (checksum & 1)
    return checked + checksum.to_bytes(2) + head[place + 4 : size]
