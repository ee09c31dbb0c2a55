"""Checksums of a blob's blocks, with which any range of it can be verified as it is read.

Checksum k is the CRC-32 of the blob from its start to the end of block k. So a run of blocks is verified
from the checksums at its two ends, and the last checksum is that of the whole blob, as a ZIP needs it.
They detect accidental damage, at a sixteenth of the cost of SHA-256. They are no defence against forgery.
"""

import io
import struct
from collections.abc import Callable
from typing import BinaryIO

from isal.isal_zlib import crc32

# Small blocks spare a short read, and few blocks keep the checksums of a large blob small.
LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES, USUAL_BLOCK_COUNT = 2**12, 2**18, 1024
CHECKSUM = struct.Struct("<I")
KEPT_BLOCKS = 2  # an assembled copy reads from two places in turn


class MismatchError(Exception):
    """A block is not as it was stored."""


def block_bytes(size: int) -> int:
    """The block size for a blob. Stored checksums depend on it, so it must never change."""
    return min(max(LEAST_BLOCK_BYTES, 1 << (size // USUAL_BLOCK_COUNT).bit_length()), MOST_BLOCK_BYTES)


def compute(content: BinaryIO, size: int, also: Callable[[bytes], object] | None = None) -> bytes:
    """The packed checksums of a file. What is read is passed to ``also``, such as a digest's `update`."""
    checksums, running, step = bytearray(), 0, block_bytes(size)
    while data := content.read(MOST_BLOCK_BYTES):
        for start in range(0, len(data), step):
            checksums += CHECKSUM.pack(running := crc32(memoryview(data)[start : start + step], running))
        if also:
            also(data)
    return bytes(checksums)


def of_whole(checksums: bytes) -> int:
    return int.from_bytes(checksums[-CHECKSUM.size :], "little")


class VerifiedReader(io.BufferedIOBase):
    """A seekable view of ``content`` that raises `MismatchError` rather than return a damaged byte."""

    def __init__(self, content: BinaryIO, size: int, checksums: bytes) -> None:
        self._content, self._size, self._block, self._position = content, size, block_bytes(size), 0
        self._running = [0, *(value for (value,) in CHECKSUM.iter_unpack(checksums))]
        self._kept: dict[int, bytes] = {}  # the blocks in which the latest reads ended, by number

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start = self._position
        stop = self._size if size is None or size < 0 else min(start + size, self._size)
        if stop <= start:
            return b""
        first, last = start // self._block, (stop - 1) // self._block
        kept = self._kept.pop(first, b"")
        data = kept + self._verified(first + bool(kept), last + 1)
        if stop % self._block:
            self._kept[last] = data[(last - first) * self._block :]
            self._kept = dict(list(self._kept.items())[-KEPT_BLOCKS:])
        self._position = stop
        return data[start - first * self._block : stop - first * self._block]

    def _verified(self, first: int, stop: int) -> bytes:
        """The blocks from number ``first`` up to ``stop``, fetched in one read."""
        self._content.seek(first * self._block)
        data = self._content.read((stop - first) * self._block)
        if stop >= len(self._running) or crc32(data, self._running[first]) != self._running[stop]:
            raise MismatchError
        return data
