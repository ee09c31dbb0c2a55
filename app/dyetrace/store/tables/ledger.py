"""Assets, their copies, and the traces of their leaks."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from dyetrace.store.tables.base import Base, Owned, Searchable
from dyetrace.store.tables.jobs import Worked


class Track(Base):
    """A part of an asset that one carrier marks, with the next ``length`` positions of the asset's code."""

    __tablename__ = "tracks"

    asset_id: Mapped[str] = mapped_column(ForeignKey("registrations.asset_id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    carrier: Mapped[str]
    version: Mapped[int]
    length: Mapped[int]
    strength: Mapped[float]
    format: Mapped[str]
    sha256: Mapped[str]


class Registration(Base):
    """What an asset gains once its master is accepted. Its key is in the vault.

    It ``is_screened`` if its master is known to hold no mark of an earlier asset's copies.
    """

    __tablename__ = "registrations"

    asset_id: Mapped[str] = mapped_column(ForeignKey("assets.id"), primary_key=True)
    packed_biases: Mapped[bytes]
    salt: Mapped[bytes]
    code_length: Mapped[int]
    trial: Mapped[dict[str, Any]]
    properties: Mapped[dict[str, Any]]
    notes: Mapped[list[str]]
    format: Mapped[str]
    formats: Mapped[list[str]]
    tried_formats: Mapped[list[str]]
    recipient_count: Mapped[int] = mapped_column(default=0)
    is_screened: Mapped[bool]
    tracks: Mapped[list[Track]] = relationship(lazy="selectin", order_by=Track.number)


class Asset(Worked, Searchable):
    """A deleted asset has lost its master and its key. Its rows stay, as the log and traces speak of them."""

    __tablename__ = "assets"
    searched = ("title", "file_name")

    title: Mapped[str | None]
    file_name: Mapped[str | None]
    medium: Mapped[str | None]
    master_sha256: Mapped[str]
    assembled: Mapped[bool] = mapped_column(default=False)
    deleted_at: Mapped[datetime | None]
    registration: Mapped[Registration | None] = relationship(lazy="joined")


class Recipient(Owned, Searchable):
    """A name that copies are issued to. The log commits to it, so only an erasure changes it.

    ``identity`` is what all its spellings have in common, and ``address`` where mail goes, if anywhere.
    Version 0.1 made a row for each spelling. Those of one person have the id of the oldest as their
    ``person_id``, and the same details and state. Any other row has its own id there.

    Erasing replaces the name and the identity by the id, and the salt by nothing.
    """

    __tablename__ = "recipients"
    __table_args__ = (UniqueConstraint("workspace_id", "name"), Index(None, "workspace_id", "identity"))
    searched = ("name", "address", "details")

    name: Mapped[str]
    salt: Mapped[bytes]
    identity: Mapped[str]
    person_id: Mapped[str] = mapped_column(index=True)
    address: Mapped[str | None]
    details: Mapped[dict[str, Any]]
    revoked_at: Mapped[datetime | None]
    erased_at: Mapped[datetime | None]

    @property
    def may_be_served(self) -> bool:
        """Whether they may still be given links, files and mail."""
        return not (self.revoked_at or self.erased_at)


class Erasure(Base):
    """The keyed hash of an erased person's identity. Nothing ties it to their id or their copies."""

    __tablename__ = "erasures"
    __table_args__ = ({"sqlite_with_rowid": False},)  # or the order of the rows would

    workspace_id: Mapped[str] = mapped_column(ForeignKey("workspaces.id"), primary_key=True)
    digest: Mapped[bytes] = mapped_column(primary_key=True)


class Copy(Owned):
    """An entry in the ledger. ``number`` counts an asset's copies from 0, in the order of issue."""

    __tablename__ = "copies"
    __table_args__ = (
        UniqueConstraint("recipient_id", "asset_id"),
        UniqueConstraint("asset_id", "number"),
        Index(None, "asset_id", "id"),
    )

    asset_id: Mapped[str] = mapped_column(ForeignKey("assets.id"))
    recipient_id: Mapped[str] = mapped_column(ForeignKey("recipients.id"))
    number: Mapped[int]
    salt: Mapped[bytes]
    codeword: Mapped[bytes]
    recipient: Mapped[Recipient] = relationship(lazy="joined")


class Render(Worked):
    """A copy as a file in one format. It is only a cache: the ledger can always make it again.

    One that is made in pieces has its ``size`` as soon as it has the first of them.
    """

    __tablename__ = "renders"
    __table_args__ = (UniqueConstraint("copy_id", "format"),)

    copy_id: Mapped[str] = mapped_column(ForeignKey("copies.id"))
    format: Mapped[str]
    size: Mapped[int | None]

    @property
    def is_awaited(self) -> bool:
        return super().is_awaited and self.size is None


class Trace(Worked, Searchable):
    """``asset_id`` is the asset that the caller named, if any.

    ``result`` has recipients' ids for their names and no titles, so that each is kept in one place only.
    A large one has an ``abridged_result`` too, for lists.
    """

    __tablename__ = "traces"
    searched = ("leak_names",)

    asset_id: Mapped[str | None] = mapped_column(ForeignKey("assets.id"))
    leak_sha256s: Mapped[list[str]]
    leak_names: Mapped[list[str]]
    decoder: Mapped[str]
    false_accusation_bound: Mapped[float]
    verdict: Mapped[str | None]
    result: Mapped[dict[str, Any] | None]
    abridged_result: Mapped[dict[str, Any] | None]
    findings: Mapped[list["Finding"]] = relationship()


class Finding(Base):
    """That a trace found an asset. ``workings`` holds the arrays from which its bounds follow."""

    __tablename__ = "findings"

    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id"), primary_key=True)
    asset_id: Mapped[str] = mapped_column(ForeignKey("assets.id"), primary_key=True, index=True)
    workings: Mapped[bytes] = mapped_column(deferred=True)


class Accused(Base):
    """That a trace accused a recipient. It serves only to find traces: the result says whom they accuse."""

    __tablename__ = "accused"

    recipient_id: Mapped[str] = mapped_column(ForeignKey("recipients.id"), primary_key=True)
    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id"), primary_key=True)


class Export(Worked):
    """A trace's report, evidence or pictures as a file. It is made afresh for each request."""

    __tablename__ = "exports"

    trace_id: Mapped[str] = mapped_column(ForeignKey("traces.id"))
    form: Mapped[str]
    recipient_id: Mapped[str | None]  # if it is for this accused alone


class IndexEntry(Base):
    """A track's place in the index of landmarks. It counts once it has the finder's ``version``."""

    __tablename__ = "index_entries"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    asset_id: Mapped[str] = mapped_column(ForeignKey("assets.id", ondelete="CASCADE"), index=True)
    track: Mapped[int]
    version: Mapped[int | None]


class Landmark(Base):
    __tablename__ = "landmarks"
    __table_args__ = ({"sqlite_with_rowid": False},)

    key: Mapped[int] = mapped_column(primary_key=True)
    entry: Mapped[int] = mapped_column(
        ForeignKey("index_entries.number", ondelete="CASCADE"), primary_key=True, index=True
    )
    value: Mapped[int] = mapped_column(primary_key=True)
