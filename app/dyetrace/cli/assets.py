"""`dyetrace assets`."""

import json
from typing import Annotated

import typer

from dyetrace.cli.batch import AsJson, Workspace, printable
from dyetrace.cli.options import DataDir, deployment


def assets(
    title: Annotated[
        str | None, typer.Option(help="Only those with this in their title or file name")
    ] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
    data_dir: DataDir = None,
) -> None:
    """Print each asset's id, time of registration, medium, number of copies and title, oldest first."""
    from dyetrace.services import access
    from dyetrace.services.admin import keys
    from dyetrace.services.assets.assets import registered
    from dyetrace.store.tables import Asset

    caller, after = keys.operator(store := deployment(data_dir), workspace), ""
    usable = Asset.deleted_at.is_(None), Asset.registration.has(), access.matching(Asset, title or "")
    while page := access.page(store, caller, Asset, access.Paging(after), *usable):
        for asset in page:
            count = registered(asset).recipient_count
            facts = {name: getattr(asset, name) for name in ("id", "title", "medium", "master_sha256")}
            facts |= {"created_at": asset.created_at.isoformat(), "recipient_count": count}
            when = f"{asset.created_at:%Y-%m-%d %H:%M}"
            line = f"{asset.id}  {when}  {asset.medium:5}  {count:7,}  {asset.title or ''}"
            typer.echo(json.dumps(facts) if as_json else printable(line))
        after = page[-1].id
