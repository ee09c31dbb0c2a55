"""Reading the log, and checking a deployment against it."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from sqlalchemy import CompoundSelect, func, select, text
from sqlalchemy.orm import Session

from dyetrace.errors import SetupError
from dyetrace.evidence.chain import FIRST_HEAD, Head
from dyetrace.services.access import Caller
from dyetrace.services.admin.transfer import batches, damaged_blob, is_intact
from dyetrace.store import commitments
from dyetrace.store.opening import Store
from dyetrace.store.tables import (
    Asset,
    Base,
    Copy,
    File,
    Finding,
    Landmark,
    LogEntry,
    Mark,
    MarkingKey,
    Recipient,
    Registration,
    Role,
    Workspace,
    WrappedKey,
)
from dyetrace.store.vault import LINKS, SIGNING, damaged_key

ROWS_PER_BATCH = 1000


def entries(
    store: Store,
    caller: Caller,
    *,
    after: int,
    limit: int,
    newest_first: bool = False,
    about: Sequence[Sequence[str] | CompoundSelect[str]] = (),
) -> Sequence[LogEntry]:
    """Those beyond the number ``after``, unless it is 0, whose subject is in each of ``about``."""
    # An expression has no index, so for a subject SQLite uses the subject's rather than scan the workspace.
    workspace_id = LogEntry.workspace_id.concat("") if about else LogEntry.workspace_id
    query = select(LogEntry).where(workspace_id == caller.workspace_id, *map(LogEntry.subject.in_, about))
    if after:
        query = query.where(LogEntry.sequence < after if newest_first else LogEntry.sequence > after)
    order = LogEntry.sequence.desc() if newest_first else LogEntry.sequence.asc()
    with store.database.reading() as session:
        return session.scalars(query.order_by(order).limit(limit)).all()


def faults(store: Store) -> Iterator[str]:
    """Everything that is amiss in the database and the blob store, each as a sentence."""
    if damage := database_damage(store):
        yield damage
        return
    yield from record_faults(store)
    yield from _blob_faults(store)


def database_damage(store: Store) -> str | None:
    """Why the database cannot be read as a whole, if it cannot."""
    try:
        with store.database.reading() as session:
            if store.database.file:
                if (found := session.scalar(text("PRAGMA integrity_check(1)"))) != "ok":
                    return f"The database is damaged: {found.splitlines()[-1]}."
                if broken := session.execute(text("PRAGMA foreign_key_check")).first():
                    return f"The database is damaged: a row of {broken[2]} that {broken[0]} needs is missing."
            for table in Base.metadata.sorted_tables:
                if table.name not in (LogEntry.__tablename__, Landmark.__tablename__):  # which hold no JSON
                    for _ in batches(session, table):
                        pass
    except SetupError as error:
        return str(error)
    return None


def record_faults(store: Store) -> Iterator[str]:
    """Broken chains, rows that are no longer what the log committed to, and keys that do not open."""
    with store.database.reading() as session:
        for workspace in session.scalars(select(Workspace)).all():
            yield from _ledger_faults(session, workspace)
        yield from _key_faults(store, session)
        yield from _finding_faults(session)


def _ledger_faults(session: Session, workspace: Workspace) -> Iterator[str]:
    """One pass over the log, with the copy that each entry is about."""
    copies = Copy.asset_id, Copy.salt, Copy.codeword, Recipient.id, Recipient.salt, Recipient.name
    query = (
        select(LogEntry.sequence, LogEntry.hash, LogEntry.body, *copies)
        .outerjoin(Copy, Copy.id == LogEntry.subject)
        .outerjoin(Recipient, Recipient.id == Copy.recipient_id)
        .where(LogEntry.workspace_id == workspace.id)
        .order_by(LogEntry.sequence)
    )
    head, issued = FIRST_HEAD, 0
    with session.connection().execute(query.execution_options(yield_per=ROWS_PER_BATCH)) as rows:
        for row in rows:
            (sequence, hash, body), copy = row[:3], row[3:]
            if (head := head.after(body)) != Head(sequence, hash):
                yield f"The log of {workspace.name!r} is broken at entry {sequence}."
                return
            if (entry := json.loads(body))["event"] == "copy.issued":
                issued += 1
                if None in copy or not commitments.is_as_issued(entry, *copy):
                    yield f"The copy {entry['copy_id']} of {workspace.name!r} is missing or was changed."
            elif entry["event"] == "asset.registered" and not _is_as_registered(session, entry):
                yield f"The asset {entry['asset_id']} of {workspace.name!r} is missing or was changed."
            elif "fingerprint_sha256" in entry and not _is_as_marked(session, entry):
                yield f"The mark {entry['mark_id']} of {workspace.name!r} is missing or was changed."
    if session.scalars(select(func.count(Copy.id)).filter_by(workspace_id=workspace.id)).one() > issued:
        yield f"The log of {workspace.name!r} has lost its end: there are copies that it does not record."


def _is_as_registered(session: Session, entry: commitments.Entry) -> bool:
    if not (asset := session.get(Asset, entry["asset_id"])) or not asset.registration:
        return False
    if not asset.deleted_at:
        master = asset.job.file(Role.MASTER)
        if not master or master.sha256 != entry["master_sha256"]:
            return False
    return commitments.is_as_registered(asset.registration, entry)


def _is_as_marked(session: Session, entry: commitments.Entry) -> bool:
    fingerprint = session.scalar(select(Mark.fingerprint).filter_by(id=entry["mark_id"]))
    return bool(hashlib.sha256(fingerprint or b"").hexdigest() == entry["fingerprint_sha256"])


def _key_faults(store: Store, session: Session) -> Iterator[str]:
    needed = select(Registration.asset_id).join(Asset).filter_by(deleted_at=None), select(MarkingKey.id)
    owners = {owner for query in (*needed, select(WrappedKey.owner)) for owner in session.scalars(query)}
    for owner in sorted(owners | {SIGNING, LINKS}):
        try:
            store.vault.key(session, owner)
        except SetupError:
            yield damaged_key(owner)


def _finding_faults(session: Session) -> Iterator[str]:
    """A trace's arrays are kept as a ZIP, which has checksums of its own."""
    query = select(Finding.trace_id, Finding.workings).execution_options(yield_per=1)
    for trace_id, packed in session.execute(query):
        try:
            is_sound = not ZipFile(BytesIO(packed)).testzip()
        except (BadZipFile, ValueError, EOFError, OSError, RuntimeError):
            is_sound = False
        if not is_sound:
            yield f"The trace {trace_id} was changed. Trace its files again."


def _blob_faults(store: Store) -> Iterator[str]:
    stored = set(store.blobs.names())  # before the rows, which are made first
    with store.database.reading() as session:
        rows = session.scalars(select(File)).all()
    for name in sorted(stored - {file.name for file in rows}):
        if store.blobs.exists(name):
            yield f"The blob {name} is an orphan: nothing in the database refers to it."
    for file in rows:
        if file.job_id and not is_intact(store.blobs, file) and _is_needed(store, file):
            yield damaged_blob(file.name)


def _is_needed(store: Store, file: File) -> bool:
    """A cached file that is gone is made again, and any file may have expired while the check ran."""
    if file.role == Role.CACHE:
        return store.blobs.exists(file.name)
    with store.database.reading() as session:
        return session.scalar(select(File.job_id).filter_by(name=file.name)) is not None
