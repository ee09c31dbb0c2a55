"""Jobs, the files that they take and make, and the webhooks that hear of their end."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, declared_attr, mapped_column, relationship

from dyetrace.store.tables.base import Base, Owned, now


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


FINISHED = (Status.DONE, Status.FAILED)


class Kind(StrEnum):
    """Named after the resource that the job completes. A job of mail sends whichever mails are due."""

    ASSET = "asset"
    RENDER = "render"
    TRACE = "trace"
    MARK = "mark"
    DETECTION = "detection"
    EXPORT = "export"
    MAIL = "mail"


class Role(StrEnum):
    """What a file is, and its folder in the blob store."""

    MASTER = "masters"
    VARIANTS = "variants"
    LEAK = "leaks"
    UPLOAD = "uploads"
    MARKED = "marked"
    CACHE = "cache"


class File(Base):
    """A blob. Its row is added before it and deleted after it, so a crash leaves no unknown blob.

    A piece of a file has the ``start`` of its bytes in that file, and an empty ``sha256``. ``checksums`` are
    those of `store.checksums`, or null until the blob has next been verified by its SHA-256.
    """

    __tablename__ = "files"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str] = mapped_column(index=True)
    job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id"), index=True)
    start: Mapped[int]
    size: Mapped[int]
    sha256: Mapped[str]
    checksums: Mapped[bytes | None]
    content_type: Mapped[str]
    suffix: Mapped[str]
    used_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None] = mapped_column(index=True)


class Job(Owned):
    """Work for a runner.

    ``due_at`` is when a queued job is sent again, when a running one's lease ends, or when it finished.
    A job that ``is_urgent`` goes ahead of others in the queue. One that ``is_long`` runs only while it holds
    one of the places for such jobs in a ``pool`` of workers. A running job has reserved ``scratch_bytes``.
    """

    __tablename__ = "jobs"

    kind: Mapped[str]
    resource_id: Mapped[str]
    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id"))
    status: Mapped[str] = mapped_column(default=Status.QUEUED, index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    attempts: Mapped[int] = mapped_column(default=0)
    token: Mapped[str | None]
    due_at: Mapped[datetime]
    is_urgent: Mapped[bool] = mapped_column(default=False)
    scratch_bytes: Mapped[int] = mapped_column(default=0)
    is_long: Mapped[bool] = mapped_column(default=False)
    pool: Mapped[str | None]
    error: Mapped[str | None]
    error_status: Mapped[int | None]
    files: Mapped[list[File]] = relationship(lazy="selectin", order_by=File.name)

    def file(self, role: Role) -> File | None:
        return next((file for file in self.files if file.role == role), None)


class Worked(Owned):
    """A resource that a job completes. Deleting the job deletes it too."""

    __abstract__ = True

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), unique=True)

    @declared_attr
    def job(self) -> Mapped[Job]:
        return relationship(Job, lazy="joined")

    @property
    def is_awaited(self) -> bool:
        """Whether a caller has yet to wait for its job."""
        return self.job.status not in FINISHED


class Webhook(Owned):
    """Its signing secret is in the vault. ``last_error`` is null if its last notice arrived."""

    __tablename__ = "webhooks"

    url: Mapped[str]
    events: Mapped[list[str]]
    last_error: Mapped[str | None]


class Notice(Base):
    """A message that a webhook has yet to take."""

    __tablename__ = "notices"

    id: Mapped[str] = mapped_column(primary_key=True)
    webhook_id: Mapped[str] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    body: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(index=True)
