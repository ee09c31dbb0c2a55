"""What the commands that work on a deployment have in common."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dyetrace.errors import SetupError

if TYPE_CHECKING:
    from dyetrace.settings import Settings
    from dyetrace.store.opening import Store

DataDir = Annotated[
    Path | None,
    typer.Option(help="The deployment's folder. Default: DYETRACE_DATA_DIR, or else ./dyetrace-data"),
]


def deployment(data_dir: Path | None, *, create: bool = False) -> "Store":
    """Open the deployment that the environment and the option describe.

    A mistyped folder is refused unless ``create``. A PostgreSQL database was made on purpose, and is set up.
    """
    from dyetrace.store.opening import open_store

    settings = settings_of(data_dir)
    return open_store(settings, create=create or bool(settings.database_url))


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
