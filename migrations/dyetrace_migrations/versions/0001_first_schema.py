"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "deployment", sa.Column("id", sa.Integer, primary_key=True), *required(secret_check=sa.LargeBinary)
    )
    op.create_table(
        "workspaces",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True),
    )
    op.create_table(
        "api_keys",
        *owned(),
        *required(name=sa.String, digest=sa.LargeBinary, is_admin=sa.Boolean),
        *optional(revoked_at=sa.DateTime),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "jobs",
        *owned(),
        reference("key_id", "api_keys"),
        *required(kind=sa.String, status=sa.String, attempts=sa.Integer, due_at=sa.DateTime),
        *optional(upload=sa.String, token=sa.String, error=sa.String, error_status=sa.Integer),
        sa.Index("ix_jobs_status", "status"),
    )
    op.create_table(
        "assets",
        *worked(),
        *required(master=sa.String, master_sha256=sa.String),
        *optional(title=sa.String, medium=sa.String),
    )
    op.create_table(
        "registrations",
        reference("asset_id", "assets", primary_key=True),
        *required(format_version=sa.Integer, wrapped_key=sa.LargeBinary, strength=sa.Double),
        *required(code_length=sa.Integer, packed_biases=sa.LargeBinary, salt=sa.LargeBinary),
        *required(format=sa.String, formats=sa.JSON, tried_formats=sa.JSON),
        *required(trial=sa.JSON, properties=sa.JSON, recipient_count=sa.Integer),
    )
    op.create_table(
        "recipients",
        *owned(),
        *required(name=sa.String, salt=sa.LargeBinary),
        sa.UniqueConstraint("workspace_id", "name"),
    )
    op.create_table(
        "copies",
        *owned(),
        reference("asset_id", "assets"),
        reference("recipient_id", "recipients"),
        *required(number=sa.Integer, salt=sa.LargeBinary, codeword=sa.LargeBinary),
        sa.UniqueConstraint("asset_id", "number"),
        sa.UniqueConstraint("asset_id", "recipient_id"),
    )
    op.create_table(
        "renders",
        *worked(),
        reference("copy_id", "copies"),
        *required(format=sa.String, wanted_at=sa.DateTime),
        *optional(blob=sa.String, sha256=sa.String, content_type=sa.String, suffix=sa.String),
        sa.UniqueConstraint("copy_id", "format"),
        sa.Index("ix_renders_wanted_at", "wanted_at"),
    )
    op.create_table(
        "traces",
        *worked(),
        reference("asset_id", "assets", index=True),
        *required(leak=sa.String, leak_sha256=sa.String, decoder=sa.String, false_accusation_bound=sa.Double),
        *optional(findings=sa.JSON),
    )
    op.create_table(
        "log",
        reference("workspace_id", "workspaces", primary_key=True),
        sa.Column("sequence", sa.Integer, primary_key=True),
        *required(body=sa.String, hash=sa.String),
    )
    for change in ("update", "delete"):
        op.execute(
            f"CREATE TRIGGER log_refuses_{change} BEFORE {change.upper()} ON log"
            " BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
        )


def required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def reference(name: str, table: str, *, ondelete: str | None = None, **options: Any) -> sa.Column[str]:
    return sa.Column(
        name, sa.String, sa.ForeignKey(f"{table}.id", ondelete=ondelete), nullable=False, **options
    )


def owned() -> list[sa.Column[Any]]:
    key = sa.Column("id", sa.String, primary_key=True)
    return [key, reference("workspace_id", "workspaces"), *required(created_at=sa.DateTime)]


def worked() -> list[sa.Column[Any]]:
    return [*owned(), reference("job_id", "jobs", ondelete="CASCADE", unique=True)]
