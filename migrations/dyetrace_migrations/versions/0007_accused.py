"""Traces can be found by whom they accuse, and keys by their name."""

import sqlalchemy as sa
from alembic import op

from dyetrace.core.folding import folded

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    accused()
    op.add_column("api_keys", sa.Column("search_text", sa.String, nullable=False, server_default=""))
    change = sa.text("UPDATE api_keys SET search_text = :text WHERE id = :id")
    for id, name in op.get_bind().execute(sa.text("SELECT id, name FROM api_keys")).all():
        op.execute(change.bindparams(id=id, text=folded(name)))


def accused() -> None:
    table = op.create_table(
        "accused",
        sa.Column("recipient_id", sa.String, sa.ForeignKey("recipients.id"), primary_key=True),
        sa.Column("trace_id", sa.String, sa.ForeignKey("traces.id"), primary_key=True),
    )
    bind = op.get_bind()
    known = set(bind.scalars(sa.text("SELECT id FROM recipients")))
    result_of = sa.text("SELECT result FROM traces WHERE id = :id").columns(result=sa.JSON)
    for id in bind.scalars(sa.text("SELECT id FROM traces WHERE verdict = 'attributed'")).all():
        named = {each["recipient"] for each in bind.scalars(result_of, {"id": id}).one()["accused"]}
        for recipient_id in named & known:
            bind.execute(table.insert().values(recipient_id=recipient_id, trace_id=id))
