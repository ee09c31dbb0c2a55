"""What all tables have in common."""

import secrets
import time
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, ForeignKey, MetaData, TypeDecorator, event
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from dyetrace.core.folding import folded

_latest_microsecond = 0


def new_serial() -> str:
    return _new_serials(1)[0]


def new_id(prefix: str) -> str:
    return new_ids(prefix, 1)[0]


def new_ids(prefix: str, count: int) -> list[str]:
    return [f"{prefix}_{serial}" for serial in _new_serials(count)]


def _new_serials(count: int) -> list[str]:
    """What follows an id's prefix. It cannot be guessed, and it sorts by the time it was made."""
    global _latest_microsecond
    first, drawn = max(_latest_microsecond + 1, time.time_ns() // 1000), secrets.token_hex(8 * count)
    _latest_microsecond = first + count - 1
    return [f"{first + index:014x}{drawn[16 * index : 16 * index + 16]}" for index in range(count)]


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
    type_annotation_map: ClassVar = {
        datetime: Moment,
        int: BigInteger,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
        list[dict[str, Any]]: JSON,
    }
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )


class Owned(Base):
    """A row that only the keys of one workspace may see."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    workspace_id: Mapped[str] = mapped_column(ForeignKey("workspaces.id"), sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


class Searchable:
    """A row that a search finds by its ``searched`` columns. ``search_text`` follows them at each flush."""

    searched: ClassVar[tuple[str, ...]]

    search_text: Mapped[str] = mapped_column(sort_order=1)


def search_text(*values: str | list[str] | dict[str, str] | None) -> str:
    groups = (each.values() if isinstance(each, dict) else each for each in values if each)
    return folded(*(text for group in groups for text in ([group] if isinstance(group, str) else group)))


@event.listens_for(Searchable, "before_insert", propagate=True)
@event.listens_for(Searchable, "before_update", propagate=True)
def _refresh_search_text(_mapper: object, _connection: object, row: Searchable) -> None:
    row.search_text = search_text(*(getattr(row, name) for name in row.searched))
