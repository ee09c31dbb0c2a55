"""Opening a data folder: the schema, and the secret that wraps the keys."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import SecretStr
from sqlalchemy import text, update

from dyetrace.errors import SetupError
from dyetrace.store.opening import open_store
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
