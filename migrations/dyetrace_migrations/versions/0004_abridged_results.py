"""A large trace keeps an abridged result too, so that a list of traces stays light."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("traces", sa.Column("abridged_result", sa.JSON))
