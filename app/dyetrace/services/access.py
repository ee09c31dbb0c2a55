"""Who is calling, and which rows are theirs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from sqlalchemy import ColumnElement, and_, delete, select, true
from sqlalchemy.orm import Session
from sqlalchemy.orm.interfaces import ORMOption

from dyetrace.core.folding import folded
from dyetrace.errors import GoneError, NotFoundError, UnusableInputError
from dyetrace.store import log
from dyetrace.store.opening import Store
from dyetrace.store.tables import IdempotencyKey, Owned, Scope, Searchable, now

REQUEST_MEMORY = timedelta(hours=24)

Row = TypeVar("Row", bound=Owned)


@dataclass(frozen=True)
class NamedRequest:
    """A request that its client may send again, and the digest of all that it says."""

    key: str
    digest: bytes


@dataclass(frozen=True)
class Caller:
    workspace_id: str
    key_id: str
    scopes: frozenset[Scope] = frozenset()
    request: NamedRequest | None = None

    def log(self, session: Session, event: str, **detail: object) -> None:
        log.append(session, self.workspace_id, self.key_id, event, [detail])


@dataclass(frozen=True)
class Paging:
    """Which rows of a list to give. ``after`` is the id of the last row of the page before."""

    after: str = ""
    limit: int = 100
    newest_first: bool = False
    since: datetime | None = None
    until: datetime | None = None


def owned(session: Session, caller: Caller, table: type[Row], id: str) -> Row:
    """A row of the caller's. Another workspace's, or a deleted one, looks just like one that never was."""
    row = session.get(table, id)
    if row is None or row.workspace_id != caller.workspace_id or getattr(row, "deleted_at", None):
        raise NotFoundError(
            f"No {table.__name__.lower()} has the id {id!r}. Check the id, and the key you use."
        )
    return row


def find(store: Store, caller: Caller, table: type[Row], id: str) -> Row:
    with store.database.reading() as session:
        return owned(session, caller, table, id)


def page(
    store: Store,
    caller: Caller,
    table: type[Row],
    paging: Paging,
    *conditions: ColumnElement[bool] | None,
    options: Sequence[ORMOption] = (),
) -> Sequence[Row]:
    """The caller's rows that meet the conditions, of which those that are None do not count."""
    beyond = table.id < paging.after if paging.newest_first else table.id > paging.after
    query = select(table).options(*options).filter_by(workspace_id=caller.workspace_id).limit(paging.limit)
    for condition in (
        *conditions,
        beyond if paging.after else None,
        table.created_at >= paging.since if paging.since else None,
        table.created_at < paging.until if paging.until else None,
    ):
        query = query if condition is None else query.where(condition)
    with store.database.reading() as session:
        return session.scalars(query.order_by(table.id.desc() if paging.newest_first else table.id)).all()


def matching(table: type[Searchable], words: str) -> ColumnElement[bool]:
    """That a row's text holds each of the words, in any letter case, with or without accents."""
    return and_(
        true(), *(table.search_text.contains(word, autoescape=True) for word in folded(words).split())
    )


def add_once(session: Session, caller: Caller, row: Row) -> Row:
    """Add the row and give it back or, if the request was made before, give the row that it made then."""
    if (earlier_id := replayed(session, caller, row.id)) and (earlier := session.get(type(row), earlier_id)):
        return earlier
    if earlier_id:
        raise GoneError("This request was made before, and what it made has since been deleted.")
    row.workspace_id = caller.workspace_id
    session.add(row)
    session.flush()
    return row


def replayed(session: Session, caller: Caller, resource_id: str) -> str | None:
    """The resource that this request was about, if it was made before. If not, it is remembered."""
    if not (request := caller.request):
        return None
    if known := session.get(IdempotencyKey, (caller.workspace_id, request.key)):
        if known.request_digest != request.digest:
            raise UnusableInputError("This Idempotency-Key was used for another request. Use a new one.")
        return known.resource_id
    session.add(
        IdempotencyKey(
            workspace_id=caller.workspace_id,
            key=request.key,
            request_digest=request.digest,
            resource_id=resource_id,
        )
    )
    return None


def forget_old_requests(store: Store) -> None:
    with store.database.writing() as session:
        session.execute(delete(IdempotencyKey).where(IdempotencyKey.created_at < now() - REQUEST_MEMORY))
