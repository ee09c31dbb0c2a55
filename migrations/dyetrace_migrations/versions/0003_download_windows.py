"""Downloads are counted in windows, blobs gain checksums, and caches and jobs share a disk budget."""

import json
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NUMBER, TEXT = sa.BigInteger, sa.String
SIZES_PER_WINDOW = 10


def upgrade() -> None:
    op.add_column("files", sa.Column("checksums", sa.LargeBinary))
    op.add_column(
        "files",
        sa.Column("used_at", sa.DateTime, nullable=False, server_default="2000-01-01 00:00:00.000000"),
    )
    op.create_index("ix_files_role", "files", ["role"])
    op.add_column("jobs", sa.Column("is_urgent", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("jobs", sa.Column("scratch_bytes", NUMBER, nullable=False, server_default="0"))
    op.create_table(
        "file_summaries",
        sa.Column("copy_id", TEXT, sa.ForeignKey("copies.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("format", TEXT, primary_key=True),
        sa.Column("size", NUMBER, nullable=False),
        sa.Column("etag", TEXT, nullable=False),
        sa.Column("crc32", NUMBER),
        sa.Column("content_type", TEXT, nullable=False),
        sa.Column("suffix", TEXT, nullable=False),
        sa.Column("made_at", sa.DateTime, nullable=False),
    )
    windows()


def windows() -> None:
    """Each count stays, and the latest download becomes a window that ends with its last logged fetch."""
    table = op.create_table(
        "download_windows",
        sa.Column("link_id", TEXT, sa.ForeignKey("links.id"), primary_key=True),
        sa.Column("item", TEXT, primary_key=True),
        sa.Column("number", NUMBER, nullable=False),
        sa.Column("probe_bytes", NUMBER, nullable=False),
        sa.Column("size", NUMBER, nullable=False),
        sa.Column("bytes_left", NUMBER, nullable=False),
        sa.Column("ranges", sa.JSON, nullable=False),
        sa.Column("is_finished", sa.Boolean, nullable=False),
        sa.Column("last_byte_at", sa.DateTime),
        sa.Column("entries", NUMBER, nullable=False),
        sa.Column("unlogged", sa.JSON),
        sa.Column("log_at", sa.DateTime, index=True),
    )
    latest, rows = _latest_fetches(), []
    for old in op.get_bind().execute(sa.text("SELECT * FROM allowances")).all():
        size, at = latest.get((old.link_id, old.item), (0, None))
        sent = max(0, 2 * size - 1 - old.bytes_left)  # a download used to allow 2 * size - 1 bytes
        rows.append(
            {
                "link_id": old.link_id,
                "item": old.item,
                "number": old.downloads,
                "probe_bytes": 0,
                "size": size,
                "bytes_left": SIZES_PER_WINDOW * size - sent,
                "ranges": [[0, min(sent, size)]],
                "is_finished": sent >= size,
                "last_byte_at": at,
                "entries": old.parts,
            }
        )
    if rows:
        op.bulk_insert(table, rows)
    op.drop_table("allowances")


def _latest_fetches() -> dict[tuple[str, str], tuple[int, datetime]]:
    """The size and time of the last fetch of each link's item."""
    fetches = sa.text("SELECT body FROM log WHERE body LIKE :pattern ORDER BY workspace_id, sequence")
    latest = {}
    for body in op.get_bind().scalars(fetches, {"pattern": '%"copy.fetched"%"link_id"%'}):
        entry = json.loads(body)
        item = "zip" if entry["content_type"] == "application/zip" else entry["copy_id"]
        at = datetime.fromisoformat(entry["at"]).astimezone(UTC).replace(tzinfo=None)
        latest[entry["link_id"], item] = entry["size"], at
    return latest
