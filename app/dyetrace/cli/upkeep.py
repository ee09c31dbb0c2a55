"""The operator's commands: migration, backups, checks and rotation."""

from pathlib import Path
from typing import Annotated

import typer

from dyetrace.cli.options import DataDir, deployment, opened, settings_of

rotate = typer.Typer(
    help="Replace a key or the secret. What was made before is still read.", no_args_is_help=True
)


def migrate(data_dir: DataDir = None) -> None:
    """Set a deployment up, or bring its database up to date. Every start does that too."""
    deployment(data_dir, create=True)
    typer.echo("The database is up to date.")


def check(data_dir: DataDir = None) -> None:
    """Check the database, logs, keys and blobs of a deployment or a backup. Exits with 1 if any is amiss."""
    from dyetrace.services.admin import audit, backup_reading
    from dyetrace.store.folder import is_backup

    if is_backup(settings := settings_of(data_dir)):
        faults = backup_reading.check(settings)
    else:
        faults = list(audit.faults(opened(settings)))
    typer.echo("\n".join(faults) or "The logs are intact, and every copy and blob is as it was made.")
    raise typer.Exit(bool(faults))


def backup(folder: Annotated[Path, typer.Argument(help="A new folder")], data_dir: DataDir = None) -> None:
    """Copy the database and the blobs to a folder. The service may go on running."""
    from dyetrace.services.admin import backups

    settings = settings_of(data_dir)
    faults = backups.back_up(opened(settings), folder.resolve())
    secret = "It opens only with today's DYETRACE_SECRET." if settings.secret else "It holds its own secret."
    typer.echo(f"Backed up to {folder}. {secret} It holds the masters, so guard it.")
    _end(faults)


def restore(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A backup")],
    close_links: Annotated[bool, typer.Option("--close-links", help="Revoke every link in it")] = False,
    salvage: Annotated[
        bool, typer.Option("--salvage", help="Take what can be read of a backup that was refused")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Fill an empty deployment from a backup. Its API keys and links are then those of the backup."""
    from dyetrace.services.admin import restoring

    done = restoring.restore(
        settings_of(data_dir), folder.resolve(), close_links=close_links, salvage=salvage
    )
    typer.echo(
        f"Restored. The deployment is as it was at {done.backup_time:%Y-%m-%d %H:%M:%S} UTC. Copies issued"
        " since then are unknown to it. Revoke again any API keys that were revoked since, and repeat any"
        " erasures and deletions."
    )
    if done.mails:
        typer.echo(
            f"Its waiting mails ({done.mails:,}) may have gone out since. They now have the status"
            " `unknown`, and are sent only if you ask."
        )
    if done.links and close_links:
        typer.echo(f"Its links ({done.links:,}) are closed.")
    elif done.links:
        typer.echo(
            f"Its links ({done.links:,}) are as they were then: any that were revoked or used up since are"
            " open again. `dyetrace close-links` revokes them all."
        )
    _end(done.faults)


def close_links(data_dir: DataDir = None) -> None:
    """Revoke every link of every workspace, as after a restore. The copies still trace."""
    from dyetrace.services.admin import restoring

    with deployment(data_dir).database.writing() as session:
        count = restoring.revoke_links(session)
    typer.echo(f"Links revoked: {count:,}.")


def _end(faults: list[str]) -> None:
    if faults:
        typer.echo("\n".join(["All else was done, but:", *faults]), err=True)
    raise typer.Exit(bool(faults))


def ready(data_dir: DataDir = None) -> None:
    """What /readyz checks, for a machine that runs only workers. Exits with 1 if anything is amiss."""
    from dyetrace_workers.celery_app import celery_sender

    with celery_sender((store := deployment(data_dir)).settings) as broker:
        troubles = store.troubles() + broker.troubles()
    typer.echo(" ".join(troubles) or "Ready.")
    raise typer.Exit(bool(troubles))


def reindex(data_dir: DataDir = None) -> None:
    """Make the index afresh, and look for inherited marks in the masters. Traces go on meanwhile."""
    from dyetrace.services.assets import catalogue, screening

    store = deployment(data_dir)
    typer.echo(f"Indexed {len(set(catalogue.rebuild(store))):,} assets.")
    for asset_id, is_clear in screening.screen_the_rest(store):
        if not is_clear:
            typer.echo(
                f"The master of {asset_id} may hold the mark of another asset's copy. Traces allow for it."
            )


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
    """Wrap all keys with a new secret. It is refused while the service runs."""
    from dyetrace.services.admin import rotation

    faults = rotation.rotate_secret(store := deployment(data_dir))
    if store.settings.secret:
        typer.echo("Now set DYETRACE_SECRET to the new secret.")
    else:
        typer.echo(f"The new secret is in {store.settings.secret_file}.")
    _end(faults)
