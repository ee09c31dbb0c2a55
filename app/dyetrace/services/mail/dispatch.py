"""Keeps one job at work for as long as mails are due. The API's sweeper calls this."""

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from dyetrace.services.jobs import jobs
from dyetrace.services.mail import pacing
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, Job, Kind, Mail, MailStatus, Status, new_id, now


def due_mails() -> Select[Mail]:
    queued = select(Mail).where(Mail.status == MailStatus.QUEUED, Mail.due_at <= now())
    return queued.order_by(Mail.due_at, Mail.id)


def start_job(store: Store, send: jobs.Send) -> None:
    with store.database.reading() as session:
        if not _waiting_mail(session):
            return
    with store.database.writing() as session:
        if not (mail := _waiting_mail(session)):
            return
        session.execute(delete(Job).where(Job.status.in_(FINISHED), Job.kind == Kind.MAIL))
        job = Job(
            id=new_id("job"),
            workspace_id=mail.workspace_id,
            key_id=mail.key_id,
            kind=Kind.MAIL,
            is_urgent=True,  # or it would wait for all of the campaign's streams
            resource_id=mail.id,
            due_at=jobs.lease_end(store),
        )
        session.add(job)
    send(job.id, job.is_urgent)


def _waiting_mail(session: Session) -> Mail | None:
    """A mail that needs a job and has none: it is due, or a job that failed left it as "sending"."""
    mail = session.scalar(select(Mail).filter_by(status=MailStatus.SENDING).limit(1))
    if not mail and pacing.is_open(session):
        mail = session.scalar(due_mails().limit(1))
    at_work = select(Job.id).where(Job.status.in_([Status.QUEUED, Status.RUNNING]), Job.kind == Kind.MAIL)
    return mail if mail and not session.scalar(at_work.limit(1)) else None
