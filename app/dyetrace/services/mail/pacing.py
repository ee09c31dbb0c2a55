"""When the relay may be used. The rate, back-off and pause are kept in SQL, so all workers share them."""

from datetime import datetime, timedelta

from sqlalchemy.orm import Session

from dyetrace.services.mail.relay import RelayError, RelayRefusesError
from dyetrace.settings import Settings
from dyetrace.store.opening import Store
from dyetrace.store.tables import RelayState, now

MOST_DOUBLINGS = 4  # of the wait for a relay that is away: from a minute to 16


def state(session: Session) -> RelayState:
    """The row, or what stands for it until it is first saved."""
    return session.get(RelayState, 1) or RelayState(
        id=1, next_at=now(), retry_at=now(), failures=0, is_paused=False
    )


def is_open(session: Session) -> bool:
    """Whether the next mail could go now."""
    relay = state(session)
    return not relay.is_paused and max(relay.next_at, relay.retry_at) <= now()


def reserve(session: Session, settings: Settings, within_seconds: float) -> datetime | None:
    """Take the next time at which the rate allows a mail, unless that is too far off."""
    relay = state(session)
    if (moment := max(relay.next_at, now())) > now() + timedelta(seconds=within_seconds):
        return None
    relay.next_at = moment + timedelta(minutes=1 / settings.mails_per_minute)
    session.add(relay)
    return moment


def note_failure(session: Session, settings: Settings, error: RelayError) -> None:
    session.add(relay := state(session))
    wait = timedelta(seconds=settings.mail_retry_seconds * 2 ** min(relay.failures, MOST_DOUBLINGS))
    relay.retry_at, relay.failures = now() + wait, relay.failures + 1
    relay.is_paused, relay.trouble = isinstance(error, RelayRefusesError), str(error)


def clear_failures(session: Session) -> None:
    relay = state(session)
    if relay.failures:
        relay.retry_at, relay.failures, relay.is_paused, relay.trouble = now(), 0, False, None


def resume(store: Store) -> None:
    """Try the relay again at once."""
    with store.database.writing() as session:
        clear_failures(session)
