"""Links gain a record of plays, downloads and confirmed notices, and webhooks choose their events."""

import json
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TEXT, TIME = sa.String, sa.DateTime
EARLIER_EVENTS = ["asset", "trace", "mark", "detection"]
PAUSE = timedelta(hours=1)  # after which a fetch of the same file is another download
ROWS_PER_BATCH = 1000


def upgrade() -> None:
    # A receiver that was written for the earlier events might fail on others.
    op.add_column(
        "webhooks", sa.Column("events", sa.JSON, nullable=False, server_default=json.dumps(EARLIER_EVENTS))
    )
    for name in ("replaces_id", "notice_sha256"):
        op.add_column("links", sa.Column(name, TEXT))
    for name in ("opened_at", "notice_confirmed_at", "streams_until"):
        op.add_column("links", sa.Column(name, TIME))
    op.add_column("links", sa.Column("next_stream", sa.BigInteger))
    op.create_index("ix_links_next_stream", "links", ["next_stream"])
    op.create_table(
        "wordings", sa.Column("sha256", TEXT, primary_key=True), sa.Column("text", TEXT, nullable=False)
    )
    activity, downloads = _create_activity(), _earlier_downloads()
    while rows := list(islice(downloads, ROWS_PER_BATCH)):
        op.bulk_insert(activity, rows)
    op.execute("UPDATE links SET opened_at = (SELECT min(created_at) FROM activity WHERE link_id = links.id)")


def _create_activity() -> sa.Table:
    table = op.create_table(
        "activity",
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("workspace_id", TEXT, sa.ForeignKey("workspaces.id"), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("recipient_id", TEXT, sa.ForeignKey("recipients.id"), nullable=False, index=True),
        sa.Column("link_id", TEXT, sa.ForeignKey("links.id"), index=True),
        sa.Column("key_id", TEXT, sa.ForeignKey("api_keys.id")),
        sa.Column("campaign_id", TEXT, sa.ForeignKey("campaigns.id")),
        sa.Column("copy_id", TEXT, sa.ForeignKey("copies.id"), index=True),
        sa.Column("format", TEXT),
        sa.Column("in_zip", sa.Boolean, nullable=False),
        sa.Column("is_repeat", sa.Boolean, nullable=False),
        sa.Column("notice_sha256", TEXT, sa.ForeignKey("wordings.sha256")),
        sa.Column("last_at", TIME, nullable=False),
        *(sa.Column(name, TEXT) for name in ("address", "place", "browser")),
    )
    for first in ("workspace_id", "campaign_id"):
        op.create_index(f"ix_activity_{first}_id", "activity", [first, "id"])
    kept = sa.text("browser IS NOT NULL")
    op.create_index(
        "ix_activity_created_at", "activity", ["created_at"], sqlite_where=kept, postgresql_where=kept
    )
    return table


def _earlier_downloads() -> Iterator[dict[str, Any]]:
    """The downloads that the log tells of. It has neither their format nor their address."""
    database = op.get_bind()
    campaigns = dict[str, str | None](database.execute(sa.text("SELECT id, campaign_id FROM links")).all())
    fetches = sa.text(
        "SELECT log.workspace_id, recipient_id, body FROM log JOIN copies ON copies.id = subject"
        " WHERE body LIKE :pattern ORDER BY subject, sequence"
    )
    latest = dict[tuple[str, str, bool], datetime]()
    for workspace_id, recipient_id, body in database.execute(fetches, {"pattern": '%"copy.fetched"%'}).all():
        try:
            entry = json.loads(body)
            at, link_id = datetime.fromisoformat(entry["at"]), entry.get("link_id")
            in_zip = entry["content_type"] == "application/zip"
            file = (entry["copy_id"], link_id or entry["key_id"], in_zip)
        except (ValueError, KeyError):  # a damaged entry is for `dyetrace check` to report
            continue
        before, latest[file] = latest.get(file), at
        if not before or at > before + PAUSE:
            yield {
                "id": f"act_{int(at.timestamp() * 10**6):014x}{secrets.token_hex(8)}",
                "workspace_id": workspace_id,
                "kind": "download",
                "recipient_id": recipient_id,
                "link_id": link_id,
                "key_id": None if link_id else entry["key_id"],
                "campaign_id": campaigns.get(link_id),
                "copy_id": entry["copy_id"],
                "in_zip": in_zip,
                "is_repeat": False,
                **dict.fromkeys(("created_at", "last_at"), at.astimezone(UTC).replace(tzinfo=None)),
            }
