"""The spellings of one mail address become one person, campaigns gain a page, and lists can be searched.

No name, salt, copy or link changes, since the log commits to them.
"""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

from dyetrace.core import addresses
from dyetrace.store.tables.base import search_text

revision = "0005"
down_revision = "0004"

TEXT = sa.String
SEARCHED = {
    "assets": sa.column("title"),
    "campaigns": sa.column("title"),
    "traces": sa.column("leak_names", sa.JSON),
    "marks": sa.column("payload"),
}


def upgrade() -> None:
    for table in ("recipients", "detections", *SEARCHED):
        op.add_column(table, sa.Column("search_text", TEXT, nullable=False, server_default=""))
    for table, column in SEARCHED.items():
        rows = op.get_bind().execute(sa.table(table, sa.column("id"), column).select())
        _update(table, {id: {"search_text": search_text(value)} for id, value in rows})
    for table in ("assets", "marks"):
        op.add_column(table, sa.Column("file_name", TEXT))
    op.add_column("api_keys", sa.Column("last_used_at", sa.DateTime))
    keys()
    detections()
    campaigns()
    people()


def keys() -> None:
    """The command line's could be shown as revoked, although commands need no key."""
    rows = op.get_bind().execute(sa.text("SELECT id, workspace_id, digest FROM api_keys"))
    for id in [id for id, workspace_id, digest in rows if bytes(digest) == workspace_id.encode()]:
        op.execute(sa.text("UPDATE api_keys SET revoked_at = NULL WHERE id = :id").bindparams(id=id))


def detections() -> None:
    rows = op.get_bind().execute(sa.text("SELECT id, outcome FROM detections").columns(outcome=sa.JSON))
    texts = {
        id: search_text(outcome.get("file_name"), [mark["payload"] for mark in outcome.get("marks", ())])
        for id, outcome in rows
        if outcome
    }
    _update("detections", {id: {"search_text": text} for id, text in texts.items()})


def campaigns() -> None:
    op.add_column("campaigns", sa.Column("message", TEXT))
    op.add_column("campaigns", sa.Column("notice", TEXT))
    op.add_column("campaigns", sa.Column("closed_at", sa.DateTime))
    op.execute(  # SQLite takes a foreign key only together with its column
        "ALTER TABLE campaigns ADD COLUMN cover_asset_id VARCHAR"
        " CONSTRAINT fk_campaigns_cover_asset_id REFERENCES assets (id)"
    )
    deleted = set(op.get_bind().scalars(sa.text("SELECT id FROM assets WHERE deleted_at IS NOT NULL")))
    rows = op.get_bind().execute(sa.text("SELECT id, asset_ids FROM campaigns").columns(asset_ids=sa.JSON))
    _update(
        "campaigns", {id: {"asset_ids": [each for each in ids if each not in deleted]} for id, ids in rows}
    )


def people() -> None:
    for column in (
        sa.Column("identity", TEXT, nullable=False, server_default=""),
        sa.Column("person_id", TEXT, nullable=False, server_default=""),
        sa.Column("address", TEXT),
        sa.Column("details", sa.JSON, nullable=False, server_default="{}"),
        sa.Column("revoked_at", sa.DateTime),
        sa.Column("erased_at", sa.DateTime),
    ):
        op.add_column("recipients", column)
    _update("recipients", _grouped())
    # When is in the log. The column need only say that it happened.
    op.execute("UPDATE recipients SET erased_at = created_at WHERE name = id")
    op.create_index("ix_recipients_person_id", "recipients", ["person_id"])
    op.create_index("ix_recipients_workspace_id_identity", "recipients", ["workspace_id", "identity"])
    op.create_table(
        "erasures",
        sa.Column("workspace_id", TEXT, sa.ForeignKey("workspaces.id"), primary_key=True),
        sa.Column("digest", sa.LargeBinary, primary_key=True),
        sqlite_with_rowid=False,
    )


def _grouped() -> dict[str, dict[str, Any]]:
    """Each recipient's new columns. A person's details are those of their links, the latest counting."""
    bind, rows, names = op.get_bind(), dict[str, dict[str, Any]](), {}
    oldest, details = dict[tuple[str, str], str](), defaultdict[str, dict[str, str]](dict)
    for id, workspace_id, name in bind.execute(
        sa.text("SELECT id, workspace_id, name FROM recipients ORDER BY id")
    ):
        address, names[id] = addresses.parse(name), name
        identity = address.identity if address else name
        person_id = oldest.setdefault((workspace_id, identity), id)
        rows[id] = {"identity": identity, "person_id": person_id, "address": address and address.mailbox}
        if address and address.display_name:
            details[person_id]["name"] = address.display_name
    links = sa.text("SELECT recipient_id, details FROM links ORDER BY id").columns(details=sa.JSON)
    for id, cells in bind.execute(links):
        if id in rows:
            details[rows[id]["person_id"]] |= {heading: cell for heading, cell in cells.items() if cell}
    for id, row in rows.items():
        row["details"] = details[row["person_id"]]
        row["search_text"] = search_text(names[id], row["address"], row["details"])
    return rows


def _update(name: str, rows: dict[str, dict[str, Any]]) -> None:
    if not rows:
        return
    columns = (
        sa.column(column, sa.JSON if isinstance(value, list | dict) else TEXT)
        for column, value in next(iter(rows.values())).items()
    )
    table = sa.table(name, sa.column("id"), *columns)
    statement = table.update().where(table.c.id == sa.bindparam("row_id"))
    op.get_bind().execute(statement, [{"row_id": id, **row} for id, row in rows.items()])
