"""`dyetrace trace`."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from dyetrace.cli.batch import AsJson, Batch, Input, Paths, Workspace, inputs, save
from dyetrace.cli.options import DataDir, deployment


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

    client, batch, found = (
        LocalClient(deployment(data_dir), workspace),
        Batch(as_json),
        inputs(paths, evidence),
    )

    def one(leak: Sequence[Input]) -> None:
        with ExitStack() as stack:
            contents = [stack.enter_context(given.path.open("rb")) for given in leak]
            row = client.done(
                traces.submit(
                    client.store,
                    client.caller,
                    contents,
                    asset,
                    bound=DEFAULT_BOUND if bound is None else bound,
                )
            )
        result = client.result(row)
        if evidence and result.accused:
            for file in (client.export(row, form) for form in (Form.REPORT, Form.EVIDENCE)):
                save(file, evidence / file.filename)
        named = (f"{each.recipient} (bound {each.false_accusation_bound:.1e})" for each in result.accused)
        words = (
            f"made from the copy issued to {', '.join(named)}"
            if result.accused
            else f"{result.verdict}. {result.explanation}"
        )
        batch.tell(
            leak[0].path, {"id": row.id, **result.model_dump(mode="json")}, words, found=bool(result.accused)
        )

    for leak in batch.each(
        [[given for given in found if given.was_named or _is_media(given.path)]]
        if together
        else [[given] for given in found],
        "Tracing",
    ):
        batch.attempt(leak[0], partial(one, leak))
    batch.finish()


def _is_media(file: Path) -> bool:
    from dyetrace.registry import newest

    return any(medium.recognises(file) for medium in newest().values())
