"""Tests of backup, restore, rotation and migration that hold on SQLite and on PostgreSQL alike.

`UpkeepTests` is inherited once for each. Its fixture ``empty`` makes the settings of a new deployment.
"""

import gc
import itertools
import os
import signal
import sys
from contextlib import closing, contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Engine, event, select

from dyetrace.cli.local_client import LocalClient
from dyetrace.codes.tardos.decoding import Decoder
from dyetrace.errors import SetupError
from dyetrace.services.admin import audit
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies
from dyetrace.services.traces import traces
from dyetrace.settings import Settings
from dyetrace.store import locks
from dyetrace.store.database import Database, latest_revision, migrate
from dyetrace.store.opening import database_url, open_store
from dyetrace.store.tables import MarkingKey
from tests.forking import forking
from tests.servers import on_the_spot, serving

RELEASED = Path(__file__).parent / "released" / "v1" / "data"
FILE_STEPS = ("os.rename", "os.remove", "shutil.rmtree", "shutil.copyfile")


@contextmanager
def opened(settings):
    store = open_store(Settings(**settings), create=False)
    with closing(store.database):
        yield store


@cache
def empty_schema():
    """A SQLite file with tables and no keys. Writing it out is far quicker than running the migrations."""
    with TemporaryDirectory() as folder:
        settings = Settings.model_construct(data_dir=Path(folder))
        with closing(Database(database_url(settings))) as database, database.writing() as session:
            migrate(session)
        return settings.sqlite_file.read_bytes()


def write_schema(folder):
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not (file := Settings.model_construct(data_dir=folder).sqlite_file).exists():
        file.touch(0o600)
        file.write_bytes(empty_schema())


def issue_one(settings, name="ana"):
    """Issue a copy of a new bare code, and give the copy."""
    if "database_url" not in settings:
        write_schema(settings["data_dir"])
    assert on_the_spot("migrate", **settings).exit_code == 0
    with opened(settings) as store:
        client = LocalClient(store)
        asset = client.done(assets.submit_bare_code(store, client.caller, 300))
        return copies.issue(store, client.caller, asset.id, [name])[0]


def traces_to_its_recipient(copy, settings):
    with opened(settings) as store:
        client = LocalClient(store)
        leak, quickest = BytesIO(copy.codeword.encode()), Decoder.SYMMETRIC
        trace = client.done(traces.submit(store, client.caller, [leak], copy.asset_id, decoder=quickest))
        return [each.recipient for each in client.result(trace).accused] == [copy.recipient]


def faults(settings):
    with opened(settings) as store:
        return list(audit.faults(store))


def _command(arguments, settings, last_step, start):
    """Runs in a child. A step is a writing transaction's start or commit, or a file's move or removal."""
    locks.WATCH_SECONDS = 0  # no service runs in these tests
    steps = itertools.count(1)

    def step(is_one):
        if is_one and next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(lambda name, _: step(name in FILE_STEPS))
    for moment in ("begin", "commit"):
        event.listen(
            Engine, moment, lambda connection: step(connection.get_execution_options().get("writing"))
        )
    gc.disable()
    if start:
        start.wait()
    os._exit(on_the_spot(*arguments, **settings).exit_code)


def was_killed(step, arguments, settings):
    """Run a command in a process that is killed before a step. False if it ended well before that."""
    (child := forking.Process(target=_command, args=(arguments, settings, step, None))).start()
    child.join()
    assert child.exitcode in (0, -signal.SIGKILL)
    assert child.exitcode or step > 2, "its steps were not seen"
    return bool(child.exitcode)


def at_once(*commands):
    """The exit codes of commands, each with its settings, that start at the same moment."""
    start = forking.Barrier(len(commands))
    children = [forking.Process(target=_command, args=(*command, None, start)) for command in commands]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode for child in children]


def rotating(settings):
    """The settings for a rotation, and those for afterwards."""
    if "secret" not in settings:
        return settings, settings
    new = f"{settings['secret']}+"
    return settings | {"new_secret": new}, settings | {"secret": new}


