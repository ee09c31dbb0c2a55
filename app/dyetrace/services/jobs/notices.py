"""Sending webhooks their notices, signed as Standard Webhooks, with retries."""

import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import standardwebhooks
from sqlalchemy import delete, select, update

from dyetrace.errors import DyetraceError
from dyetrace.services.jobs import outbound
from dyetrace.store.opening import Store
from dyetrace.store.tables import Notice, Webhook, now

MAX_ATTEMPTS = 10
WAIT_GROWTH = 3  # from 5 s, the last attempt comes about 14 hours after the first
AT_ONCE = 16
SENDING_TIME = timedelta(minutes=1)  # after which another process takes over from one that died

logger = logging.getLogger(__name__)


def send_due(store: Store) -> None:
    due = select(Notice).where(Notice.due_at <= now()).order_by(Notice.due_at).limit(AT_ONCE)
    while True:
        with store.database.reading() as session:
            if not session.scalar(due):
                return
        with store.database.writing() as session:
            sendings = []
            for notice in session.scalars(due).all():
                notice.attempts, notice.due_at = notice.attempts + 1, now() + SENDING_TIME
                url, key = (
                    session.get_one(Webhook, notice.webhook_id).url,
                    store.vault.key(session, notice.webhook_id),
                )
                sendings.append(partial(_send, store, notice, url, key))
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(lambda send: send(), sendings))


def _send(store: Store, notice: Notice, url: str, key: bytes) -> None:
    moment, error = now(), None
    headers = {
        "content-type": "application/json",
        "webhook-id": notice.id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(key).sign(notice.id, moment, notice.body),
    }
    try:
        outbound.post(url, notice.body, headers, store.settings.webhook_networks)
    except DyetraceError as failure:
        error = str(failure)
        logger.warning("Attempt %d to tell %s failed: %s", notice.attempts, notice.webhook_id, error)
    with store.database.writing() as session:
        session.execute(update(Webhook).filter_by(id=notice.webhook_id).values(last_error=error))
        if error and notice.attempts < MAX_ATTEMPTS:
            wait = timedelta(
                seconds=store.settings.webhook_retry_seconds * WAIT_GROWTH ** (notice.attempts - 1)
            )
            session.execute(update(Notice).filter_by(id=notice.id).values(due_at=now() + wait))
        else:
            session.execute(delete(Notice).filter_by(id=notice.id))
