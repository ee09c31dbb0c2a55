"""API keys and their workspaces."""

import hashlib
import re
import secrets
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from dyetrace.errors import BusyError, ConflictError, DyetraceError, ForbiddenError, NotFoundError, SetupError
from dyetrace.services.access import Caller, add_once, owned
from dyetrace.settings import Settings
from dyetrace.store.blobs import write_private
from dyetrace.store.opening import Store
from dyetrace.store.tables import ApiKey, Scope, Workspace, new_id, now

FIRST_WORKSPACE = "default"
COMMAND_LINE = "the command line"
NOT_A_KEY = "This only names the command line in the log. Commands need no key, but access to the data."
USE_PRECISION = timedelta(minutes=1)
USE_PATIENCE_SECONDS = 0.2

_noted_uses: dict[str, datetime] = {}


def authenticate(store: Store, key: str) -> Caller | None:
    """The caller who has this key, or None. The call counts against the key's rate limit."""
    with store.database.reading() as session:
        row = session.scalar(select(ApiKey).filter_by(digest=_digest(key), revoked_at=None))
    if row and row.calls_per_minute:
        _count_call(store, row.id)
    if row:
        _note_use(store, row.id)
    return _caller(row) if row else None


def operator(store: Store, workspace: str | None = None) -> Caller:
    """The caller for commands. The log needs a key's id, so there is a key that no request can present."""
    with store.database.writing() as session:
        return operator_of(session, _workspace(session, workspace or FIRST_WORKSPACE, create=not workspace))


def operator_of(session: Session, workspace_id: str) -> Caller:
    row = session.scalar(select(ApiKey).filter_by(workspace_id=workspace_id, digest=workspace_id.encode()))
    if not row:
        row = _row("", COMMAND_LINE, list(Scope))
        row.workspace_id, row.digest = workspace_id, workspace_id.encode()  # no key's SHA-256
        session.add(row)
    return _caller(row)


def create(
    store: Store, workspace: str, name: str, scopes: Collection[Scope], calls_per_minute: int | None = None
) -> str:
    """Make a key, and its workspace if that is new. Only a hash is kept, so it cannot be shown again."""
    row = _row(key := _new_key(), name, scopes, calls_per_minute)
    with store.database.writing() as session:
        row.workspace_id = _workspace(session, workspace, create=True)
        session.add(row)
    return key


def grant(
    store: Store, caller: Caller, name: str, scopes: Collection[Scope], calls_per_minute: int | None
) -> tuple[ApiKey, str]:
    """Make a key in the caller's workspace, with no scope that the caller lacks."""
    if beyond := set(scopes) - caller.scopes:
        raise ForbiddenError(f"A key cannot grant what it lacks itself: {', '.join(sorted(beyond))}.")
    row = _row(key := _new_key(), name, scopes, calls_per_minute)
    with store.database.writing() as session:
        if (earlier := add_once(session, caller, row)) is not row:
            raise ConflictError(
                f"This request has made the key {earlier.id}, which cannot be shown again. If you lack it,"
                " revoke it and make another."
            )
        caller.log(session, "grant.made", grant_id=row.id, scopes=row.scopes)
    return row, key


def withdraw(store: Store, caller: Caller, key_id: str) -> None:
    with store.database.writing() as session:
        if not (row := owned(session, caller, ApiKey, key_id)).revoked_at:
            if objection := _objection(session, row):
                raise ConflictError(objection)
            row.revoked_at = now()
            caller.log(session, "grant.revoked", grant_id=row.id)


def objections(store: Store, rows: Collection[ApiKey]) -> dict[str, str | None]:
    """Why each key cannot be revoked through the API, if it cannot."""
    with store.database.reading() as session:
        return {row.id: _objection(session, row) for row in rows}


def list_all(store: Store) -> list[tuple[ApiKey, str]]:
    """Every API key of the deployment, with its workspace's name."""
    with store.database.reading() as session:
        rows = session.execute(select(ApiKey, Workspace.name).join(Workspace).order_by(ApiKey.id))
        return [(key, workspace) for key, workspace in rows]


def revoke(store: Store, key_id: str) -> None:
    with store.database.writing() as session:
        if not (row := session.get(ApiKey, key_id)):
            raise NotFoundError(f"No key has the id {key_id!r}. `dyetrace keys list` shows the ids.")
        if row.is_command_line:
            raise ConflictError(NOT_A_KEY)
        row.revoked_at = row.revoked_at or now()


