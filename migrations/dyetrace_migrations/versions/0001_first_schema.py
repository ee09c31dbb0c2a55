"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT, BYTES, NUMBER, TIME = sa.String, sa.LargeBinary, sa.BigInteger, sa.DateTime
APPEND_ONLY = {
    "sqlite": [
        f"CREATE TRIGGER log_refuses_{change} BEFORE {change} ON log"
        " BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
        for change in ("update", "delete")
    ],
    "postgresql": [
        "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql"
        " AS $$ BEGIN RAISE 'the log is append-only'; END $$",
        "CREATE TRIGGER log_refuses_change BEFORE UPDATE OR DELETE OR TRUNCATE ON log"
        " EXECUTE FUNCTION refuse_change()",
    ],
}


def upgrade() -> None:
    for create in (access, jobs, ledger, traces, marks, links):
        create()


def access() -> None:
    op.create_table("wrapped_keys", *primary(owner=TEXT), *required(wrapped=BYTES))
    op.create_table("workspaces", *primary(id=TEXT), *required(name=TEXT), sa.UniqueConstraint("name"))
    op.create_table(
        "api_keys",
        *owned(),
        *required(name=TEXT, digest=BYTES, scopes=sa.JSON, is_first=sa.Boolean, minute=NUMBER, calls=NUMBER),
        *optional(revoked_at=TIME, calls_per_minute=NUMBER),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "idempotency_keys",
        reference("workspace_id", "workspaces", primary_key=True),
        *primary(key=TEXT),
        *required(request_digest=BYTES),
        *indexed(resource_id=TEXT, created_at=TIME),
    )
    op.create_table(
        "log",
        reference("workspace_id", "workspaces", primary_key=True),
        *primary(sequence=NUMBER),
        *indexed(subject=TEXT),
        *required(body=TEXT, hash=TEXT),
    )
    for statement in APPEND_ONLY[op.get_bind().dialect.name]:
        op.execute(statement)


def jobs() -> None:
    op.create_table(
        "jobs",
        *owned(),
        reference("key_id", "api_keys"),
        *indexed(status=TEXT),
        *required(kind=TEXT, resource_id=TEXT, progress=sa.Double, attempts=NUMBER, due_at=TIME),
        *required(is_long=sa.Boolean),
        *optional(token=TEXT, pool=TEXT, error=TEXT, error_status=NUMBER),
    )
    op.create_table(
        "files",
        *primary(name=TEXT),
        reference("job_id", "jobs", nullable=True, index=True),
        *required(role=TEXT, start=NUMBER, size=NUMBER, sha256=TEXT, content_type=TEXT, suffix=TEXT),
        sa.Column("expires_at", TIME, index=True),
    )
    op.create_table("webhooks", *owned(), *required(url=TEXT), *optional(last_error=TEXT))
    op.create_table(
        "notices",
        *primary(id=TEXT),
        reference("webhook_id", "webhooks", ondelete="CASCADE"),
        *required(body=TEXT, attempts=NUMBER),
        *indexed(due_at=TIME),
    )


def ledger() -> None:
    op.create_table(
        "assets",
        *worked(),
        *required(master_sha256=TEXT, assembled=sa.Boolean),
        *optional(title=TEXT, medium=TEXT, deleted_at=TIME),
    )
    op.create_table(
        "registrations",
        reference("asset_id", "assets", primary_key=True),
        *required(
            format_version=NUMBER, strength=sa.Double, code_length=NUMBER, packed_biases=BYTES, salt=BYTES
        ),
        *required(format=TEXT, formats=sa.JSON, tried_formats=sa.JSON),
        *required(trial=sa.JSON, properties=sa.JSON, notes=sa.JSON, recipient_count=NUMBER),
    )
    op.create_table(
        "recipients", *owned(), *required(name=TEXT, salt=BYTES), sa.UniqueConstraint("workspace_id", "name")
    )
    op.create_table(
        "copies",
        *owned(),
        reference("asset_id", "assets"),
        reference("recipient_id", "recipients"),
        *required(number=NUMBER, salt=BYTES, codeword=BYTES),
        sa.UniqueConstraint("asset_id", "number"),
        sa.UniqueConstraint("recipient_id", "asset_id"),
        sa.Index("ix_copies_asset_id_id", "asset_id", "id"),
    )
    op.create_table(
        "renders",
        *worked(),
        reference("copy_id", "copies"),
        *required(format=TEXT),
        *optional(size=NUMBER),
        sa.UniqueConstraint("copy_id", "format"),
    )


