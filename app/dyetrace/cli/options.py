"""What the commands that work on a deployment have in common."""

import os
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dyetrace.errors import SetupError

if TYPE_CHECKING:
    from dyetrace.settings import Settings
    from dyetrace.store.opening import Store

COMMAND: ContextVar[typer.Context] = ContextVar("command")

DataDir = Annotated[
    Path | None,
    typer.Option(help="The deployment's folder. Default: DYETRACE_DATA_DIR, or else ./dyetrace-data"),
]


def deployment(data_dir: Path | None, *, create: bool = False) -> "Store":
    """Open the deployment that the environment and the option describe.

    A mistyped folder is refused unless ``create``. A PostgreSQL database was made on purpose, and is set up.
    """
    settings = settings_of(data_dir)
    return opened(settings, create=create or bool(settings.database_url))


def opened(settings: "Settings", *, create: bool = False) -> "Store":
    """It is closed when the command ends, so that SQLite folds its write-ahead log into the database."""
    from dyetrace.store.opening import open_store

    store = open_store(settings, create=create)
    COMMAND.get().call_on_close(store.database.close)
    return store


def settings_of(data_dir: Path | None) -> "Settings":
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from dyetrace.settings import Settings

    if data_dir:
        os.environ["DYETRACE_DATA_DIR"] = str(data_dir)  # workers' children read it from there
    try:
        return Settings()
    except ValidationError as error:
        faults = (
            "".join(f"DYETRACE_{name}: ".upper() for name in fault["loc"][:1]) + f"{fault['msg']}."
            for fault in error.errors()
        )
        raise SetupError(" ".join(faults)) from None
    except SettingsError as error:
        raise SetupError(f"A list is set as JSON, such as '[\"10.0.0.0/8\"]': {error}.") from None