def ensure_first(store: Store) -> Path | None:
    """Make the configured key the first key, in place of any earlier one.

    If none is configured and no first key is valid, make one, and return the file that holds it.
    """
    configured = store.settings.admin_key
    file = first_key_file(store.settings)
    in_force = ApiKey.is_first & ApiKey.revoked_at.is_(None)
    with store.database.writing() as session:
        if not configured and session.scalar(select(ApiKey).where(in_force)):
            return None
        key = configured.get_secret_value().strip() if configured else _new_key()
        if not re.fullmatch("[!-~]+", key):
            raise SetupError(
                "DYETRACE_ADMIN_KEY must be letters, digits or punctuation of ASCII, with no spaces."
            )
        if known := session.scalar(select(ApiKey).filter_by(digest=_digest(key))):
            if known.revoked_at or not known.is_first:
                raise SetupError("DYETRACE_ADMIN_KEY was revoked or is an ordinary key. Set a new one.")
            return None
        session.execute(update(ApiKey).where(in_force).values(revoked_at=now()))
        row = _row(key, "admin", list(Scope))
        row.workspace_id, row.is_first = _workspace(session, FIRST_WORKSPACE, create=True), True
        session.add(row)
        if configured:
            file.unlink(missing_ok=True)
            return None
        write_private(file, key)
        return file


def first_key_file(settings: Settings) -> Path:
    return settings.data_dir.resolve() / "admin.key"


def _objection(session: Session, row: ApiKey) -> str | None:
    if row.is_command_line:
        return NOT_A_KEY
    if row.is_first:
        return "The first key is the operator's. DYETRACE_ADMIN_KEY replaces it."
    others = (
        select(ApiKey).filter_by(workspace_id=row.workspace_id, revoked_at=None).where(ApiKey.id != row.id)
    )
    if Scope.ADMIN in row.scopes and not any(
        Scope.ADMIN in other.scopes and not other.is_command_line for other in session.scalars(others).all()
    ):
        return "This is the workspace's last key with the scope admin. Make another first."
    return None


def _note_use(store: Store, key_id: str) -> None:
    """At most once a minute. A call that only reads must not wait long for the write lock, or fail for it."""

    def write() -> None:
        with suppress(SQLAlchemyError, DyetraceError, OSError), store.database.writing() as session:
            session.execute(update(ApiKey).filter_by(id=key_id).values(last_used_at=at))

    at = now()
    if key_id not in _noted_uses or at - _noted_uses[key_id] >= USE_PRECISION:
        _noted_uses[key_id] = at
        (writer := threading.Thread(target=write, daemon=True)).start()
        writer.join(USE_PATIENCE_SECONDS)


def _count_call(store: Store, key_id: str) -> None:
    """The count is in SQL, so that all API processes share it."""
    minute, second = divmod(int(time.time()), 60)
    with store.database.writing() as session:
        row = session.get_one(ApiKey, key_id)
        calls = row.calls if row.minute == minute else 0
        if row.calls_per_minute and calls >= row.calls_per_minute:
            raise BusyError(
                f"This key may make {row.calls_per_minute:,} calls a minute.", retry_seconds=60 - second
            )
        row.minute, row.calls = minute, calls + 1


def _workspace(session: Session, name: str, *, create: bool) -> str:
    if not (workspace := session.scalar(select(Workspace).filter_by(name=name))):
        if not create:
            raise NotFoundError(f"No workspace is called {name!r}. `dyetrace keys list` shows them.")
        session.add(workspace := Workspace(id=new_id("wsp"), name=name))
        session.flush()
    return workspace.id


def _row(key: str, name: str, scopes: Collection[Scope], calls_per_minute: int | None = None) -> ApiKey:
    return ApiKey(
        id=new_id("key"),
        name=name,
        digest=_digest(key),
        scopes=sorted(set(scopes)),
        calls_per_minute=calls_per_minute,
    )


def _caller(row: ApiKey) -> Caller:
    return Caller(row.workspace_id, row.id, frozenset(map(Scope, row.scopes)))


def _new_key() -> str:
    return f"dyt_{secrets.token_urlsafe(32)}"


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
