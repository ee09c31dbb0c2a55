"""The `dyetrace` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import os
import sys

import typer

from dyetrace.cli import admin, demo, service
from dyetrace.errors import DyetraceError

# Work is spread over processes, so more threads in each would only fight for the same cores.
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")

app = typer.Typer(
    help="Give each recipient their own copy, and trace a leak back to it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (service.serve, service.worker, demo.demo, admin.check):
    app.command()(command)
app.add_typer(admin.key_commands, name="keys")


def main() -> None:
    for name in THREAD_LIMITS:
        os.environ.setdefault(name, "1")
    try:
        app()
    except DyetraceError as error:
        sys.exit(f"dyetrace: {error}")
