"""PostgreSQL as it may be found: behind PgBouncer in transaction mode, and with another default isolation."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
from sqlalchemy import make_url, text

from dyetrace.errors import ConflictError
from dyetrace.services.admin import keys
from dyetrace.services.delivery import copies
from dyetrace.store import locks
from tests.production.backends import QUIET
from tests.servers import (
    DYETRACE,
    accused,
    environment,
    eventually,
    free_port,
    names,
    on_the_spot,
    program,
    redis_server,
    running,
    serving,
    wait_until_listening,
)
from tests.upkeep import UpkeepTests, faults, issue_one, opened, traces_to_its_recipient

SECRET = "the secret of the tests"
POOL_SIZE = 5  # the least that the docs allow
numbers = itertools.count()


@pytest.fixture(scope="module")
def pooler_port(new_database):
    pgbouncer = program("pgbouncer")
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


def test_an_idle_worker_is_enough_to_keep_the_secret_from_being_rotated(empty, tmp_path):
    def is_noticed():
        assert worker.poll() is None
        try:
            with locks.no_service(store.database):
                return False
        except ConflictError:
            return True

    issue_one(settings := empty())
    variables = environment(**settings, redis_url=f"redis://127.0.0.1:{(port := free_port())}", workers=1)
    with redis_server(port, tmp_path), running(DYETRACE, "worker", env=variables, **QUIET) as worker:
        with opened(settings) as store:
            eventually(is_noticed)
        outcome = on_the_spot("rotate", "secret", **settings, new_secret="a secret that is never used")
    assert "service is running" in str(outcome.exception)


def test_a_lost_database_beside_its_bucket_is_refused_until_it_is_restored(empty, bucket, tmp_path):
    own = bucket | {"s3_url": f"{bucket['s3_url']}-of-a-lost-database"}
    copy = issue_one(live := empty() | own)
    assert on_the_spot("backup", tmp_path / "backup", **live).exit_code == 0
    new = empty() | own
    assert "database is missing or empty" in str(on_the_spot("migrate", **new).exception)
    assert on_the_spot("restore", tmp_path / "backup", **new).exit_code == 0
    assert (faults(new), traces_to_its_recipient(copy, new)) == ([], True)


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
