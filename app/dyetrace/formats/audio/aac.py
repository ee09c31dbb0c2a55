"""AAC frames: their headers, and making two streams interchangeable (ISO/IEC 14496-3, section 4.4.2)."""

from collections.abc import Iterable, Iterator

import av
import numpy as np

FRAME_SAMPLES = 1024
RATES_HZ = (96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8_000)
DATA_ELEMENT = 0x80  # with its count it fills whole bytes, and decoders pass over it
DATA_HEADER_BYTES = 2
LARGEST_DATA_BYTES = 256
MOST_STRAYING = 2.0  # matching windows give 1, or a little more with noise substitution


def rate_and_channels(header: bytes) -> tuple[int, int] | None:
    """Of the ADTS frame that begins here, if one does. The channels are its channel configuration."""
    if len(header) < 4 or header[0] != 0xFF or (rate_index := header[2] >> 2 & 15) >= len(RATES_HZ):
        return None
    return RATES_HZ[rate_index], int.from_bytes(header[2:4]) >> 6 & 7


def evened(frame: bytes, other: bytes) -> bytes:
    """The frame, padded with empty data elements to the size of ``evened(other, frame)``."""
    difference = len(other) - len(frame)
    missing = max(0, difference) + (DATA_HEADER_BYTES if abs(difference) == 1 else 0)
    count = -(-missing // LARGEST_DATA_BYTES)
    sizes = ((missing + element) // count - DATA_HEADER_BYTES for element in range(count))
    return b"".join(bytes([DATA_ELEMENT, size]) + bytes(size) for size in sizes) + frame


def joinable(pairs: Iterable[tuple[bytes, bytes]], configuration: bytes) -> Iterator[bool]:
    """For each pair of frames, whether either may follow the other stream's frame before.

    The second channel's window type cannot be read without decoding, so each join is decoded. If the windows
    match, the joined sound is as far from the mean of the two streams as they are. If not, it is aliased.
    """
    decoders = [av.CodecContext.create("aac", "r") for _ in range(3)]
    for decoder in decoders:
        decoder.extradata = configuration
    for number, pair in enumerate(pairs):
        zero, one, joined = (
            decoder.decode(av.Packet(frame))[0].to_ndarray()
            for decoder, frame in zip(decoders, (*pair, pair[number % 2]), strict=True)
        )
        straying, apart = 2 * joined - zero - one, zero - one
        yield bool(np.vdot(straying, straying) <= MOST_STRAYING * np.vdot(apart, apart))
