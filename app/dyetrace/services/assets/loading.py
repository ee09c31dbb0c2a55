"""A stored asset as its carriers need it."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from dyetrace.codes.tardos.code import unpack_biases
from dyetrace.copying import asset as copying
from dyetrace.services.assets.assets import master_of, registered
from dyetrace.store import commitments
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, File


def load(store: Store, asset_id: str, fetch: Callable[[File], Path], scratch: Path) -> copying.Asset:
    """Its master is fetched only when a track asks for it."""
    with store.database.reading() as session:
        asset = session.get_one(Asset, asset_id)
        registration, master = registered(asset), master_of(asset)
        commitments.require_as_registered(session, registration)
        key = store.vault.key(session, asset.id)
    records = [
        copying.TrackRecord(*(getattr(track, field.name) for field in fields(copying.TrackRecord)))
        for track in registration.tracks
    ]
    biases = unpack_biases(registration.packed_biases)
    return copying.Asset.of(records, key, biases, lambda: fetch(master), scratch, assembled=asset.assembled)
