"""The job that sends the mails which are due, over one connection.

A mail is "sending" only from just before its content goes out until the relay's answer is recorded. If the
job dies in between, nobody knows whether it was sent, and only a person sends it again.
"""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import update
from sqlalchemy.orm import Session

from dyetrace.errors import DyetraceError, GoneError
from dyetrace.services.access import Caller
from dyetrace.services.delivery.links import Tokens
from dyetrace.services.jobs import leases
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.mail import audiences, dispatch, messages, pacing, relay
from dyetrace.services.mail.relay import (
    DeferredError,
    RejectedError,
    RelayAwayError,
    RelayError,
    RelayRefusesError,
    UnconfirmedError,
)
from dyetrace.services.mail.wording import TOKEN, Wording
from dyetrace.store.opening import Store
from dyetrace.store.tables import Mail, MailStatus, now

TURN_SECONDS = 10  # after which other jobs get the worker
LONGEST_SLEEP_SECONDS = 2.5  # for the rate; a longer wait is spent without a worker or a connection
MAX_ATTEMPTS = 10  # from a minute, the last comes about 8 hours after the first
INTERRUPTED = "The service stopped while the relay was being given the mail. It may have been sent."

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Outgoing:
    mail_id: str
    link_id: str
    address: str
    content: messages.Content


def send_mails(context: JobContext) -> leases.Record:
    store, end = context.store, time.monotonic() + TURN_SECONDS
    with leases.holding(store, context.job) as session:
        left = update(Mail).filter_by(status=MailStatus.SENDING)
        session.execute(left.values(status=MailStatus.UNKNOWN, error=INTERRUPTED))
        is_open = not pacing.state(session).is_paused
    try:
        if not store.settings.smtp_host:
            raise RelayAwayError("A worker lacks DYETRACE_SMTP_HOST. Give all processes the same settings.")
        if is_open:
            with relay.connected(store.settings) as connection:
                while time.monotonic() < end and _send_next(context, connection):
                    pass
    except (RelayAwayError, RelayRefusesError) as trouble:
        logger.warning("Mail is held up. %s", trouble)
        with store.database.writing() as session:
            pacing.note_failure(session, store.settings, trouble)
    except UnconfirmedError:
        pass  # it is recorded, and the next job opens a new connection
    return lambda session: None


def _send_next(context: JobContext, connection: relay.Connection) -> bool:
    """False if no mail is due soon."""
    store, tokens = context.store, Tokens(context.store)
    with leases.holding(store, context.job) as session:
        if not (mail := session.scalar(dispatch.due_mails().limit(1))):
            return False
        if not (outgoing := _prepared(store, session, tokens, mail)):
            return True
        if not (moment := pacing.reserve(session, store.settings, LONGEST_SLEEP_SECONDS)):
            return False
    time.sleep(max(0, (moment - now()).total_seconds()))
    message = messages.encoded(outgoing.content, store.settings.sender, outgoing.address, outgoing.mail_id)
    try:
        connection.address(outgoing.address)
    except RelayError as error:
        _record(store, outgoing, error)
        if isinstance(error, DeferredError | RejectedError):
            return True
        raise
    # On a thread, which the pool waits for, so that a worker that is told to stop finishes this mail first.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_deliver, context, connection, tokens, outgoing, message).result()
    return True


def _deliver(
    context: JobContext, connection: relay.Connection, tokens: Tokens, outgoing: _Outgoing, message: bytes
) -> None:
    with leases.holding(context.store, context.job) as session:
        mail = session.get_one(Mail, outgoing.mail_id)
        if mail.status != MailStatus.QUEUED or _prepared(context.store, session, tokens, mail) != outgoing:
            return  # something changed while the relay was being asked
        mail.status = MailStatus.SENDING
        mail.link_id, mail.address, mail.subject = (
            outgoing.link_id,
            outgoing.address,
            outgoing.content.subject,
        )
    try:
        connection.deliver(message)
    except RelayError as error:
        _record(context.store, outgoing, error)
        if not isinstance(error, DeferredError | RejectedError):
            raise
    else:
        _record(context.store, outgoing, None)


def _prepared(store: Store, session: Session, tokens: Tokens, mail: Mail) -> _Outgoing | None:
    """The mail as it would be sent now. If it must not be, it is ended with the reason."""
    try:
        link = audiences.link_for(session, mail)
        url = messages.page_url(str(store.settings.public_url), tokens.of(link.id))
        template = Wording(mail.template.subject, mail.template.text)
        content = messages.content(template, mail.campaign, link, url)
    except DyetraceError as reason:
        mail.status = MailStatus.CANCELLED if isinstance(reason, GoneError) else MailStatus.FAILED
        mail.error = str(reason)
        return None
    return _Outgoing(mail.id, link.id, str(mail.recipient.address), content)


def _record(store: Store, outgoing: _Outgoing, error: RelayError | None) -> None:
    """Record the relay's answer. It is true even if the job has lost its lease meanwhile."""
    with store.database.writing() as session:
        mail = session.get_one(Mail, outgoing.mail_id)
        if mail.status == MailStatus.CANCELLED:
            return
        mail.link_id = outgoing.link_id
        if not mail.recipient.erased_at:  # a relay's words may quote the address, or a link that it dislikes
            mail.address, mail.subject = outgoing.address, outgoing.content.subject
            mail.error = TOKEN.sub("…", str(error)) if error else None
        if isinstance(error, RelayAwayError | RelayRefusesError):
            mail.status, mail.due_at = MailStatus.QUEUED, now()  # behind the others, in case it is the cause
            return
        pacing.clear_failures(session)
        mail.attempts += 1
        if isinstance(error, DeferredError) and mail.attempts < MAX_ATTEMPTS:
            wait = timedelta(seconds=store.settings.mail_retry_seconds * 2 ** (mail.attempts - 1))
            mail.status, mail.due_at = MailStatus.QUEUED, now() + wait
        elif error:
            mail.status = MailStatus.UNKNOWN if isinstance(error, UnconfirmedError) else MailStatus.FAILED
        else:
            mail.status, mail.sent_at = MailStatus.SENT, now()
            Caller(mail.workspace_id, mail.key_id).log(
                session,
                "link.mailed",
                link_id=mail.link_id,
                mail_id=mail.id,
                recipient_id=mail.recipient_id,
                kind=mail.template.kind,
            )
