"""What an erasure and a restore must do to the records of mails."""

from collections.abc import Iterable

from sqlalchemy import update
from sqlalchemy.orm import Session

from dyetrace.store.tables import PENDING, Mail, MailStatus

RESTORED = "It was waiting when the backup was made, and may have been sent before that backup was restored."


def erase(session: Session, recipient_ids: Iterable[str]) -> None:
    """A subject may hold their name, and a relay's answer their address."""
    theirs = update(Mail).where(Mail.recipient_id.in_(list(recipient_ids)))
    session.execute(theirs.values(address=None, subject=None, error=None))
    queued = theirs.filter_by(status=MailStatus.QUEUED)
    session.execute(queued.values(status=MailStatus.CANCELLED, error="The recipient was erased."))


def hold_after_restore(session: Session) -> int:
    """Make the mails that were waiting "unknown", so that only a person sends them. Gives their number."""
    held = update(Mail).where(Mail.status.in_(PENDING)).values(status=MailStatus.UNKNOWN, error=RESTORED)
    return len(session.scalars(held.returning(Mail.id)).all())
