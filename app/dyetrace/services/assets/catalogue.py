"""Keeping the index in step with the assets."""

from collections.abc import Iterator

from sqlalchemy import select

from dyetrace.core import progress
from dyetrace.registry import newest
from dyetrace.services.assets.assets import master_of
from dyetrace.store.index import IndexPartition
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Workspace


def partition(store: Store, workspace_id: str, medium: str) -> IndexPartition:
    return IndexPartition(store.database, workspace_id, medium, newest()[medium].finder.version)


def complete(store: Store, partition: IndexPartition) -> dict[int, str]:
    """The shelf's assets by number, once any that the index lacks have been added to it."""
    contents = partition.contents()
    if missing := [asset_id for asset_id, number in contents.items() if number is None]:
        for asset_id in missing:
            _index(store, partition, asset_id)
        contents = partition.contents()
    return {number: asset_id for asset_id, number in contents.items() if number is not None}


def rebuild(store: Store) -> Iterator[str]:
    """Index every asset afresh, and yield its id. Traces go on meanwhile."""
    with store.database.reading() as session:
        workspace_ids = session.scalars(select(Workspace.id)).all()
    for each in (
        partition(store, workspace_id, medium) for workspace_id in workspace_ids for medium in newest()
    ):
        for asset_id in each.contents():
            _index(store, each, asset_id)
            yield asset_id


def _index(store: Store, partition: IndexPartition, asset_id: str) -> None:
    with store.database.reading() as session:
        master = master_of(session.get_one(Asset, asset_id))
    with store.scratch.folder() as scratch, progress.stage(0, 0):
        partition.add(
            asset_id, newest()[partition.medium].finder.landmarks(store.blobs.fetch(master.name, scratch))
        )
