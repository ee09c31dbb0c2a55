"""`dyetrace verify`: checking evidence, with no deployment and no network."""

import json
from pathlib import Path
from typing import Annotated

import typer

from dyetrace.cli.batch import printable
from dyetrace.errors import UnusableInputError


def verify(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The evidence ZIP")],
    public_key: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The deployment's, as PEM")
    ] = None,
    head: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A lodged head of the log")
    ] = None,
) -> None:
    """Check the signature and the log, and recompute each bound. Exits with 0 only if all of it holds."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    from dyetrace.evidence import signing, verification
    from dyetrace.evidence.chain import Head

    try:
        signer = load_pem_public_key(public_key.read_bytes()) if public_key else None
        if signer and not isinstance(signer, Ed25519PublicKey):
            raise ValueError
        lodged = (
            Head(*(json.loads(head.read_bytes())[name] for name in ("sequence", "hash"))) if head else None
        )
    except (KeyError, TypeError, ValueError):
        raise UnusableInputError(
            "Give --public-key as /v1/signing-key sends it, and --head as /v1/log/head does."
        ) from None
    checked = verification.verify(file, signer=signer, lodged=lodged)  # type: ignore[arg-type]
    summary, doubt = (
        checked.summary,
        "Anyone can sign: compare it with the deployment's, or give --public-key.",
    )
    lines = [
        f"Intact. Signed by the key with the fingerprint {signing.fingerprint(checked.signer)}.",
        "That is the key given." if signer else doubt,
        f"Trace {summary.trace_id} of {summary.traced_at:%Y-%m-%d %H:%M} UTC: {summary.result.verdict}.",
    ]
    for each, stated in zip(checked.accused, summary.result.accused, strict=True):
        lines += [
            f"Made from the copy issued to {each.recipient}.",
            f"  The bound on accusing an innocent, recomputed: {each.bound:.2e} ({stated.odds}).",
            f"  With weights taken from the leak alone: {each.plain_bound:.2e}.",
        ]
        if lodged:
            order = "before" if each.issue_sequence <= lodged.sequence else "only AFTER"
            lines.append(f"  Their codeword entered the log {order} the lodged head.")
    if summary.others_left_out:
        lines.append(f"It is about one recipient alone. The trace accuses {summary.others_left_out:,} more.")
    for name, origin in summary.origins.items():
        within = f", in a file with the SHA-256 {origin.container_sha256}" if origin.container_sha256 else ""
        lines.append(f"{name} is {origin.locator}{within}.")
    typer.echo("\n".join(map(printable, lines)))
