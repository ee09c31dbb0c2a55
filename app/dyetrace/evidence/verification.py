"""Checking an evidence ZIP with nothing but the ZIP."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.code import unpack_biases, unpack_codeword
from dyetrace.codes.tardos.scores import symmetric_weights
from dyetrace.codes.tardos.significance import bound_for
from dyetrace.core.addresses import identity
from dyetrace.errors import UnusableInputError
from dyetrace.evidence import bundle, factors
from dyetrace.evidence.chain import Head, commitment, digest
from dyetrace.evidence.delivery import Deliveries, DeliveryRecord
from dyetrace.evidence.signing import sealed_by

DIGEST_BYTES = 32
TOLERANCE = 1e-6  # for another machine's rounding

Entries = list[dict[str, Any]]


@dataclass(frozen=True)
class Recomputed:
    """``plain_bound`` uses the symmetric score, whose weights follow from the leak alone."""

    recipient: str
    bound: float
    plain_bound: float
    issue_sequence: int


@dataclass(frozen=True)
class Verified:
    signer: Ed25519PublicKey
    summary: bundle.Summary
    accused: list[Recomputed]
    head: Head


def verify(file: Path, *, signer: Ed25519PublicKey | None = None, lodged: Head | None = None) -> Verified:
    """Raises at the first thing that does not hold. ``lodged`` is a head that the log must pass through."""
    key = sealed_by(file)
    _require(signer in (None, key), "It was signed by another key than the one given.")
    try:
        with ZipFile(file) as archive:
            summary = bundle.Summary.model_validate_json(archive.read(bundle.SUMMARY))
            excerpt = bundle.Excerpt.model_validate_json(archive.read(bundle.LOG))
            entries = _chained(excerpt, archive.read(bundle.LOG_DIGESTS), lodged)
            traced = _entry(entries, "trace.made", trace_id=summary.trace_id)
            _check_leaks(archive, summary, traced)
            calculations = bundle.Calculations.model_validate_json(archive.read(bundle.WORKINGS))
            accused = list(_recomputed(summary, calculations, entries, traced))
            shown = {part.copy_id for grounds in calculations.accusations for part in grounds.parts}
            _require(
                bool(set(traced["accused"]) - shown) == bool(summary.others_left_out),
                "The log and the result differ on whether others are accused too.",
            )
            if bundle.DELIVERY in archive.namelist():  # version 0.1 gave none
                for record in Deliveries.model_validate_json(archive.read(bundle.DELIVERY)).accused:
                    _check_delivery(record, entries)
    except (BadZipFile, KeyError, IndexError, TypeError, ValueError) as error:
        raise UnusableInputError(
            f"It is signed, but its contents are malformed ({type(error).__name__})."
        ) from error
    return Verified(key, summary, accused, excerpt.head)


def _chained(excerpt: bundle.Excerpt, digests: bytes, lodged: Head | None) -> Entries:
    """The enclosed entries of the log, once the hash chain is seen to hold each of them."""
    head, entries, passes = excerpt.start, [], lodged is None
    for position in range(0, len(digests), DIGEST_BYTES):
        head = head.after_digest(link := digests[position : position + DIGEST_BYTES])
        passes = passes or head == lodged
        if body := excerpt.bodies.get(head.sequence):
            _require(digest(body) == link, f"Entry {head.sequence} of the log is not what the chain holds.")
            entries.append(json.loads(body))
    _require(head == excerpt.head, "The log's chain is broken.")
    _require(
        passes,
        f"Its log, entries {excerpt.start.sequence + 1} to {head.sequence}, does not pass through that head.",
    )
    return entries


def _check_leaks(archive: ZipFile, summary: bundle.Summary, traced: Mapping[str, Any]) -> None:
    result = summary.result
    _require(
        (traced["verdict"], traced["leak_sha256s"]) == (result.verdict, result.leak_sha256s)
        and traced["asset_ids"] == [found.asset_id for found in result.assets],
        "The result is not the one in the log.",
    )
    for name in archive.namelist():
        _require(name in summary.leak_files or not name.startswith("leak"), f"{name!r} is not in the result.")
    logged = traced.get("part_sha256s", traced["leak_sha256s"])  # in version 0.1, each file was one part
    for name, sha256 in summary.leak_files.items():
        with archive.open(name) as leak:
            found = hashlib.file_digest(leak, "sha256").hexdigest()  # type: ignore[call-overload]
        _require(found == sha256 and found in logged, f"{name!r} is not the file that was traced.")
    for name, origin in summary.origins.items():
        _require(
            origin == bundle.Origin.of(result, origin.part) and origin.sha256 == summary.leak_files[name],
            f"{name!r} is not from the place in the leak that is stated.",
        )


def _check_delivery(record: DeliveryRecord, entries: Entries) -> None:
    """Addresses, browsers and subjects are not in the log, so only the signature vouches for those."""
    theirs = [entry for entry in entries if entry.get("link_id") in record.link_ids]
    confirmed = {entry["notice_sha256"] for entry in theirs if entry["event"] == "link.confirmed"}
    _require(
        confirmed == {hashlib.sha256(text.encode()).hexdigest() for text in record.notices.values()},
        "The notices are not those that the log has as confirmed.",
    )
    _require(
        {entry["mail_id"] for entry in theirs if entry["event"] == "link.mailed"}
        == {mail.id for mail in record.mails if mail.status == "sent"},
        "The mails are not those that the log has as sent.",
    )


def _recomputed(
    summary: bundle.Summary, calculations: bundle.Calculations, entries: Entries, traced: Mapping[str, Any]
) -> Iterator[Recomputed]:
    tested = {found.asset_id: found.recipients_tested for found in summary.result.assets}
    counts = factors.checked_counts(summary.result, traced)
    for stated, grounds in zip(summary.result.accused, calculations.accusations, strict=True):
        _require(stated.recipient == grounds.recipient, "The result and the workings name different people.")
        _require(
            [part.copy_id for part in grounds.parts] == (stated.pooled_copy_ids or [stated.copy_id])
            and grounds.parts[0].asset_id == stated.asset_id,
            "The result and the workings name different copies.",
        )
        recipients = max(tested[part.asset_id] for part in grounds.parts)
        factor = factors.least_factor(summary.result, stated, counts)
        _require(grounds.chances >= recipients, "The bound does not count every recipient.")
        _require(
            grounds.chances >= factor * recipients and stated.chances in (None, grounds.chances),
            f"The bound does not count every test: it needs a factor of {factor:,}.",
        )
        columns, issues = [], []
        for part in grounds.parts:
            code = calculations.codes[part.asset_id]
            issues.append(_committed(grounds, part, code, entries))
            _require(
                issues[-1] < traced["sequence"] and part.copy_id in traced["accused"],
                "The log does not hold this accusation.",
            )
            biases = unpack_biases(bytes.fromhex(code.packed_biases))
            plain = symmetric_weights(_soft_symbols(part if part.values else code), biases)
            columns.append(
                (
                    np.array(part.weights),
                    plain,
                    biases,
                    unpack_codeword(bytes.fromhex(part.codeword), len(biases)),
                )
            )
        weights, plain, biases, codeword = map(np.concatenate, zip(*columns, strict=True))
        bound, plain_bound = (bound_for(each, biases, codeword, grounds.chances) for each in (weights, plain))
        _require(
            math.isclose(bound, stated.false_accusation_bound, rel_tol=TOLERANCE)
            and stated.false_accusation_bound <= summary.result.false_accusation_bound,
            f"The bound comes to {bound:.3g}, and {stated.false_accusation_bound:.3g} is stated.",
        )
        yield Recomputed(grounds.recipient, bound, min(1.0, plain_bound), max(issues))


def _soft_symbols(read: bundle.Symbols) -> SoftSymbols:
    variances = [math.inf if variance is None else variance for variance in read.variances or ()]
    return SoftSymbols(np.array(read.values or ()), np.array(variances))


def _committed(grounds: bundle.Grounds, part: bundle.Part, code: bundle.Code, entries: Entries) -> int:
    """The place in the log at which this codeword was committed to, for this recipient."""

    def opens(entry: Mapping[str, Any], name: str, salt: str, value: bytes) -> bool:
        return bool(entry[f"{name}_commitment"] == commitment(bytes.fromhex(salt), value))

    registered = _entry(entries, "asset.registered", asset_id=part.asset_id)
    issued = _entry(entries, "copy.issued", asset_id=part.asset_id, copy_id=part.copy_id)
    _require(
        opens(registered, "biases", code.salt, bytes.fromhex(code.packed_biases)),
        "The biases are not those in the log.",
    )
    _require(
        opens(issued, "codeword", part.salt, bytes.fromhex(part.codeword)),
        "The codeword is not the one in the log.",
    )
    # Version 0.1 issued copies to each spelling of an address, and erasing replaces each by its own id.
    name, salt = (
        (part.recipient, part.recipient_salt or "")
        if part.recipient
        else (grounds.recipient, grounds.recipient_salt)
    )
    if name == issued["recipient_id"]:
        first = _entry(entries, "copy.issued", copy_id=grounds.parts[0].copy_id)
        is_theirs = grounds.recipient == first["recipient_id"]
    else:
        is_theirs = identity(name) == identity(grounds.recipient) and opens(
            issued, "recipient", salt, name.encode()
        )
    _require(is_theirs, "The log has the copy issued to someone else.")
    return int(issued["sequence"])


def _entry(entries: Entries, event: str, **facts: str) -> dict[str, Any]:
    found = [entry for entry in entries if entry["event"] == event and facts.items() <= entry.items()]
    _require(len(found) == 1, f"The log does not hold one entry {event} for {', '.join(facts.values())!r}.")
    return found[0]


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise UnusableInputError(complaint)
