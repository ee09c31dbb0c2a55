"""The `dyetrace` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import sys
from collections.abc import Callable

import typer

from dyetrace.cli import assets, demo, issue, keys, marks, options, service, trace, upkeep, verify
from dyetrace.core import process
from dyetrace.errors import DyetraceError

app = typer.Typer(
    help="Give each recipient their own copy, and trace a leak back to it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
PANELS: dict[str, list[Callable[..., None]]] = {
    "Files": [issue.issue, assets.assets, trace.trace, verify.verify, marks.mark, marks.detect, demo.demo],
    "The service": [service.serve, service.worker, upkeep.migrate, upkeep.ready],
    "Its data": [upkeep.backup, upkeep.restore, upkeep.close_links, upkeep.check, upkeep.reindex],
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(keys.key_commands, name="keys", rich_help_panel="The service")
app.add_typer(upkeep.rotate, name="rotate", rich_help_panel="Its data")


@app.callback()
def _begin(context: typer.Context) -> None:
    options.COMMAND.set(context)


def main() -> None:
    process.limit_threads()
    process.collect_seldom()
    try:
        app()
    except (DyetraceError, OSError) as error:
        sys.exit(f"dyetrace: {error}")
