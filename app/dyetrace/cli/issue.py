"""`dyetrace issue`."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from dyetrace.cli.batch import AsJson, Batch, Input, Paths, Workspace, inputs, save
from dyetrace.cli.options import DataDir, deployment


def issue(
    paths: Paths,
    out: Annotated[Path, typer.Option(file_okay=False, help="Gets a folder for each recipient")],
    to: Annotated[list[str] | None, typer.Option(help="A recipient. May be given several times")] = None,
    recipients: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A CSV file of them")
    ] = None,
    column: Annotated[str | None, typer.Option(help="The heading of the CSV's column to use")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of a CSV that is not Unicode")] = None,
    format: Annotated[str | None, typer.Option(help="Default: each master's own")] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
    data_dir: DataDir = None,
) -> None:
    """Register each master, unless it is already, and write each recipient's own copy of it."""
    from dyetrace.cli.local_client import LocalClient
    from dyetrace.services.delivery import copies
    from dyetrace.services.people import rosters

    listed = rosters.read(recipients.read_bytes(), column=column, encoding=encoding) if recipients else []
    names = [member.name for member in rosters.distinct([*map(rosters.Member, to or ()), *listed])]
    if not names or not all(map(str.strip, names)):
        raise typer.BadParameter("name a recipient, or give --recipients", param_hint="--to")
    client, batch, folders = (
        LocalClient(deployment(data_dir, create=True), workspace),
        Batch(as_json),
        _folders(names),
    )
    orders: list[tuple[Input, copies.IssuedCopy]] = []

    def register(given: Input) -> None:
        orders.extend(
            (given, copy)
            for copy in copies.issue(client.store, client.caller, client.asset(given.path).id, names)
        )

    def write(given: Input, copy: copies.IssuedCopy) -> None:
        file = client.copy(copy.id, format)
        target = save(file, out / folders[copy.recipient] / given.relative.with_suffix(file.suffix))
        facts = {"asset_id": copy.asset_id, "copy_id": copy.id, "recipient": copy.recipient, "output": target}
        batch.tell(given.path, facts, f"{copy.recipient} -> {target}")

    for given in batch.each(inputs(paths, out), "Registering"):
        batch.attempt(given, partial(register, given))
    for given, copy in batch.each(orders, "Writing copies"):
        batch.attempt(given, partial(write, given, copy))
    batch.finish()


def _folders(names: Sequence[str]) -> dict[str, str]:
    """A folder for each name that is no other's, even where a file system ignores case."""
    from dyetrace.services.delivery.deliveries import safe_name

    alike = Counter(name.casefold() for name in names)
    return {
        name: name
        if safe_name(name) == name and alike[name.casefold()] == 1
        else f"{safe_name(name)}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"
        for name in names
    }
