"""The index of landmarks, which all workers share. It can always be made again from the masters."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import bindparam, delete, func, select, update
from sqlalchemy.orm import Session

from dyetrace.core.arrays import Integers
from dyetrace.interfaces.finder import Hits, Landmarks
from dyetrace.store.bulk import insert_rows
from dyetrace.store.database import Database
from dyetrace.store.tables import Asset, IndexEntry, Landmark, Track

ROWS_PER_WRITE = 20_000  # so that others get the write lock while a long recording is indexed
KEYS_PER_READ = 10_000


@dataclass(frozen=True)
class IndexPartition:
    """The part of the index that one finder keeps for one workspace."""

    database: Database
    workspace_id: str
    medium: str
    version: int

    def add(self, asset_id: str, track: int, landmarks: Iterable[Landmarks]) -> None:
        """Index a track, in place of any earlier entry. A search sees all of its landmarks, or none."""
        with self.database.writing() as session:
            number = (session.scalar(select(func.max(IndexEntry.number))) or 0) + 1
            session.add(IndexEntry(number=number, asset_id=asset_id, track=track))
        for batch in landmarks:
            rows = np.unique(
                np.stack([self._salted(batch.keys), batch.values.astype(np.int64)], axis=1), axis=0
            )
            for start in range(0, len(rows), ROWS_PER_WRITE):
                with self.database.writing() as session:
                    some = rows[start : start + ROWS_PER_WRITE].tolist()
                    insert_rows(session, Landmark, ("key", "value"), some, unless_there=True, entry=number)
        with self.database.writing() as session:
            session.execute(
                delete(IndexEntry).filter_by(asset_id=asset_id, track=track).where(IndexEntry.number < number)
            )
            session.execute(update(IndexEntry).filter_by(number=number).values(version=self.version))

    def contents(self) -> dict[tuple[str, int], int | None]:
        """Each asset's tracks that belong here, with their numbers, or None if they are not indexed yet."""
        current = (IndexEntry.asset_id == Asset.id) & (IndexEntry.track == Track.number)
        query = (
            select(Asset.id, Track.number, IndexEntry.number)
            .filter_by(workspace_id=self.workspace_id, deleted_at=None)
            .join(Track, (Track.asset_id == Asset.id) & (Track.carrier == self.medium))
            .outerjoin(IndexEntry, current & (IndexEntry.version == self.version))
        )
        with self.database.reading() as session:
            return {(asset_id, track): number for asset_id, track, number in session.execute(query)}

    def look_up(self, numbers: Iterable[int], keys: Integers) -> Hits:
        """The landmarks with these keys, of the tracks with these numbers."""
        wanted, found = np.unique(self._salted(keys)).tolist(), list[Sequence[int]]()
        query = select(Landmark.key, Landmark.value, Landmark.entry).where(
            Landmark.key.in_(bindparam("keys"))
        )
        with self.database.reading() as session:
            for start in range(0, len(wanted), KEYS_PER_READ):
                with session.connection().execute(
                    query, {"keys": wanted[start : start + KEYS_PER_READ]}
                ) as rows:
                    found += rows.cursor.fetchall()
        hits = np.array(found, np.int64).reshape(-1, 3)
        salted, values, entries = hits[np.isin(hits[:, 2], list(numbers))].T
        return Hits(self._salted(salted), values, entries)

    def _salted(self, keys: Integers) -> Integers:
        """Keeps partitions apart in the one table, so that no other's hits slow one. Its own inverse."""
        digest = hashlib.sha256(f"{self.workspace_id}/{self.medium}".encode()).digest()
        return keys.astype(np.int64) ^ int.from_bytes(digest[:8], signed=True)


def drop(session: Session, asset_id: str) -> None:
    session.execute(delete(IndexEntry).filter_by(asset_id=asset_id))
