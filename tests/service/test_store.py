"""Opening a data folder: the schema, and the secret that wraps the keys."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import SecretStr
from sqlalchemy import text, update

from dyetrace.errors import SetupError
from dyetrace.store.database import Database
from dyetrace.store.opening import database_url, open_store
from dyetrace.store.tables import Base, WrappedKey


def test_the_migrations_make_the_tables(store):
    with store.database.reading() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []


def test_a_database_from_a_later_release_is_left_alone(store):
    with store.database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="later dyetrace"):
        open_store(store.settings)


def test_a_wrapped_key_opens_after_a_restart_and_only_for_its_owner(store):
    with store.database.writing() as session:
        store.vault.add(session, "asset one", b"a carrier key")
    with store.database.writing() as session:
        assert b"a carrier key" not in session.get(WrappedKey, "asset one").wrapped
    vault = open_store(store.settings).vault
    with store.database.writing() as session:
        assert vault.key(session, "asset one") == b"a carrier key"
        session.execute(update(WrappedKey).filter_by(owner="asset one").values(owner="asset two"))
        with pytest.raises(SetupError):
            vault.key(session, "asset two")


def test_a_missing_or_wrong_secret_stops_the_start_and_is_never_replaced(store):
    file = store.settings.data_dir / "secret"
    secret = file.read_text().strip()
    file.unlink()
    with pytest.raises(SetupError, match="missing"):
        open_store(store.settings)
    with pytest.raises(SetupError, match="not the one"):
        open_store(store.settings.model_copy(update={"secret": SecretStr("not the right secret")}))
    assert not file.exists()
    assert not open_store(store.settings.model_copy(update={"secret": SecretStr(secret)})).troubles()


def test_a_process_with_many_writers_does_not_starve_another(store):
    """Each `Database` stands for a process."""
    other, order = Database(database_url(store.settings)), []

    def write(database, name):
        with database.writing():
            order.append(name)
            time.sleep(0.01)

    with ThreadPoolExecutor(40) as pool:
        for _ in range(200):
            pool.submit(write, store.database, "crowd")
        earlier = len(order)
        for _ in range(5):
            write(other, "worker")
        assert len(order) - earlier < 100
        pool.shutdown(cancel_futures=True)
