"""`dyetrace trace`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os.path import commonpath
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dyetrace.cli.batch import AsJson, Batch, Input, Paths, Workspace, inputs, printable, save
from dyetrace.cli.options import DataDir, deployment

if TYPE_CHECKING:
    from dyetrace.tracing.result import Accused, Result


def trace(
    paths: Paths,
    together: Annotated[bool, typer.Option(help="The files are one leak: add their evidence up")] = False,
    asset: Annotated[str | None, typer.Option(help="Look for the asset with this id only")] = None,
    bound: Annotated[float | None, typer.Option(help="On accusing an innocent. Default: 1e-6")] = None,
    evidence: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for reports and evidence")
    ] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
    data_dir: DataDir = None,
) -> None:
    """Say whose copies each file was made from. Exits with 3 if a trace names nobody, with 1 if one fails."""
    from dyetrace.cli.local_client import LocalClient
    from dyetrace.codes.tardos.decoding import DEFAULT_BOUND
    from dyetrace.services.exports.exports import Form
    from dyetrace.services.traces import traces

    client, batch, advised = LocalClient(deployment(data_dir), workspace), Batch(as_json), set[str]()
    submit = partial(
        traces.submit, client.store, client.caller, bound=DEFAULT_BOUND if bound is None else bound
    )

    def one(leak: Sequence[Input]) -> None:
        row = client.done(submit([each.path for each in leak], asset, names=list(map(_name, leak))))
        result = client.result(row)
        if evidence and result.accused:
            for file in (client.export(row, form) for form in (Form.REPORT, Form.EVIDENCE)):
                save(file, evidence / file.filename)
        _tell(batch, leak, row.id, result, advised)

    found = _readable(batch, inputs(paths, evidence))
    for leak in batch.each([found] if together and found else [[each] for each in found], "Tracing"):
        batch.attempt(_whole(leak), partial(one, leak))
    batch.finish()


def _readable(batch: Batch, found: Sequence[Input]) -> list[Input]:
    """A file that cannot be opened is an error of its own, and the rest of its leak is still traced."""
    readable = []

    def admit(given: Input) -> None:
        given.path.open("rb").close()
        readable.append(given)

    for given in found:
        batch.attempt(given, partial(admit, given))
    return readable


def _name(given: Input) -> str:
    """Its path from the folder that was named, as a browser sends it. The rest would end up in evidence."""
    depth = len(given.relative.parts) + (not given.was_named)
    return Path(*given.path.parts[-depth:]).as_posix()


def _whole(leak: Sequence[Input]) -> Input:
    """The leak's only file, or else the folder that holds all of its files."""
    if len(leak) == 1:
        return leak[0]
    return replace(leak[0], path=Path(commonpath([each.path.absolute() for each in leak])), was_named=True)


def _tell(batch: Batch, leak: Sequence[Input], trace_id: str, result: "Result", advised: set[str]) -> None:
    """Each accused's line begins with their own file. Advice that is in ``advised`` is not repeated."""
    from dyetrace.cli import trace_lines
    from dyetrace.evidence.outline import listed_parts

    parts = listed_parts(result)
    matched = list(dict.fromkeys(leak[part.file].path for part in parts if part.asset_ids))
    best = matched[0] if matched else _whole(leak).path
    if batch.as_json:
        facts = {"matched_files": matched, "id": trace_id, **result.model_dump(mode="json")}
        batch.tell(best, facts, "", found=bool(result.accused))
        return
    (file, words), *further = [
        (_file_of(leak, result, each), trace_lines.accusation(result, each)) for each in result.accused
    ] or [(best, trace_lines.no_accusation(result))]
    batch.tell(file, {}, words, found=bool(result.accused))
    lines = [f"{file}: {words}" for file, words in further]
    lines += [f"  {line}" for line in trace_lines.details(result, parts)]
    lines += [f"  advice: {each}" for each in result.advice if each not in advised]
    advised.update(result.advice)
    for line in lines:
        typer.echo(printable(line))


def _file_of(leak: Sequence[Input], result: "Result", accused: "Accused") -> Path:
    """The file that names them best or, if only several do together, the folder of those."""
    files = dict.fromkeys(leak[result.parts[place].file] for place in accused.parts)
    return _whole(list(files)[: None if accused.together else 1]).path
