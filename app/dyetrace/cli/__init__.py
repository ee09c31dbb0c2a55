"""The `dyetrace` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import os
import sys
from collections.abc import Callable

import typer

from dyetrace.cli import copies, demo, keys, marks, service, upkeep, verify
from dyetrace.errors import DyetraceError

# Work is spread over processes, so more threads in each would only fight for the same cores.
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")

app = typer.Typer(
    help="Give each recipient their own copy, and trace a leak back to it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
PANELS: dict[str, list[Callable[..., None]]] = {
    "Files": [copies.issue, copies.trace, verify.verify, marks.mark, marks.detect, demo.demo],
    "The service": [service.serve, service.worker, upkeep.migrate, upkeep.ready],
    "Its data": [upkeep.backup, upkeep.restore, upkeep.check, upkeep.reindex],
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(keys.key_commands, name="keys", rich_help_panel="The service")
app.add_typer(upkeep.rotate, name="rotate", rich_help_panel="Its data")


def limit_threads() -> None:
    """To be called before any numerical library is imported."""
    for name in THREAD_LIMITS:
        os.environ.setdefault(name, "1")


def main() -> None:
    limit_threads()
    try:
        app()
    except (DyetraceError, OSError) as error:
        sys.exit(f"dyetrace: {error}")