def traces() -> None:
    op.create_table(
        "traces",
        *worked(),
        reference("asset_id", "assets", nullable=True),
        *required(leak_sha256s=sa.JSON, decoder=TEXT, false_accusation_bound=sa.Double, accusations=sa.JSON),
        *optional(verdict=TEXT),
    )
    op.create_table(
        "findings",
        reference("trace_id", "traces", primary_key=True),
        reference("asset_id", "assets", primary_key=True, index=True),
        *required(rank=NUMBER, trace_number=NUMBER, verdict=TEXT, details=sa.JSON, workings=BYTES),
    )
    op.create_table("exports", *worked(), reference("trace_id", "traces"), *required(form=TEXT))
    op.create_table(
        "index_entries",
        *primary(number=NUMBER),
        reference("asset_id", "assets", ondelete="CASCADE", index=True),
        *optional(version=NUMBER),
    )
    op.create_table(
        "landmarks",
        *primary(key=NUMBER),
        sa.Column(
            "entry",
            NUMBER,
            sa.ForeignKey("index_entries.number", ondelete="CASCADE"),
            primary_key=True,
            index=True,
        ),
        *primary(value=NUMBER),
        sqlite_with_rowid=False,
    )


def marks() -> None:
    op.create_table("marking_keys", *owned())
    op.create_table(
        "marks",
        *worked(),
        *indexed(payload=TEXT),
        *optional(scheme=TEXT, strength=sa.Double, format=TEXT, format_version=NUMBER),
        *optional(outcome=sa.JSON, fingerprint_version=NUMBER, fingerprint=BYTES),
    )
    op.create_table(
        "detections", *worked(), *required(file_sha256=TEXT), *optional(scheme=TEXT, outcome=sa.JSON)
    )


def links() -> None:
    terms = {"not_before": TIME, "expires_at": TIME, "max_downloads": NUMBER, "format": TEXT}
    op.create_table("campaigns", *owned(), *required(title=TEXT, asset_ids=sa.JSON), *optional(**terms))
    op.create_table(
        "links",
        *owned(),
        reference("key_id", "api_keys"),
        reference("recipient_id", "recipients", index=True),
        reference("copy_id", "copies", nullable=True),
        reference("campaign_id", "campaigns", nullable=True, index=True),
        *required(details=sa.JSON),
        *optional(revoked_at=TIME, **terms),
    )
    op.create_table(
        "allowances",
        reference("link_id", "links", primary_key=True),
        *primary(item=TEXT),
        *required(downloads=NUMBER, bytes_left=NUMBER, parts=NUMBER),
    )


def primary(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name, kind in types.items()]


def indexed(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, index=True) for name, kind in types.items()]


def required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def reference(name: str, table: str, *, ondelete: str | None = None, **options: Any) -> sa.Column[str]:
    options.setdefault("nullable", False)
    return sa.Column(name, TEXT, sa.ForeignKey(f"{table}.id", ondelete=ondelete), **options)


def owned() -> list[sa.Column[Any]]:
    return [*primary(id=TEXT), reference("workspace_id", "workspaces"), *required(created_at=TIME)]


def worked() -> list[sa.Column[Any]]:
    return [*owned(), reference("job_id", "jobs", ondelete="CASCADE", unique=True)]
