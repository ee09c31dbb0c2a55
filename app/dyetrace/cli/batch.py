"""What the commands that work through files share: finding them, showing progress, and saying how it went."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

from dyetrace.errors import ConflictError, DyetraceError, UnsupportedMediaError

if TYPE_CHECKING:
    from dyetrace.services.delivery.deliveries import Delivery

Paths = Annotated[list[Path], typer.Argument(exists=True, help="Files, or folders to go through")]
AsJson = Annotated[bool, typer.Option("--json", help="Print a line of JSON for each result")]
Workspace = Annotated[str | None, typer.Option(help="Default: the first one")]

Item = TypeVar("Item")


class Exit(IntEnum):
    """2 is for a wrong command line."""

    DONE = 0
    FAILED = 1
    NOTHING_FOUND = 3


@dataclass(frozen=True)
class Input:
    """``relative`` is its place under the folder that was named, or its own name."""

    path: Path
    relative: Path
    was_named: bool


def inputs(paths: Sequence[Path], output: Path | None = None) -> list[Input]:
    """Hidden files are passed over, and so are the results of an earlier run."""
    found: dict[Path, Input] = {}
    for path in paths:
        if not path.is_dir():
            found.setdefault(path.resolve(), Input(path, Path(path.name), was_named=True))
        for file in sorted(path.rglob("*")):
            relative = file.relative_to(path)
            is_output = (
                output
                and output.resolve() != path.resolve()
                and file.resolve().is_relative_to(output.resolve())
            )
            if file.is_file() and not is_output and not any(part.startswith(".") for part in relative.parts):
                found.setdefault(file.resolve(), Input(file, relative, was_named=False))
    if not found:
        raise typer.BadParameter("it holds no files", param_hint="PATHS")
    return list(found.values())


def save(file: "Delivery", target: Path) -> Path:
    """Write a file whole or not at all, and never over another. One that is there already is left alone."""
    from dyetrace.services.files import digest

    def is_there() -> bool:
        with target.open("rb") as present:
            if digest(present) == file.etag:
                return True
            present.seek(0)  # not every file's tag is its checksum
            return target.stat().st_size == file.size and all(present.read(len(c)) == c for c in file.whole())

    if target.exists():
        if is_there():
            return target
        raise ConflictError(f"{target} exists. Remove it, or name another --out.")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".dyetrace-{os.getpid()}")
    try:
        with partial.open("wb") as written:
            written.writelines(file.whole())
        return partial.rename(target)
    finally:
        partial.unlink(missing_ok=True)


@dataclass
class Batch:
    as_json: bool
    outcomes: set[Exit] = field(default_factory=set)

    def each(self, items: Sequence[Item], doing: str) -> Iterator[Item]:
        """With a progress bar, if a person is watching."""
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn

        console = Console(stderr=True)
        columns = SpinnerColumn(), *Progress.get_default_columns(), MofNCompleteColumn()
        quiet = {"transient": True, "disable": not console.is_terminal, "redirect_stdout": os.isatty(1)}
        with Progress(*columns, console=console, **quiet) as bar:  # type: ignore[arg-type]
            yield from bar.track(items, description=doing)

    def attempt(self, given: Input, work: Callable[[], None]) -> None:
        """One file's failure does not stop the others. What is no media in a folder is no failure."""
        try:
            work()
        except (DyetraceError, OSError) as error:
            is_skipped = (
                getattr(error, "status", None) == UnsupportedMediaError.status and not given.was_named
            )
            self.outcomes |= set() if is_skipped else {Exit.FAILED}
            word = "skipped" if is_skipped else "error"
            self._print(given.path, {word: str(error)}, f"{word}: {error}", is_trouble=True)

    def tell(self, file: Path, facts: dict[str, Any], words: str, *, found: bool = True) -> None:
        self.outcomes.add(Exit.DONE if found else Exit.NOTHING_FOUND)
        self._print(file, facts, words)

    def finish(self) -> NoReturn:
        raise typer.Exit(
            Exit.FAILED if Exit.FAILED in self.outcomes or not self.outcomes else max(self.outcomes)
        )

    def _print(self, file: Path, facts: dict[str, Any], words: str, *, is_trouble: bool = False) -> None:
        if self.as_json:
            print(json.dumps({"file": str(file), **facts}, default=str), flush=True)
        else:
            typer.echo(printable(f"{file}: {words}"), err=is_trouble)


def printable(text: str) -> str:
    """A name must not move the cursor or start a line of its own."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
