"""Checks an asset's codewords against the log, since a lost or changed one hides its holder from a trace."""

import json
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.errors import DyetraceError
from dyetrace.evidence.chain import commitment
from dyetrace.store.tables import Copy, LogEntry, Registration

ROWS_PER_BATCH = 1000


def require_none(session: Session, asset_id: str) -> None:
    """This reads a log entry for each copy, so call it only when a trace has named nobody."""
    is_issue = (LogEntry.subject == Copy.id) & LogEntry.body.contains('"copy.issued"')
    query = select(Copy.salt, Copy.codeword, LogEntry.body).join(LogEntry, is_issue)
    own = query.where(Copy.asset_id == asset_id).execution_options(yield_per=ROWS_PER_BATCH)
    intact = sum(_is_as_issued(*row) for row in session.connection().execute(own))
    if (lost := session.get_one(Registration, asset_id).recipient_count - intact) > 0:
        raise DyetraceError(
            f"The database is damaged: the asset {asset_id} has lost the codewords of {lost:,} of its copies,"
            " and the leak may be one of those. Run `dyetrace check`, and restore a backup."
        )


def _is_as_issued(salt: bytes, codeword: bytes, body: str) -> bool:
    with suppress(ValueError):
        return bool(json.loads(body).get("codeword_commitment") == commitment(salt, codeword))
    return False
