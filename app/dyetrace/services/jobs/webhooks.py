"""Webhooks, which hear of finished jobs, plays and downloads. `notices` does the sending."""

import base64
import json
from collections.abc import Mapping, Sequence
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dyetrace.errors import ConflictError
from dyetrace.services.access import Caller, add_once, owned
from dyetrace.services.jobs import outbound
from dyetrace.store.opening import Store
from dyetrace.store.tables import Activity, Job, Notice, Webhook, new_id, now

MOST_WEBHOOKS = 20

Event = Literal["asset", "trace", "mark", "detection", "play", "download"]
"""The first word of a notice's type."""


def create(store: Store, caller: Caller, url: str, events: Sequence[Event]) -> tuple[Webhook, str]:
    """The webhook, and the secret that its notices are signed with."""
    outbound.addresses(url, store.settings.webhook_networks)
    with store.database.writing() as session:
        webhook = add_once(session, caller, new := Webhook(id=new_id("whk"), url=url, events=list(events)))
        if (
            session.scalars(select(func.count(Webhook.id)).filter_by(workspace_id=caller.workspace_id)).one()
            > MOST_WEBHOOKS
        ):
            raise ConflictError(f"A workspace has at most {MOST_WEBHOOKS} webhooks. Delete one first.")
        key = store.vault.add(session, new.id) if webhook is new else store.vault.key(session, webhook.id)
    return webhook, f"whsec_{base64.b64encode(key).decode()}"


def subscribe(store: Store, caller: Caller, webhook_id: str, events: Sequence[Event]) -> Webhook:
    with store.database.writing() as session:
        (webhook := owned(session, caller, Webhook, webhook_id)).events = list(events)
        return webhook


def remove(store: Store, caller: Caller, webhook_id: str) -> None:
    with store.database.writing() as session:
        session.delete(owned(session, caller, Webhook, webhook_id))
        store.vault.remove(session, webhook_id)


def notify(session: Session, job: Job) -> None:
    """Call this in the transaction that ends the job."""
    data = {"id": job.resource_id, "status": job.status, "location": f"/v1/{job.kind}s/{job.resource_id}"}
    _queue(session, job.workspace_id, job.kind, data)


def notify_of_activity(session: Session, rows: Sequence[Activity]) -> None:
    """One notice for a play or a download, which has several rows if it is of a ZIP."""
    first = rows[0]
    data = {name: getattr(first, name) for name in ("id", "link_id", "recipient_id", "campaign_id")}
    data |= {"copy_ids": [row.copy_id for row in rows], "location": f"/v1/activity/{first.id}"}
    _queue(session, first.workspace_id, first.kind, data | {"status": "started"})


def _queue(session: Session, workspace_id: str, event: str, data: Mapping[str, object]) -> None:
    """Queue a notice for each webhook that asked for the event. It holds ids, and names nobody."""
    body = json.dumps({"type": f"{event}.{data['status']}", "timestamp": now().isoformat(), "data": data})
    for webhook in session.scalars(select(Webhook).filter_by(workspace_id=workspace_id)).all():
        if event in webhook.events:
            session.add(Notice(id=new_id("msg"), webhook_id=webhook.id, body=body, due_at=now()))
