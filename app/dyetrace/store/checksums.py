"""Checksums of a blob's blocks, with which any range of it can be verified as it is read.

Checksum k is the CRC-32 of the blob from its start to the end of block k. So a block is verified from its
own checksum and the one before, and the last checksum is that of the whole blob, as a ZIP needs it.
They detect accidental damage, at a sixteenth of the cost of SHA-256. They are no defence against forgery.
"""

import io
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import BinaryIO

from isal.isal_zlib import crc32

BLOCK_BYTES = 2**18
CHECKSUM = struct.Struct("<I")
KEPT_BLOCKS = 4  # an assembled copy reads from two places in turn, and each read may span two blocks


class MismatchError(Exception):
    """A block is not as it was stored."""


def compute(content: BinaryIO, also: Callable[[bytes], object] | None = None) -> bytes:
    """The packed checksums of a file. Each block is passed to ``also``, such as a digest's `update`."""
    checksums, running = bytearray(), 0
    while block := content.read(BLOCK_BYTES):
        checksums += CHECKSUM.pack(running := crc32(block, running))
        if also:
            also(block)
    return bytes(checksums)


def of_whole(checksums: bytes) -> int:
    return int.from_bytes(checksums[-CHECKSUM.size :], "little")


class VerifiedReader(io.BufferedIOBase):
    """A seekable view of ``content`` that raises `MismatchError` rather than return a damaged byte."""

    def __init__(self, content: BinaryIO, size: int, checksums: bytes) -> None:
        running = [0, *(value for (value,) in CHECKSUM.iter_unpack(checksums))]

        @lru_cache(KEPT_BLOCKS)
        def block(number: int) -> bytes:
            content.seek(number * BLOCK_BYTES)
            data = content.read(BLOCK_BYTES)
            if number + 1 >= len(running) or crc32(data, running[number]) != running[number + 1]:
                raise MismatchError
            return data

        self._block, self._size, self._position = block, size, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start = self._position
        stop = self._size if size is None or size < 0 else min(start + size, self._size)
        self._position = max(start, stop)
        return b"".join(
            memoryview(self._block(first // BLOCK_BYTES))[max(0, start - first) : stop - first]
            for first in range(start - start % BLOCK_BYTES, stop, BLOCK_BYTES)
        )