class UpkeepTests:
    def test_a_backup_that_is_killed_is_absent_or_whole(self, empty, tmp_path):
        copy = issue_one(live := empty())
        for step in itertools.count(1):
            if not was_killed(step, ["backup", tmp_path / "backups" / "monday"], live):
                break
            if (tmp_path / "backups" / "monday").exists():
                break
        secret = {"secret": live["secret"]} if "secret" in live else {}
        restorable = []
        for folder in (tmp_path / "backups").iterdir():
            target = {"data_dir": tmp_path / f"from{folder.name}", **secret}
            if on_the_spot("restore", folder, **target).exit_code == 0:
                assert (faults(target), traces_to_its_recipient(copy, target)) == ([], True)
                restorable.append(folder)
            else:
                assert not target["data_dir"].exists()
        assert tmp_path / "backups" / "monday" in restorable
        assert all((folder / "manifest.json").exists() for folder in restorable)
        assert faults(live) == []

    def test_a_restore_that_is_killed_is_done_or_can_be_run_again(self, empty, tmp_path):
        copy = issue_one(live := empty())
        assert on_the_spot("backup", tmp_path / "backup", **live).exit_code == 0
        target = empty()
        for step in itertools.count(1):
            is_killed = was_killed(step, ["restore", tmp_path / "backup"], target)
            try:
                assert faults(target) == []
            except SetupError as refusal:
                assert is_killed
                assert "holds no deployment" in str(refusal) or "restore`, again" in str(refusal)  # noqa: PT017
                continue  # so the next attempt meets what this one left
            assert traces_to_its_recipient(copy, target)
            if not is_killed:
                break
            target = empty()

    def test_a_rotation_that_is_killed_loses_no_key(self, empty):
        copy = issue_one(live := empty())
        for step in itertools.count(1):
            both, after = rotating(live)
            is_killed = was_killed(step, ["rotate", "secret"], both)
            assert faults(both) == []
            if not is_killed:
                break
        assert (faults(after), traces_to_its_recipient(copy, after)) == ([], True)

    def test_a_first_start_that_is_killed_can_be_repeated(self, empty):
        for step in itertools.count(1):
            is_killed = was_killed(step, ["migrate"], new := empty())
            assert on_the_spot("migrate", **new).exit_code == 0
            assert faults(new) == []
            if not is_killed:
                break

    def test_operations_that_start_at_once_take_turns(self, empty, tmp_path):
        copy = issue_one(live := empty())
        both, after = rotating(live)
        backup = (["backup", tmp_path / "backup"], live)
        assert sorted(at_once(backup, backup)) == [0, 1]
        rotation = (["rotate", "secret"], both)
        assert at_once(rotation, rotation) == [0, 0]
        second, new_key = (["backup", tmp_path / "second"], both), (["rotate", "marking-key"], both)
        assert at_once(rotation, second, new_key, (["migrate"], both)) == [0] * 4
        assert (faults(after), traces_to_its_recipient(copy, after)) == ([], True)
        with opened(after) as store, store.database.reading() as session:
            assert len(session.scalars(select(MarkingKey)).all()) == 1

        for name in ("backup", "second"):
            restore = (["restore", tmp_path / name], target := empty())
            assert sorted(at_once(restore, restore)) == [0, 1]
            assert (faults(target), traces_to_its_recipient(copy, target)) == ([], True)

    def test_first_starts_at_once_make_one_deployment(self, empty):
        assert at_once(*[(["migrate"], new := empty())] * 3) == [0] * 3
        assert faults(new) == []

    def test_each_operation_is_refused_while_another_is_under_way(self, empty, tmp_path, monkeypatch):
        monkeypatch.setattr(locks, "UPKEEP_WAIT_SECONDS", 0.1)
        monkeypatch.setattr("dyetrace.store.opening.LOCK_WAIT_SECONDS", 0.1)
        issue_one(live := empty())
        (new := empty())["data_dir"].mkdir()
        for settings, arguments in (
            (live, ["backup", tmp_path / "backup"]),
            (rotating(live)[0], ["rotate", "secret"]),
            (live, ["rotate", "marking-key"]),
            (new, ["restore", RELEASED]),
            (new, ["migrate"]),
        ):
            with closing(Database(database_url(Settings(**settings)))) as database, locks.upkeep(database):
                assert "under way" in str(on_the_spot(*arguments, **settings).exception)
                assert on_the_spot("keys", "list", **live).exit_code == 0
                assert database.revision() == (None if settings is new else latest_revision())

    def test_the_secret_is_not_rotated_under_a_running_service(self, empty):
        copy = issue_one(live := empty())
        both, after = rotating(live)
        others = {name: value for name, value in live.items() if name != "data_dir"}
        with serving(live["data_dir"], **others) as service, service.client() as client:
            assert "service is running" in str(on_the_spot("rotate", "secret", **both).exception)
            assert client.get("/readyz").status_code == 200
            assert client.get(f"/v1/copies/{copy.id}/file").text.strip() == copy.codeword
        assert on_the_spot("rotate", "secret", **both).exit_code == 0
        assert traces_to_its_recipient(copy, after)

    def test_a_restore_with_a_wrong_secret_leaves_nothing(self, empty, tmp_path):
        right, wrong = {"secret": "the secret of the backup"}, {"secret": "some other long secret"}
        copy = issue_one(live := empty() | right)
        assert on_the_spot("backup", tmp_path / "backup", **live).exit_code == 0
        target = empty()
        assert "secret is not" in str(on_the_spot("restore", tmp_path / "backup", **target | wrong).exception)
        assert not target["data_dir"].exists()
        assert on_the_spot("restore", tmp_path / "backup", **target | right).exit_code == 0
        assert traces_to_its_recipient(copy, target | right)
