"""Commands for a deployment's operator."""

from typing import Annotated

import typer

from dyetrace.cli.options import DataDir, deployment

keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


@keys.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="Who or what will use it")],
    workspace: Annotated[str | None, typer.Option(help="Made if it is new. Default: the first one")] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It is not stored, so it cannot be shown again."""
    from dyetrace.services import access

    typer.echo(access.create_key(deployment(data_dir), workspace or access.FIRST_WORKSPACE, name))


@keys.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's id, state, workspace and name."""
    from dyetrace.services import access

    for key, workspace in access.list_keys(deployment(data_dir)):
        typer.echo(f"{key.id}  {'revoked' if key.revoked_at else 'active '}  {workspace!r}  {key.name!r}")


@keys.command("revoke")
def revoke_key(key_id: str, data_dir: DataDir = None) -> None:
    """Refuse a key from now on."""
    from dyetrace.services import access

    access.revoke_key(deployment(data_dir), key_id)


def check(data_dir: DataDir = None) -> None:
    """Check each workspace's log, and its copies against it. Exits with 1 if anything is amiss."""
    from dyetrace.services import audit

    faults = list(audit.faults(deployment(data_dir)))
    typer.echo("\n".join(faults) or "The logs are intact, and every copy is as it was issued.")
    raise typer.Exit(bool(faults))
