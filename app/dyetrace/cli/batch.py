"""What the commands that work through files share: finding them, showing progress, and saying how it went."""

import itertools
import json
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

from dyetrace.cli.options import settings_of
from dyetrace.cli.walking import EVIDENCE, Walk, is_meant_as_media, is_sidecar
from dyetrace.errors import (
    ConflictError,
    DyetraceError,
    TooLargeError,
    UnsupportedMediaError,
    UnusableInputError,
)

if TYPE_CHECKING:
    from dyetrace.services.delivery.deliveries import Delivery

Paths = Annotated[list[Path], typer.Argument(exists=True, help="Files, or folders to go through")]
AsJson = Annotated[bool, typer.Option("--json", help="Print a line of JSON for each result")]
Workspace = Annotated[str | None, typer.Option(help="Default: the first one")]

MOST_FAILURES_NAMED = 10
REFUSALS = (TooLargeError.status, UnsupportedMediaError.status, UnusableInputError.status)

Item = TypeVar("Item")


class Exit(IntEnum):
    """Exit codes. Typer uses 2 for a wrong command line."""

    DONE = 0
    FAILED = 1
    NOTHING_FOUND = 3


@dataclass(frozen=True)
class Input:
    """``relative`` is its place under the folder that was named, or its own name."""

    path: Path
    relative: Path
    was_named: bool


def inputs(paths: Sequence[Path], output: Path | None = None, *, never: Sequence[Path] = ()) -> list[Input]:
    """The files to work on. Data folders, ``output``, the folders in ``never`` and hidden files are left out.

    What is named inside ``output`` is still taken, as is ``output`` when it is all that was named.
    """
    data_folder, results = settings_of(None).data_dir.resolve(), output.resolve() if output else None
    found: dict[Path, Input] = {}
    avoided = {folder.resolve() for folder in never}
    for path in paths:
        is_in_results = results in path.resolve().parents or (len(paths) == 1 and path.resolve() == results)
        outputs = avoided if not results or is_in_results else avoided | {results}
        walk = Walk(data_folder, outputs, lambda file, why: say(f"{file}: skipped: {why}"))
        for file in walk.files(path):
            relative = Path(path.name) if file == path else file.relative_to(path)
            if file == path or not (EVIDENCE.match(file.name) and file.parent.resolve() == results):
                place = path.parent.resolve() / path.name if file == path else path.resolve() / relative
                found.setdefault(place, Input(file, relative, was_named=file == path))
    if not found:
        raise typer.BadParameter("it holds no files to work on", param_hint="PATHS")
    return _told_apart(found)


def _told_apart(found: dict[Path, Input]) -> list[Input]:
    """Files that would have the same place under the output keep the folders that they differ in."""
    alike = defaultdict(list)
    for place, given in found.items():
        alike[folded(given.relative)].append(place)
    for places in alike.values():
        if len({place.parent for place in places}) > 1:
            shared = os.path.commonpath(places)
            found |= {place: replace(found[place], relative=place.relative_to(shared)) for place in places}
    return list(found.values())


def folded(name: Path | str) -> str:
    """A name as a file system that ignores case and the spelling of accents compares it."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def save(
    file: "Delivery", target: Path, *, overwrite: bool = False, remedy: str = "Name another folder."
) -> Path:
    """Write a file whole or not at all. If it is there already it is left alone, and any other is refused."""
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
        if not overwrite:
            raise ConflictError(f"{target} exists, with other content. {remedy}")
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
    outcomes: Counter[Exit] = field(default_factory=Counter)
    skipped: int = 0
    failures: dict[Path, None] = field(default_factory=dict)
    _sources: dict[str, Input] = field(default_factory=dict)

    def target(self, given: Input, folder: Path, suffix: str) -> Path:
        """Where a file's result goes. It is numbered if that is taken, as by a.png and a.tif as JPEG."""
        target = plain = folder / given.relative.with_suffix(suffix)
        for number in itertools.count(2):
            if self._sources.setdefault(folded(target), given) == given:
                break
            target = plain.with_stem(f"{plain.stem} ({number})")
        return target

    def each(self, items: Sequence[Item], doing: str) -> Iterator[Item]:
        """Iterate, with a progress bar if standard error is a terminal."""
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn

        console = Console(stderr=True)
        columns = SpinnerColumn(), *Progress.get_default_columns(), MofNCompleteColumn()
        quiet = {"transient": True, "disable": not console.is_terminal, "redirect_stdout": os.isatty(1)}
        with Progress(*columns, console=console, **quiet) as bar:  # type: ignore[arg-type]
            yield from bar.track(items, description=doing)

    def attempt(self, given: Input, work: Callable[[], None]) -> None:
        """One file's failure does not stop the others. What merely lies beside the media is skipped."""
        try:
            work()
        except (DyetraceError, OSError) as error:
            if reason := _reason_to_skip(given, error):
                self.skipped += 1
                self._print(given.path, {"skipped": reason}, f"skipped: {reason}", is_trouble=True)
            else:
                self.outcomes[Exit.FAILED] += 1
                self.failures[given.path] = None
                self._print(given.path, {"error": str(error)}, f"error: {error}", is_trouble=True)

    def tell(self, file: Path, facts: dict[str, Any], words: str, *, found: bool = True) -> None:
        self.outcomes[Exit.DONE if found else Exit.NOTHING_FOUND] += 1
        self._print(file, facts, words)

    def finish(self, done: str = "done") -> NoReturn:
        """Sum up on standard error, unless there was only one result, and exit."""
        if self.outcomes.total() + self.skipped > 1:
            counts = {
                done: self.outcomes[Exit.DONE],
                "with nothing found": self.outcomes[Exit.NOTHING_FOUND],
                "skipped": self.skipped,
                "failed": self.outcomes[Exit.FAILED],
            }
            summary = ", ".join(
                f"{count:,} {what}" for what, count in counts.items() if count or what == done
            )
            named = [str(file) for file in self.failures][:MOST_FAILURES_NAMED]
            others = " and others" * (len(self.failures) > len(named))
            say(f"In all: {summary}" + (f" ({', '.join(named)}{others})." if named else "."))
        raise typer.Exit(
            Exit.FAILED if Exit.FAILED in self.outcomes or not self.outcomes else max(self.outcomes)
        )

    def _print(self, file: Path, facts: dict[str, Any], words: str, *, is_trouble: bool = False) -> None:
        if self.as_json:
            print(json.dumps({"file": str(file), **facts}, default=str), flush=True)
        else:
            typer.echo(printable(f"{file}: {words}"), err=is_trouble)


def _reason_to_skip(given: Input, error: Exception) -> str | None:
    """Why a refused file in a folder is no loss, if it is none."""
    if given.was_named or not isinstance(error, DyetraceError) or error.status not in REFUSALS:
        return None
    if is_sidecar(given.path):
        return "It is a sidecar file."
    is_unknown = error.status == UnsupportedMediaError.status or not given.path.stat().st_size
    return str(error) if is_unknown and not is_meant_as_media(given.path) else None


def say(words: str) -> None:
    """A line on standard error, which leaves standard output to the results."""
    typer.echo(printable(words), err=True)


def printable(text: str) -> str:
    """Escape control characters, so that a name cannot move the cursor or start a new line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
