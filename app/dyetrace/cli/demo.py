"""`dyetrace demo`: from master to name, through the real services, in a folder that is thrown away."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    file: Annotated[
        Path | None,
        typer.Argument(
            exists=True, dir_okay=False, help="A master. Default: a made-up recording and picture"
        ),
    ] = None,
) -> None:
    """Issue a thousand copies, damage one, and trace it. Exits with 1 if the leaker is not named."""
    from dyetrace.cli.story import tell

    raise typer.Exit(not tell(file))
