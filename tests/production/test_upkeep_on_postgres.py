"""PostgreSQL as it may be found: behind PgBouncer in transaction mode, and with another default isolation."""

import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
from sqlalchemy import make_url, text

from dyetrace.services.admin import keys
from dyetrace.services.delivery import copies
from tests.production.backends import QUIET
from tests.servers import accused, free_port, names, program, running, serving, wait_until_listening
from tests.upkeep import UpkeepTests, faults, issue_one, opened

SECRET = "the secret of the tests"
POOL_SIZE = 5  # the least that the docs allow
numbers = itertools.count()


@pytest.fixture(scope="module")
def pooler_port(new_database):
    pgbouncer = shutil.which("pgbouncer", path="/usr/sbin") or program("pgbouncer")
    server, port = make_url(new_database("behind_the_pooler")), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        (file := folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user={server.username}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = transaction\ndefault_pool_size = {POOL_SIZE}\n"
            "server_round_robin = 1\n"  # so that a client's transactions seldom share a connection
            "server_idle_timeout = 2\n"
        )
        file.chmod(0o644)
        with running(pgbouncer, file, user=user, cwd=folder, **QUIET) as process:
            wait_until_listening(process, port)
            yield port


def deployment(new_database, tmp_path, **defaults):
    """The settings of a new deployment, on a database that has these defaults."""
    url = new_database(name := f"upkeep_{next(numbers)}")
    with psycopg.connect(url, autocommit=True) as connection:
        for setting, value in defaults.items():
            connection.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
    return {"data_dir": tmp_path / name, "database_url": url, "secret": SECRET}


@pytest.fixture
def empty(new_database, pooler_port, tmp_path):
    def make():
        settings = deployment(new_database, tmp_path, default_transaction_isolation="repeatable read")
        return settings | {"database_url": str(make_url(settings["database_url"]).set(port=pooler_port))}

    return make


class TestBehindPgBouncer(UpkeepTests):
    pass


def test_the_service_works_behind_pgbouncer(empty):
    settings = empty()
    with serving(settings.pop("data_dir"), **settings) as service, service.client() as client:
        issued = client.issue(asset := client.register(code_length=300), names(40))
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda copy: client.get(f"/v1/copies/{copy['id']}"), issued * 3))
        assert {answer.status_code for answer in answers} == {200}
        assert accused(client.trace(asset, client.fetch(issued[7]))) == [names(40)[7]]


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_a_writer_sees_what_the_last_one_wrote_whatever_the_servers_defaults(new_database, tmp_path, level):
    settings = deployment(
        new_database, tmp_path, default_transaction_isolation=level, synchronous_commit="off"
    )
    asset_id = issue_one(settings).asset_id
    with opened(settings) as store, ThreadPoolExecutor(8) as pool:
        caller = keys.operator(store)
        issued = pool.map(lambda name: copies.issue(store, caller, asset_id, [name])[0].id, names(12) * 2)
        assert len(set(issued)) == 12
        with store.database.writing() as session:
            assert session.scalar(text("SHOW synchronous_commit")) == "on"
    assert faults(settings) == []
