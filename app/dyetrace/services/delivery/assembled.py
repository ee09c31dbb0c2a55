"""Copies that are assembled from an asset's two stored variants as they are downloaded."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from isal.isal_zlib import crc32

from dyetrace.core.arrays import Bits
from dyetrace.formats.assembly import Assembly
from dyetrace.services import verified
from dyetrace.store.opening import Store
from dyetrace.store.tables import File, FileSummary, now


@dataclass
class AssembledCopy:
    store: Store
    variants: File
    copy_id: str
    format: str
    codeword: Bits

    @cached_property
    def summary(self) -> FileSummary:
        with self.store.database.reading() as session:
            if stored := session.get(FileSummary, (self.copy_id, self.format)):
                return stored
        with verified.opened(self.store, self.variants) as content:
            size = Assembly(content).size
        return FileSummary(
            copy_id=self.copy_id,
            format=self.format,
            size=size,
            etag=hashlib.sha256(f"{self.variants.sha256}/{self.copy_id}".encode()).hexdigest(),
            content_type=self.variants.content_type,
            suffix=self.variants.suffix,
            made_at=now(),
        )

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        if start == 0:
            verified.verify_ahead(self.store, self.variants)
        with verified.opened(self.store, self.variants) as content:
            yield from Assembly(content).chunks(self.codeword, start, stop)

    def crc32(self) -> int:
        """The copy's CRC-32. It takes reading the whole copy, so it is stored."""
        if (checksum := self.summary.crc32) is None:
            checksum = 0
            for chunk in self.chunks(0, self.summary.size):
                checksum = crc32(chunk, checksum)
            self.summary.crc32 = checksum
            with self.store.database.writing() as session:
                session.merge(self.summary)
        return checksum
