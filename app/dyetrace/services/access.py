"""Workspaces and API keys: who is calling, and which rows are theirs."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from dyetrace.errors import NotFoundError, SetupError
from dyetrace.store.blobs import write_private
from dyetrace.store.opening import Store
from dyetrace.store.tables import ApiKey, Owned, Workspace, new_id, now

FIRST_WORKSPACE = "default"

Row = TypeVar("Row", bound=Owned)


@dataclass(frozen=True)
class Caller:
    workspace_id: str
    key_id: str


def authenticate(store: Store, key: str) -> Caller | None:
    with store.database.reading() as session:
        row = session.scalar(select(ApiKey).filter_by(digest=_digest(key), revoked_at=None))
    return Caller(row.workspace_id, row.id) if row else None


def owned(session: Session, caller: Caller, table: type[Row], id: str) -> Row:
    """A row of the caller's. Another workspace's looks just like one that does not exist."""
    row = session.get(table, id)
    if row is None or row.workspace_id != caller.workspace_id:
        raise NotFoundError(
            f"No {table.__name__.lower()} has the id {id!r}. Check the id, and the key you use."
        )
    return row


def find(store: Store, caller: Caller, table: type[Row], id: str) -> Row:
    with store.database.reading() as session:
        return owned(session, caller, table, id)


def page(store: Store, caller: Caller, table: type[Row], *, after: str, limit: int) -> Sequence[Row]:
    """The caller's rows, oldest first, that follow the id ``after``."""
    query = select(table).where(table.workspace_id == caller.workspace_id, table.id > after)
    with store.database.reading() as session:
        return session.scalars(query.order_by(table.id).limit(limit)).all()


def create_key(store: Store, workspace: str, name: str) -> str:
    """Make a key, and its workspace if that is new. Only a hash is kept, so it cannot be shown again."""
    key = _new_key()
    with store.database.writing() as session:
        _add_key(session, key, workspace, name)
    return key


def list_keys(store: Store) -> list[tuple[ApiKey, str]]:
    """Every key of the deployment, with its workspace's name."""
    with store.database.reading() as session:
        rows = session.execute(select(ApiKey, Workspace.name).join(Workspace).order_by(ApiKey.id))
        return [(key, workspace) for key, workspace in rows]


def revoke_key(store: Store, key_id: str) -> None:
    with store.database.writing() as session:
        if not (row := session.get(ApiKey, key_id)):
            raise NotFoundError(f"No key has the id {key_id!r}. `dyetrace keys list` shows the ids.")
        row.revoked_at = row.revoked_at or now()


def ensure_admin_key(store: Store) -> Path | None:
    """Make the configured key the admin key, in place of any earlier one.

    With none configured and none in force, make one and return the file that holds it.
    """
    configured = store.settings.admin_key
    file = store.settings.data_dir.resolve() / "admin.key"
    in_force = ApiKey.is_admin & ApiKey.revoked_at.is_(None)
    with store.database.writing() as session:
        if not configured and session.scalar(select(ApiKey).where(in_force)):
            return None
        key = configured.get_secret_value().strip() if configured else _new_key()
        if not re.fullmatch("[!-~]+", key):
            raise SetupError(
                "DYETRACE_ADMIN_KEY must be letters, digits or punctuation of ASCII, with no spaces."
            )
        if known := session.scalar(select(ApiKey).filter_by(digest=_digest(key))):
            if known.revoked_at or not known.is_admin:
                raise SetupError("DYETRACE_ADMIN_KEY was revoked or is an ordinary key. Set a new one.")
            return None
        session.execute(update(ApiKey).where(in_force).values(revoked_at=now()))
        _add_key(session, key, FIRST_WORKSPACE, "admin").is_admin = True
        if configured:
            file.unlink(missing_ok=True)
            return None
        write_private(file, key)
        return file


def _add_key(session: Session, key: str, workspace_name: str, name: str) -> ApiKey:
    workspace = session.scalar(select(Workspace).filter_by(name=workspace_name))
    if not workspace:
        workspace = Workspace(id=new_id("wsp"), name=workspace_name)
        session.add(workspace)
        session.flush()
    row = ApiKey(id=new_id("key"), workspace_id=workspace.id, name=name, digest=_digest(key))
    session.add(row)
    return row


def _new_key() -> str:
    return f"dyt_{secrets.token_urlsafe(32)}"


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
