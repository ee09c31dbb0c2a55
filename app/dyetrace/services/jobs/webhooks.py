"""Webhooks, which hear of each finished job. `notices` does the sending."""

import base64
import json

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dyetrace.errors import ConflictError
from dyetrace.services.access import Caller, add_once, owned
from dyetrace.services.files import CACHES
from dyetrace.services.jobs import outbound
from dyetrace.store.opening import Store
from dyetrace.store.tables import Job, Notice, Webhook, new_id, now

MOST_WEBHOOKS = 20


def create(store: Store, caller: Caller, url: str) -> tuple[Webhook, str]:
    """The webhook, and the secret that its notices are signed with."""
    outbound.addresses(url, store.settings.webhook_networks)
    with store.database.writing() as session:
        webhook = add_once(session, caller, new := Webhook(id=new_id("whk"), url=url))
        if (
            session.scalars(select(func.count(Webhook.id)).filter_by(workspace_id=caller.workspace_id)).one()
            > MOST_WEBHOOKS
        ):
            raise ConflictError(f"A workspace has at most {MOST_WEBHOOKS} webhooks. Delete one first.")
        key = store.vault.add(session, new.id) if webhook is new else store.vault.key(session, webhook.id)
    return webhook, f"whsec_{base64.b64encode(key).decode()}"


def remove(store: Store, caller: Caller, webhook_id: str) -> None:
    with store.database.writing() as session:
        session.delete(owned(session, caller, Webhook, webhook_id))
        store.vault.remove(session, webhook_id)


def notify(session: Session, job: Job) -> None:
    """Queue a notice for each webhook, in the transaction that ends the job. It names nobody."""
    if job.kind in CACHES:
        return
    data = {"id": job.resource_id, "status": job.status, "location": f"/v1/{job.kind}s/{job.resource_id}"}
    body = json.dumps({"type": f"{job.kind}.{job.status}", "timestamp": now().isoformat(), "data": data})
    for webhook_id in session.scalars(select(Webhook.id).filter_by(workspace_id=job.workspace_id)).all():
        session.add(Notice(id=new_id("msg"), webhook_id=webhook_id, body=body, due_at=now()))
