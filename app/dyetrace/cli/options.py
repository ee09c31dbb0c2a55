"""What the commands that work on a deployment have in common."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dyetrace.errors import SetupError

if TYPE_CHECKING:
    from dyetrace.store.opening import Store

DataDir = Annotated[
    Path | None,
    typer.Option(help="The deployment's folder. Default: DYETRACE_DATA_DIR, or else ./dyetrace-data"),
]


def deployment(data_dir: Path | None, *, create: bool = False) -> "Store":
    """Open the deployment that the environment and the option describe."""
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from dyetrace.settings import Settings
    from dyetrace.store.opening import open_store

    if data_dir:
        os.environ["DYETRACE_DATA_DIR"] = str(data_dir)  # workers' children read it from there
    try:
        settings = Settings()
    except ValidationError as error:
        faults = (
            "".join(f"DYETRACE_{name}: ".upper() for name in fault["loc"][:1]) + f"{fault['msg']}."
            for fault in error.errors()
        )
        raise SetupError(" ".join(faults)) from None
    except SettingsError as error:
        raise SetupError(f"A list is set as JSON, such as '[\"10.0.0.0/8\"]': {error}.") from None
    if not (create or settings.database_url or settings.sqlite_file.exists()):
        raise SetupError(
            f"{settings.data_dir.resolve()} holds no deployment. Give the --data-dir of `dyetrace serve`."
        )
    return open_store(settings)
