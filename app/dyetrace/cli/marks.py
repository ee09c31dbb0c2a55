"""`dyetrace mark` and `dyetrace detect`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from dyetrace.cli.batch import AsJson, Batch, Input, Paths, Workspace, inputs, save
from dyetrace.cli.options import DataDir, deployment

Scheme = Annotated[
    str | None, typer.Option(help="spread or wavelet for audio, tiles or moments for pictures")
]
MOST_PARTS_SHOWN = 3
CONTENT = {
    "matches": "",
    "differs": ", but on other content than was marked",
    "unknown": ", content not judged",
}


def mark(
    paths: Paths,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the marked files")],
    payload: Annotated[str | None, typer.Option(help="16 or 32 hex digits. Default: random for each")] = None,
    scheme: Scheme = None,
    strength: Annotated[float | None, typer.Option(help="1 is the usual")] = None,
    format: Annotated[str | None, typer.Option(help="Default: each file's own")] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
    data_dir: DataDir = None,
) -> None:
    """Put a payload in each file. The key is kept in the data folder, which is made if it is new."""
    from dyetrace.cli.local_client import LocalClient
    from dyetrace.services.marks import marks

    client, batch = LocalClient(deployment(data_dir, create=True), workspace), Batch(as_json)

    def one(given: Input) -> None:
        with given.path.open("rb") as content:
            row = client.done(
                marks.submit(
                    client.store,
                    client.caller,
                    content,
                    name=given.path.name,
                    payload=payload,
                    scheme=scheme,
                    strength=strength,
                    format=format,
                )
            )
        file = client.marked(row)
        target = save(file, batch.target(given, out, file.suffix))
        facts = {
            "id": row.id,
            "payload": row.payload,
            "scheme": row.scheme,
            "output": target,
            **(row.outcome or {}),
        }
        batch.tell(
            given.path,
            facts,
            " ".join([f"{row.payload} ({row.scheme}) -> {target}", *(row.outcome or {})["notes"]]),
        )

    for given in batch.each(inputs(paths, out), "Marking"):
        batch.attempt(given, partial(one, given))
    batch.finish()


def detect(
    paths: Paths,
    scheme: Scheme = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
    data_dir: DataDir = None,
) -> None:
    """Read each file's marks. Exits with 3 if a file has none, and with 1 if one cannot be read."""
    from dyetrace.cli.local_client import LocalClient
    from dyetrace.services.marks import marks

    client, batch = LocalClient(deployment(data_dir), workspace), Batch(as_json)

    def one(given: Input) -> None:
        with given.path.open("rb") as content:
            row = client.done(
                marks.submit_detection(
                    client.store, client.caller, content, name=given.path.name, scheme=scheme
                )
            )
        outcome = row.outcome or {}
        name, found, notes = outcome["file_name"], outcome["marks"], outcome["notes"]
        words = [_in_words(each, name) for each in found] or ["no mark"]
        words += (f"note on {note['locator']}: {note['reason']}" for note in notes)
        facts = {"id": row.id, "marks": found, "notes": notes}
        batch.tell(given.path, facts, "; ".join(words), found=bool(found))

    for given in batch.each(inputs(paths), "Detecting"):
        batch.attempt(given, partial(one, given))
    batch.finish()


def _in_words(mark: dict[str, Any], file_name: str) -> str:
    """A mark's parts are named unless it was read in the file itself."""
    locators = [part["locator"] for part in mark["parts"]]
    shown, others = locators[:MOST_PARTS_SHOWN], locators[MOST_PARTS_SHOWN:]
    shown += [f"{len(others):,} more"] * bool(others)
    where = f" in {' and '.join(shown)}" if locators != [file_name] else ""
    return f"{mark['payload']} ({mark['scheme']}){where}{CONTENT[mark['content']]}"
