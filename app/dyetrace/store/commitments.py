"""Checks a row against the hash that the log took of it when it was made.

A database does not notice a flipped bit, and one in these rows could give an untraceable copy or a wrong
name. Each check reads one log entry by its index.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.errors import DyetraceError
from dyetrace.evidence.chain import commitment
from dyetrace.store.tables import Copy, LogEntry, Registration

Entry = Mapping[str, Any]


def require_as_registered(session: Session, registration: Registration) -> None:
    """Call this before an asset's biases or tracks are used."""
    entry = _entry(session, registration.asset_id, "asset.registered")
    if not is_as_registered(registration, entry):
        raise _damaged(f"asset {registration.asset_id}")


def require_as_issued(session: Session, copy: Copy) -> None:
    """Call this before a copy's codeword is embedded, or its recipient is named."""
    holder, entry = copy.recipient, _entry(session, copy.id, "copy.issued")
    if not holder or not is_as_issued(
        entry, copy.asset_id, copy.salt, copy.codeword, holder.id, holder.salt, holder.name
    ):
        raise _damaged(f"copy {copy.id}")


def is_as_registered(registration: Registration, entry: Entry) -> bool:
    return bool(
        commitment(registration.salt, registration.packed_biases) == entry.get("biases_commitment")
        and entry.get("tracks_commitment") in (None, of_tracks(registration))  # early entries have none
        and sum(track.length for track in registration.tracks) == registration.code_length
    )


def of_tracks(registration: Registration) -> str:
    """The commitment to how an asset's copies are marked, for the entry ``asset.registered``."""
    tracks = [[each.carrier, each.version, each.length, float(each.strength)] for each in registration.tracks]
    return commitment(registration.salt, json.dumps(tracks).encode())


def is_as_issued(
    entry: Entry, asset_id: str, salt: bytes, codeword: bytes, holder_id: str, holder_salt: bytes, name: str
) -> bool:
    """An erased recipient has their id as their name."""
    return bool(
        (asset_id, holder_id) == (entry.get("asset_id"), entry.get("recipient_id"))
        and commitment(salt, codeword) == entry.get("codeword_commitment")
        and (name == holder_id or commitment(holder_salt, name.encode()) == entry.get("recipient_commitment"))
    )


def _entry(session: Session, subject: str, event: str) -> Entry:
    query = select(LogEntry.body).filter_by(subject=subject).where(LogEntry.body.contains(f'"{event}"'))
    with suppress(ValueError):
        return dict(json.loads(session.scalar(query.limit(1)) or "{}"))
    return {}


def _damaged(what: str) -> DyetraceError:
    return DyetraceError(
        f"The database is damaged: the {what} is not as the log recorded it. Run `dyetrace check`, and"
        " restore a backup."
    )
