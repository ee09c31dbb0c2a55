"""`dyetrace issue`."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from dyetrace.cli.batch import AsJson, Batch, Paths, Workspace, folded, inputs
from dyetrace.cli.options import DataDir, deployment, settings_of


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
    replace: Annotated[bool, typer.Option("--replace", help="Write over files that differ")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be done")] = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
    data_dir: DataDir = None,
) -> None:
    """Register each master, unless it is already, and write each recipient's own copy of it."""
    from dyetrace.cli.issuing import Order, rehearse, write_copies
    from dyetrace.services.people import members, rosters

    listed = rosters.read(recipients.read_bytes(), column=column, encoding=encoding) if recipients else []
    people = members.distinct([*rosters.named(to or ()), *listed])
    names = [member.name for member in people]
    if not names or not all(map(str.strip, names)):
        raise typer.BadParameter("name a recipient, or give --recipients", param_hint="--to")
    settings, folders = (
        settings_of(data_dir),
        {name: out / folder for name, folder in _folders(names).items()},
    )
    is_out_named = out.resolve() in [path.resolve() for path in paths]
    masters = inputs(paths, out, never=[out] if is_out_named else list(folders.values()))
    order, batch = Order(masters, people, folders, format, replace), Batch(as_json)
    if dry_run:
        rehearse(order, batch, settings, workspace)
        batch.finish("to write, and nothing was changed")
    write_copies(order, batch, deployment(data_dir, create=True), workspace)
    batch.finish("written")


def _folders(names: Sequence[str]) -> dict[str, str]:
    """A distinct folder name for each recipient, even on a file system that ignores case."""
    from dyetrace.services.delivery.deliveries import safe_name

    alike = Counter(map(folded, names))
    return {
        name: name
        if safe_name(name) == name and alike[folded(name)] == 1
        else f"{safe_name(name)}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"
        for name in names
    }
