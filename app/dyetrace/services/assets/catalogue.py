"""A workspace's assets as a trace searches them, and keeping the index in step with them."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Self

from sqlalchemy import ColumnElement, select

from dyetrace.copying import asset as copying
from dyetrace.core import progress
from dyetrace.core.arrays import Integers
from dyetrace.errors import GoneError
from dyetrace.interfaces.finder import Hits
from dyetrace.registry import finders
from dyetrace.services import verified
from dyetrace.services.assets.loading import load
from dyetrace.services.jobs.context import JobContext
from dyetrace.store.index import IndexPartition
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, File, Registration, Workspace
from dyetrace.tracing.catalogue import TrackId


@dataclass
class StoredCatalogue:
    """The `Catalogue` of a workspace. It remembers what it has loaded."""

    store: Store
    workspace_id: str
    fetch: Callable[[File], Path]
    scratch: Path
    _indexed: dict[str, dict[int, TrackId]] = field(default_factory=dict)
    _assets: dict[str, copying.Asset] = field(default_factory=dict)

    @classmethod
    def of(cls, context: JobContext) -> Self:
        return cls(context.store, context.job.workspace_id, context.fetch, context.scratch)

    def indexed(self, medium: str) -> dict[int, TrackId]:
        """Tracks that the index lacks are added to it first."""
        if medium not in self._indexed:
            own = self._partition(medium)
            contents = own.contents()
            if missing := [track for track, number in contents.items() if number is None]:
                for asset_id, track in missing:
                    _index(self.store, own, asset_id, track)
                contents = own.contents()
            self._indexed[medium] = {number: TrackId(*track) for track, number in contents.items() if number}
        return self._indexed[medium]

    def look_up(self, medium: str, numbers: Collection[int], keys: Integers) -> Hits:
        return self._partition(medium).look_up(numbers, keys)

    def asset(self, asset_id: str) -> copying.Asset | None:
        if asset_id not in self._assets:
            try:
                self._assets[asset_id] = load(self.store, asset_id, self.fetch, self.scratch)
            except GoneError:
                return None
        return self._assets[asset_id]

    def possible_heirs(self, asset_id: str) -> Collection[str]:
        later = (
            Asset.created_at
            > select(Asset.created_at).filter_by(id=asset_id).correlate(None).scalar_subquery()
        )
        return self._ids(later & ~Registration.is_screened)

    def distributed(self, before: datetime) -> Collection[str]:
        """The assets that have copies, of those that were registered before that time."""
        return self._ids((Registration.recipient_count > 0) & (Asset.created_at < before))

    def _ids(self, which: ColumnElement[bool]) -> set[str]:
        own = select(Asset.id).filter_by(workspace_id=self.workspace_id, deleted_at=None)
        with self.store.database.reading() as session:
            return set(session.scalars(own.join(Registration).where(which)))

    def _partition(self, medium: str) -> IndexPartition:
        return partition(self.store, self.workspace_id, medium)


def partition(store: Store, workspace_id: str, medium: str) -> IndexPartition:
    return IndexPartition(store.database, workspace_id, medium, finders()[medium].version)


def rebuild(store: Store) -> Iterator[str]:
    """Index every track afresh, and yield its asset's id. Traces go on meanwhile."""
    with store.database.reading() as session:
        workspace_ids = session.scalars(select(Workspace.id)).all()
    for each in (partition(store, id, medium) for id in workspace_ids for medium in finders()):
        for asset_id, track in each.contents():
            _index(store, each, asset_id, track)
            yield asset_id


def _index(store: Store, partition: IndexPartition, asset_id: str, number: int) -> None:
    with store.scratch.folder() as scratch, progress.stage(0, 0):
        asset = load(store, asset_id, lambda file: verified.fetch(store, file, scratch), scratch)
        track = asset.tracks[number]
        partition.add(asset_id, number, track.carrier.finder.landmarks(track.master()))
