"""The SQL tables. A change here needs a migration."""

import secrets
import time
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, MetaData, TypeDecorator, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, declared_attr, mapped_column, relationship


def new_id(prefix: str) -> str:
    """An id that cannot be guessed, and that sorts by the time it was made."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(8)}"


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no time zone, so it is put back on reading."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    type_annotation_map: ClassVar = {datetime: Moment, dict[str, Any]: JSON, list[str]: JSON}
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )


class Deployment(Base):
    """One row, made at the first start. Only the right secret unwraps ``secret_check``."""

    __tablename__ = "deployment"

    id: Mapped[int] = mapped_column(primary_key=True)
    secret_check: Mapped[bytes]


class Workspace(Base):
    __tablename__ = "workspaces"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)


class Owned(Base):
    """A row that only the keys of one workspace may see."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    workspace_id: Mapped[str] = mapped_column(ForeignKey("workspaces.id"), sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


class ApiKey(Owned):
    __tablename__ = "api_keys"

    name: Mapped[str]
    digest: Mapped[bytes] = mapped_column(unique=True)
    is_admin: Mapped[bool] = mapped_column(default=False)
    revoked_at: Mapped[datetime | None]


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


FINISHED = (Status.DONE, Status.FAILED)


class Job(Owned):
    """Work for a runner. ``due_at`` is when a queued job is sent again, or a running one's lease ends."""

    __tablename__ = "jobs"

    kind: Mapped[str]
    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id"))
    upload: Mapped[str | None]
    status: Mapped[str] = mapped_column(default=Status.QUEUED, index=True)
    attempts: Mapped[int] = mapped_column(default=0)
    token: Mapped[str | None]
    due_at: Mapped[datetime]
    error: Mapped[str | None]
    error_status: Mapped[int | None]


class Worked(Owned):
    """A resource that a job completes. Deleting the job deletes it too."""

    __abstract__ = True

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), unique=True)

    @declared_attr
    def job(self) -> Mapped[Job]:
        return relationship(Job, lazy="joined")


class Registration(Base):
    """What an asset gains once its master is accepted: its carrier, its code and its trial's results."""

    __tablename__ = "registrations"

    asset_id: Mapped[str] = mapped_column(ForeignKey("assets.id"), primary_key=True)
    format_version: Mapped[int]
    wrapped_key: Mapped[bytes]
    packed_biases: Mapped[bytes]
    salt: Mapped[bytes]
    code_length: Mapped[int]
    strength: Mapped[float]
    trial: Mapped[dict[str, Any]]
    properties: Mapped[dict[str, Any]]
    format: Mapped[str]
    formats: Mapped[list[str]]
    tried_formats: Mapped[list[str]]
    recipient_count: Mapped[int] = mapped_column(default=0)


class Asset(Worked):
    __tablename__ = "assets"

    title: Mapped[str | None]
    medium: Mapped[str | None]
    master: Mapped[str]
    master_sha256: Mapped[str]
    registration: Mapped[Registration | None] = relationship(lazy="joined")


class Recipient(Owned):
    __tablename__ = "recipients"
    __table_args__ = (UniqueConstraint("workspace_id", "name"),)

    name: Mapped[str]
    salt: Mapped[bytes]


class Copy(Owned):
    """An entry in the ledger. ``number`` counts an asset's copies from 0, in the order of issue."""

    __tablename__ = "copies"
    __table_args__ = (UniqueConstraint("asset_id", "recipient_id"), UniqueConstraint("asset_id", "number"))

    asset_id: Mapped[str] = mapped_column(ForeignKey("assets.id"))
    recipient_id: Mapped[str] = mapped_column(ForeignKey("recipients.id"))
    number: Mapped[int]
    salt: Mapped[bytes]
    codeword: Mapped[bytes]
    recipient: Mapped[Recipient] = relationship(lazy="joined")


class Render(Worked):
    """A copy as a file in one format. It is only a cache: the ledger can always make it again."""

    __tablename__ = "renders"
    __table_args__ = (UniqueConstraint("copy_id", "format"),)

    copy_id: Mapped[str] = mapped_column(ForeignKey("copies.id"))
    format: Mapped[str]
    wanted_at: Mapped[datetime] = mapped_column(default=now, index=True)
    blob: Mapped[str | None]
    sha256: Mapped[str | None]
    content_type: Mapped[str | None]
    suffix: Mapped[str | None]


class Trace(Worked):
    __tablename__ = "traces"

    asset_id: Mapped[str] = mapped_column(ForeignKey("assets.id"), index=True)
    leak: Mapped[str]
    leak_sha256: Mapped[str]
    decoder: Mapped[str]
    false_accusation_bound: Mapped[float]
    findings: Mapped[dict[str, Any] | None]


class LogEntry(Base):
    """A link in a workspace's hash chain. Triggers refuse to change or delete one."""

    __tablename__ = "log"

    workspace_id: Mapped[str] = mapped_column(ForeignKey("workspaces.id"), primary_key=True)
    sequence: Mapped[int] = mapped_column(primary_key=True)
    body: Mapped[str]
    hash: Mapped[str]
