"""Keeping a registered picture from going out unmarked as a recording's cover."""

import hashlib
from dataclasses import replace

from sqlalchemy import select

from dyetrace.copying import asset as copying
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset


def without_masters_as_covers(store: Store, asset: Asset, loaded: copying.Asset) -> copying.Asset:
    """The asset, withholding each cover that has no track and is itself a master in the workspace."""
    tracks = asset.registration.tracks if asset.registration else ()
    marked, main = {track.sha256 for track in tracks}, loaded.main
    covers = {hashlib.sha256(cover).hexdigest(): cover for cover in main.carrier.covers(main.master())}
    if not (unmarked := covers.keys() - marked):
        return loaded
    masters = select(Asset.master_sha256).filter_by(workspace_id=asset.workspace_id, deleted_at=None)
    with store.database.reading() as session:
        found = session.scalars(masters.where(Asset.master_sha256.in_(unmarked), Asset.registration.has()))
        return replace(loaded, withheld=[covers[sha256] for sha256 in found])
