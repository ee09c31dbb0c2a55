"""What is known of a copy's file without the file itself."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from dyetrace.store.tables.base import Base


class FileSummary(Base):
    """A copy's file in one format, as it was last made. It outlives the cached file.

    So a ZIP can be laid out while some of its members are evicted. ``crc32`` is null until the file is whole.
    """

    __tablename__ = "file_summaries"

    copy_id: Mapped[str] = mapped_column(ForeignKey("copies.id", ondelete="CASCADE"), primary_key=True)
    format: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int]
    etag: Mapped[str]
    crc32: Mapped[int | None]
    content_type: Mapped[str]
    suffix: Mapped[str]
    made_at: Mapped[datetime]
