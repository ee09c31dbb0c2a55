"""Who may call, the keys that the service keeps, and the log of what was done."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from dyetrace.store.tables.base import Base, Owned, Searchable, now


class WrappedKey(Base):
    """A secret key, encrypted by the vault. ``owner`` is the id of the row that it belongs to, or a word."""

    __tablename__ = "wrapped_keys"

    owner: Mapped[str] = mapped_column(primary_key=True)
    wrapped: Mapped[bytes]


class Workspace(Base):
    __tablename__ = "workspaces"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)


class Scope(StrEnum):
    MARK = "mark"
    DETECT = "detect"
    DISTRIBUTE = "distribute"
    TRACE = "trace"
    MASTERS = "masters"
    ADMIN = "admin"


class ApiKey(Owned, Searchable):
    """``calls`` counts those made in ``minute``, and only for a key that has a limit."""

    __tablename__ = "api_keys"
    searched = ("name",)

    name: Mapped[str]
    digest: Mapped[bytes] = mapped_column(unique=True)
    scopes: Mapped[list[str]]
    is_first: Mapped[bool] = mapped_column(default=False)
    revoked_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]
    calls_per_minute: Mapped[int | None]
    minute: Mapped[int] = mapped_column(default=0)
    calls: Mapped[int] = mapped_column(default=0)

    @property
    def is_command_line(self) -> bool:
        """Whether it only stands for commands in the log. No key has its digest."""
        return self.digest == self.workspace_id.encode()


class IdempotencyKey(Base):
    """A client's name for one request. With the same name, it gets the same resource again."""

    __tablename__ = "idempotency_keys"

    workspace_id: Mapped[str] = mapped_column(ForeignKey("workspaces.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    request_digest: Mapped[bytes]
    resource_id: Mapped[str] = mapped_column(index=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)


class LogEntry(Base):
    """A link in a workspace's hash chain. Triggers refuse to change or delete one."""

    __tablename__ = "log"

    workspace_id: Mapped[str] = mapped_column(ForeignKey("workspaces.id"), primary_key=True)
    sequence: Mapped[int] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(index=True)
    body: Mapped[str]
    hash: Mapped[str]
