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

    from dyetrace.settings import Settings
    from dyetrace.store.opening import database_file, open_store

    if data_dir:
        os.environ["DYETRACE_DATA_DIR"] = str(data_dir)  # workers' children read it from there
    try:
        settings = Settings()
    except ValidationError as error:
        faults = (f"DYETRACE_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise SetupError(" ".join(faults)) from None
    if not create and not database_file(settings).exists():
        raise SetupError(
            f"{settings.data_dir.resolve()} holds no deployment. Give the --data-dir of `dyetrace serve`."
        )
    return open_store(settings)
