"""Asking for a trace's report, evidence or pictures, and what others need to check them."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from sqlalchemy.orm import Session

from dyetrace.errors import ConflictError, GoneError, NotFoundError
from dyetrace.evidence.signing import Signer
from dyetrace.services.access import Caller, owned
from dyetrace.services.delivery import deliveries
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.services.jobs import jobs
from dyetrace.services.people import finding
from dyetrace.store import log
from dyetrace.store.opening import Store
from dyetrace.store.tables import Export, Role, Status, Trace, new_id, now
from dyetrace.store.vault import SIGNING


class Form(StrEnum):
    REPORT = "report"
    EVIDENCE = "evidence"
    EXHIBITS = "exhibits"


@dataclass(frozen=True)
class SignedHead:
    """The log's latest entry. ``signature`` is the deployment's Ed25519 signature of ``statement``."""

    sequence: int
    hash: str
    at: datetime
    statement: str
    signature: str


def request(
    store: Store, caller: Caller, trace_id: str, form: Form, recipient_id: str | None = None
) -> Export:
    """With ``recipient_id``, about that accused alone."""
    jobs.require_room(store, caller)
    with store.database.writing() as session:
        if (status := (trace := owned(session, caller, Trace, trace_id)).job.status) != Status.DONE:
            raise ConflictError(f"The trace has no result: its status is {status}.")
        if recipient_id is not None:
            theirs = set(session.scalars(finding.ids_of(recipient_id)))
            if not any(each["recipient"] in theirs for each in (trace.result or {}).get("accused", ())):
                raise NotFoundError(f"The trace accuses nobody with the id {recipient_id!r}.")
        export = Export(id=new_id("exp"), trace_id=trace_id, form=form, recipient_id=recipient_id)
        return jobs.add(store, session, caller, export)


def file_of(store: Store, export: Export) -> Delivery:
    if not (file := export.job.file(Role.CACHE)):
        raise GoneError("The file has expired. Ask for it again.")
    stem = "-".join(filter(None, [export.trace_id, export.recipient_id, export.form]))
    delivery = deliveries.of_file(store, file, stem)
    return replace(delivery, can_resume=False)  # each request makes a new file, with other bytes


def signer(store: Store, session: Session) -> Signer:
    return Signer(store.vault.key(session, SIGNING))


def signed_head(store: Store, caller: Caller) -> SignedHead:
    with store.database.reading() as session:
        head, at = log.head(session, caller.workspace_id), now()
        statement = f"dyetrace log head {caller.workspace_id} {head.sequence} {head.hash} {at.isoformat()}"
        return SignedHead(head.sequence, head.hash, at, statement, signer(store, session).sign(statement))
