"""Alembic's entry point. The service hands in its own connection; the `alembic` command opens one."""

from alembic import context
from sqlalchemy import Connection

from dyetrace.settings import Settings
from dyetrace.store.database import Database
from dyetrace.store.opening import database_url
from dyetrace.store.tables import Base


def run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=Base.metadata, render_as_batch=True)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with Database(database_url(Settings())).writing() as session:
        run(session.connection())
