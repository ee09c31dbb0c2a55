"""Mails with their wording, the relay's state, and exports for one accused alone."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "mail_templates",
        *_owned(),
        _reference("campaign_id", "campaigns", index=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("subject", sa.String, nullable=False),
        sa.Column("text", sa.String, nullable=False),
    )
    op.create_table(
        "mails",
        *_owned(),
        _reference("key_id", "api_keys"),
        _reference("campaign_id", "campaigns", index=True),
        _reference("template_id", "mail_templates"),
        _reference("recipient_id", "recipients"),
        _reference("link_id", "links"),
        sa.Column("address", sa.String),
        sa.Column("subject", sa.String),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("attempts", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.DateTime, nullable=False),
        sa.Column("sent_at", sa.DateTime),
        sa.Index("ix_mails_status_due_at_id", "status", "due_at", "id"),
        sa.Index("ix_mails_recipient_id_campaign_id_id", "recipient_id", "campaign_id", "id"),
    )
    op.create_table(
        "relay_state",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("next_at", sa.DateTime, nullable=False),
        sa.Column("retry_at", sa.DateTime, nullable=False),
        sa.Column("failures", sa.BigInteger, nullable=False),
        sa.Column("is_paused", sa.Boolean, nullable=False),
        sa.Column("trouble", sa.String),
    )
    op.add_column("exports", sa.Column("recipient_id", sa.String))


def _owned() -> list[sa.Column[Any]]:
    return [
        sa.Column("id", sa.String, primary_key=True),
        _reference("workspace_id", "workspaces"),
        sa.Column("created_at", sa.DateTime, nullable=False),
    ]


def _reference(name: str, table: str, index: bool = False) -> sa.Column[str]:
    return sa.Column(name, sa.String, sa.ForeignKey(f"{table}.id"), nullable=False, index=index)
