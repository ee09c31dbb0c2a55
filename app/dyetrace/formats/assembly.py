"""Copies that are put together from stored pieces, with no encoding and no storage for each recipient.

A recording is stored twice, with opposite marks, as variants whose pieces are of equal sizes. Piece k of a
copy comes from the variant that symbol k of its codeword names, and the codeword repeats to the end.

The file holds a header, the offsets at which the pieces end, what goes before the sound in every copy,
and the two variants.
"""

import shutil
import struct
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np

from dyetrace.core.arrays import Bits, Integers
from dyetrace.errors import DyetraceError

MAGIC = b"dyetrace assembly 0\n"
HEADER = struct.Struct(f"<{len(MAGIC)}s8sQQ")  # the format, the number of pieces, and the size of the head
OFFSET = np.dtype("<i8")
CHUNK_BYTES = 2**20  # from a bucket, each chunk costs two requests


def write(file: BinaryIO, format: str, head: bytes, variants: Sequence[BinaryIO], ends: Integers) -> None:
    """Store the variants for the symbols 0 and 1, each from its present position."""
    file.write(HEADER.pack(MAGIC, format.encode(), len(ends), len(head)))
    file.write(ends.astype(OFFSET).tobytes() + head)
    for variant in variants:
        shutil.copyfileobj(variant, file)


class Assembly:
    """Reads copies out of an open file of pieces, in which it seeks. All have one ``format`` and ``size``."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        magic, format, pieces, self._head = HEADER.unpack(self._read(0, HEADER.size))
        if magic != MAGIC:
            raise DyetraceError("The asset's stored pieces are damaged. Register its master again.")
        self._ends = np.frombuffer(self._read(HEADER.size, pieces * OFFSET.itemsize), OFFSET)
        self._sound = int(self._ends[-1])
        self._start = HEADER.size + self._ends.nbytes
        self._variants = self._start + self._head
        self.format: str = format.rstrip(b"\0").decode()
        self.size: int = self._head + self._sound
        self._read(self._variants + 2 * self._sound - 1, 1)  # fail now if truncated, not in a download

    def chunks(self, codeword: Bits, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """The bytes from ``start`` up to ``stop`` of the copy that carries ``codeword``."""
        stop = self.size if stop is None else min(stop, self.size)
        for first, last in _steps(max(0, start), min(stop, self._head)):
            yield self._read(self._start + first, last - first)
        for first, last in _steps(max(start, self._head), stop):
            yield self._chosen(codeword, first - self._head, last - self._head)

    def _chosen(self, codeword: Bits, start: int, stop: int) -> bytes:
        variants = [
            memoryview(self._read(self._variants + symbol * self._sound + start, stop - start))
            for symbol in (0, 1)
        ]
        first, last = np.searchsorted(self._ends, (start, stop - 1), "right")
        symbols = codeword[np.arange(first, last + 1) % len(codeword)].tolist()
        ends = (self._ends[first : last + 1] - start).tolist()
        pieces = zip(symbols, [0, *ends], ends, strict=False)
        return b"".join([variants[symbol][begin:end] for symbol, begin, end in pieces])

    def _read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        if len(content := self._file.read(size)) < size:
            raise DyetraceError("The asset's stored pieces are truncated. Register its master again.")
        return content


def _steps(start: int, stop: int) -> Iterator[tuple[int, int]]:
    return ((first, min(stop, first + CHUNK_BYTES)) for first in range(start, stop, CHUNK_BYTES))
