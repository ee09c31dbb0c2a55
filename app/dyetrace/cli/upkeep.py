"""Commands that keep a deployment whole."""

from pathlib import Path
from typing import Annotated

import typer

from dyetrace.cli.options import DataDir, deployment

rotate = typer.Typer(
    help="Replace a key or the secret. What was made before is still read.", no_args_is_help=True
)


def migrate(data_dir: DataDir = None) -> None:
    """Set a deployment up, or bring its database up to date. Every start does that too."""
    deployment(data_dir, create=True).database.close()
    typer.echo("The database is up to date.")


def check(data_dir: DataDir = None) -> None:
    """Check the logs, the ledger against them, and the blobs. Exits with 1 if anything is amiss."""
    from dyetrace.services.admin import audit

    faults = list(audit.faults(deployment(data_dir)))
    typer.echo("\n".join(faults) or "The logs are intact, and every copy and blob is as it was made.")
    raise typer.Exit(bool(faults))


def backup(folder: Annotated[Path, typer.Argument(help="A new folder")], data_dir: DataDir = None) -> None:
    """Copy the database and the blobs to a folder. The service may go on running."""
    from dyetrace.services.admin import backups

    amiss = backups.back_up(store := deployment(data_dir), folder.resolve())
    secret = (
        "It opens only with today's DYETRACE_SECRET." if store.settings.secret else "It holds its own secret."
    )
    typer.echo(f"Backed up to {folder}. {secret} It holds the masters, so guard it.")
    _end(amiss)


def restore(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A backup")],
    data_dir: DataDir = None,
) -> None:
    """Fill an empty deployment from a backup. Its API keys are then those of the backup."""
    from dyetrace.services.admin import backups

    amiss = backups.restore(store := deployment(data_dir, create=True), folder.resolve())
    (store.settings.data_dir / "admin.key").unlink(missing_ok=True)
    store.database.close()
    typer.echo("Restored.")
    _end(amiss)


def _end(blobs_amiss: list[str]) -> None:
    for name in blobs_amiss:
        typer.echo(f"But the blob {name} is missing or was changed.", err=True)
    raise typer.Exit(bool(blobs_amiss))


def ready(data_dir: DataDir = None) -> None:
    """What /readyz checks, for a machine that runs only workers. Exits with 1 if anything is amiss."""
    from dyetrace_workers.celery_app import celery_sender

    with celery_sender((store := deployment(data_dir)).settings) as broker:
        troubles = store.troubles() + broker.troubles()
    typer.echo(" ".join(troubles) or "Ready.")
    raise typer.Exit(bool(troubles))


def reindex(data_dir: DataDir = None) -> None:
    """Make the index of landmarks afresh from the masters. Traces go on meanwhile."""
    from dyetrace.services.assets import catalogue

    typer.echo(f"Indexed {sum(1 for _ in catalogue.rebuild(deployment(data_dir))):,} assets.")


@rotate.command()
def marking_key(
    workspace: Annotated[str | None, typer.Option(help="Default: all of them")] = None,
    data_dir: DataDir = None,
) -> None:
    """Make new marks with a new key. Each key that is kept adds a search to every detection."""
    from dyetrace.services.admin import keys, rotation

    store = deployment(data_dir)
    rotation.rotate_marking_keys(store, keys.operator(store, workspace).workspace_id if workspace else None)
    typer.echo("New marks use a new key, and the earlier ones are still read.")


@rotate.command()
def secret(data_dir: DataDir = None) -> None:
    """Wrap all keys with a new secret. Stop the service first."""
    from dyetrace.services.admin import rotation

    file = rotation.rotate_secret(deployment(data_dir))
    typer.echo(f"The new secret is in {file}." if file else "Now set DYETRACE_SECRET to the new secret.")
