"""`dyetrace keys`."""

from typing import Annotated

import typer

from dyetrace.cli.options import DataDir, deployment

key_commands = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


@key_commands.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="Who or what will use it")],
    workspace: Annotated[str | None, typer.Option(help="Made if it is new. Default: the first one")] = None,
    scopes: Annotated[
        str, typer.Option(help="With commas, of: mark, detect, distribute, trace, masters, admin")
    ] = "mark,detect,distribute,trace",
    calls_per_minute: Annotated[int | None, typer.Option(min=1, help="Default: no limit")] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It is not stored, so it cannot be shown again."""
    from dyetrace.services.admin import keys
    from dyetrace.store.tables import Scope

    try:
        granted = [Scope(scope.strip().lower()) for scope in scopes.split(",")]
    except ValueError:
        raise typer.BadParameter(f"choose from {', '.join(Scope)}", param_hint="--scopes") from None
    typer.echo(
        keys.create(deployment(data_dir), workspace or keys.FIRST_WORKSPACE, name, granted, calls_per_minute)
    )


@key_commands.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's id, state, workspace, name and scopes."""
    from dyetrace.services.admin import keys

    for key, workspace in keys.list_all(deployment(data_dir)):
        state = "command" if key.is_command_line else "revoked" if key.revoked_at else "active "
        typer.echo(f"{key.id}  {state}  {workspace!r}  {key.name!r}  {','.join(key.scopes)}")


@key_commands.command("revoke")
def revoke_key(key_id: str, data_dir: DataDir = None) -> None:
    """Refuse a key from now on."""
    from dyetrace.services.admin import keys

    keys.revoke(deployment(data_dir), key_id)


@key_commands.command("public")
def show_public_key(data_dir: DataDir = None) -> None:
    """Print the public key that evidence is signed with."""
    from dyetrace.evidence.signing import as_pem
    from dyetrace.services.exports.exports import signer

    with (store := deployment(data_dir)).database.reading() as session:
        typer.echo(as_pem(signer(store, session).public_key), nl=False)
