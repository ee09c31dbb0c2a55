"""Forgetting who a recipient is, and keeping them out of later lists."""

import json

from sqlalchemy import func, select, update

from dyetrace.core import addresses
from dyetrace.errors import NotFoundError
from dyetrace.services import files
from dyetrace.services.access import Caller
from dyetrace.services.delivery import activity
from dyetrace.services.mail import records as mail_records
from dyetrace.services.people import recipients
from dyetrace.store.opening import Store
from dyetrace.store.tables import Activity, Erasure, Export, File, Job, Kind, Link, Status, now


def erase(store: Store, caller: Caller, recipient_id: str) -> None:
    """Their copies still trace, to the bare id, and their links stop working.

    The log holds only a salted hash of the name, which tells nothing once the salt is gone.
    """
    with store.database.writing() as session:
        rows, at = recipients.rows_of(session, caller, recipient_id), now()
        if rows[0].erased_at:
            return
        (digest,) = recipients.erasure_digests(store, session, caller, [rows[0].identity]).values()
        session.merge(Erasure(workspace_id=caller.workspace_id, digest=digest))
        refused = update(Job).filter_by(
            workspace_id=caller.workspace_id, kind=Kind.ASSET, status=Status.FAILED
        )
        for row in rows:
            # A master that was refused for holding their mark has their name in its error.
            quoted = json.dumps(row.name, ensure_ascii=False)
            session.execute(refused.values(error=func.replace(Job.error, quoted, row.id)))
            row.name = row.identity = row.id
            row.salt, row.address, row.details, row.erased_at = b"", None, {}, at
            caller.log(session, "recipient.erased", recipient_id=row.id)
        ids = [row.id for row in rows]
        mail_records.erase(session, ids)
        theirs = update(Link).where(Link.recipient_id.in_(ids))
        session.execute(
            theirs.values(details={}, revoked_at=func.coalesce(Link.revoked_at, at.replace(tzinfo=None)))
        )
        activity.forget_addresses(session, Activity.recipient_id.in_(ids))
        files.release(
            session, File.job_id.in_(select(Export.job_id).filter_by(workspace_id=caller.workspace_id))
        )
    files.purge(store)
    store.database.shed_history()


def readmit(store: Store, caller: Caller, name: str) -> None:
    """Drop the hash that keeps an erased person out. If they are listed again, they are a new recipient."""
    with store.database.writing() as session:
        (digest,) = recipients.erasure_digests(store, session, caller, [addresses.identity(name)]).values()
        if not (erasure := session.get(Erasure, (caller.workspace_id, digest))):
            raise NotFoundError("Nobody of this name is kept out by an erasure.")
        session.delete(erasure)
    store.database.shed_history()
