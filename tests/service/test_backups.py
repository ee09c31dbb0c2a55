"""Backup, restore, rotation and migration on SQLite: killed, raced, and with each kind of file damaged."""

import itertools
import json
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import select, update

from dyetrace.services.admin import backups, keys, transfer
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies, links
from dyetrace.store import locks, log
from dyetrace.store.blobs import FolderBlobs
from dyetrace.store.tables import Asset, Link, WrappedKey, now
from tests.servers import on_the_spot
from tests.upkeep import (
    RELEASED,
    UpkeepTests,
    faults,
    issue_one,
    opened,
    traces_to_its_recipient,
    was_killed,
)


@pytest.fixture
def empty(tmp_path):
    numbers = itertools.count()
    return lambda: {"data_dir": tmp_path / f"deployment-{next(numbers)}"}


class TestOnSqlite(UpkeepTests):
    pass


@pytest.fixture
def live(empty):
    return empty()


@pytest.fixture
def copy(live):
    return issue_one(live)


@pytest.fixture
def backup(live, copy, tmp_path):
    assert on_the_spot("backup", tmp_path / "backup", **live).exit_code == 0
    return tmp_path / "backup"


def flip_a_bit(file, place):
    content = bytearray(file.read_bytes())
    content[place] ^= 1
    file.write_bytes(content)


def contents(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def test_a_migration_that_is_killed_leaves_the_earlier_schema_or_the_new(tmp_path):
    for step in itertools.count(1):
        earlier = {"data_dir": shutil.copytree(RELEASED, tmp_path / str(step))}
        is_killed = was_killed(step, ["migrate"], earlier)
        assert faults(earlier) == []
        if not is_killed:
            break


def test_a_backup_touches_no_folder_but_its_own(live, copy, tmp_path):
    (tmp_path / "backups" / "b.partial").mkdir(parents=True)
    assert on_the_spot("backup", tmp_path / "backups" / "b", **live).exit_code == 0
    assert sorted(os.listdir(tmp_path / "backups")) == ["b", "b.partial"]  # noqa: PTH208


def test_no_backup_is_put_where_the_service_would_sweep_it_away(live, copy):
    assert "elsewhere" in str(on_the_spot("backup", live["data_dir"] / "scratch" / "b", **live).exception)


def test_a_new_secret_that_its_file_would_not_give_back_is_refused(live, copy):
    for secret in ("a first line\r\nand a second", " padded with a space", "encodée selon la locale"):
        assert "ASCII" in str(on_the_spot("rotate", "secret", new_secret=secret, **live).exception)
    assert on_the_spot("rotate", "secret", new_secret="some plain words will do", **live).exit_code == 0
    assert faults(live) == []


DAMAGE = {
    "no manifest": lambda folder: (folder / "manifest.json").unlink(),
    "half a manifest": lambda folder: os.truncate(folder / "manifest.json", 100),
    "another year in the manifest": lambda folder: flip_a_bit(folder / "manifest.json", 18),
    "a bit of the database": lambda folder: flip_a_bit(folder / "dyetrace.sqlite", -1),
    "an empty database": lambda folder: os.truncate(folder / "dyetrace.sqlite", 0),
    "no database": lambda folder: (folder / "dyetrace.sqlite").unlink(),
    "a bit of the secret": lambda folder: flip_a_bit(folder / "secret", 3),
    "no secret": lambda folder: (folder / "secret").unlink(),
}


def test_an_unfinished_or_damaged_backup_is_refused_and_nothing_is_left(backup, empty, tmp_path):
    for name, damage in DAMAGE.items():
        damage(damaged := shutil.copytree(backup, tmp_path / name))
        before, target = contents(damaged), empty()
        assert "backup" in str(on_the_spot("restore", damaged, **target).exception), name
        assert (target["data_dir"].exists(), contents(damaged)) == (False, before), name


def test_what_is_left_of_a_refused_backup_can_be_salvaged(backup, copy, empty):
    DAMAGE["half a manifest"](backup)
    target = empty()
    assert on_the_spot("restore", backup, "--salvage", **target).exit_code == 0
    assert traces_to_its_recipient(copy, target)


def test_a_draft_from_before_manifests_is_refused(empty, tmp_path):
    """It has the blobs and the schema, but not yet the rows."""
    draft = shutil.copytree(RELEASED, tmp_path / "monday.partial")
    with closing(sqlite3.connect(draft / "dyetrace.sqlite")) as database, database:
        database.execute("DROP TRIGGER log_refuses_delete")
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if table not in ("alembic_version", "wrapped_keys"):
                database.execute(f"DELETE FROM {table}")
    assert "unfinished or empty" in str(on_the_spot("restore", draft, **empty()).exception)


def test_a_backup_is_checked_where_it_lies_and_is_never_used_as_a_deployment(backup):
    before = contents(backup)
    assert on_the_spot("check", data_dir=backup).exit_code == 0
    assert "is a backup" in str(on_the_spot("migrate", data_dir=backup).exception)
    assert contents(backup) == before
    flip_a_bit(master := next(backup.glob("blobs/masters/*")), 0)
    assert master.name in on_the_spot("check", data_dir=backup).stdout


def test_a_data_folder_is_restored_only_once_its_service_has_stopped(live, copy, empty):
    target = empty()
    with opened(live) as store, locks.service(store.database):
        assert "A service runs" in str(on_the_spot("restore", live["data_dir"], **target).exception)
    assert on_the_spot("restore", live["data_dir"], **target).exit_code == 0
    assert traces_to_its_recipient(copy, target)


def test_assets_that_come_and_go_during_a_backup_are_whole_or_absent(live, empty, tmp_path, monkeypatch):
    issued, copy_blob = [issue_one(live) for _ in range(3)], backups.copy_blob
    doomed = [issued[0].asset_id, issued[2].asset_id]

    def meddle_then_copy(source, target, scratch, file):
        """Deletes one that was copied, one that is yet to be, and one that is new in a later snapshot."""
        with opened(live) as store, store.database.reading() as session:
            asset_id = session.scalar(select(Asset.id).filter_by(job_id=file.job_id))
            if asset_id == issued[1].asset_id or (issued[3:] and asset_id == issued[3].asset_id):
                issued.append(issue_one(live))
                while doomed:
                    assets.delete(store, keys.operator(store), doomed.pop(), confirmed=True)
                doomed.append(issued[3].asset_id)
        return copy_blob(source, target, scratch, file)

    monkeypatch.setattr(backups, "copy_blob", meddle_then_copy)
    assert on_the_spot("backup", tmp_path / "backup", **live).exit_code == 0
    assert len(list(tmp_path.glob("backup/blobs/masters/*"))) == 2
    target = empty()
    assert on_the_spot("restore", tmp_path / "backup", **target).exit_code == 0
    assert faults(target) == []
    assert all(traces_to_its_recipient(issued[kept], target) for kept in (1, 4))


def test_an_unreadable_blob_and_damaged_keys_are_named_and_the_rest_is_done(live, empty, tmp_path):
    lost, keyless, sound = (issue_one(live) for _ in range(3))
    master = min(live["data_dir"].glob("blobs/masters/*"))
    master.unlink()
    master.mkdir()  # which not even root can read
    with opened(live) as store, store.database.writing() as session:
        for owner, damaged in ((keyless.asset_id, bytes(60)), ("signing", b"")):
            session.execute(update(WrappedKey).filter_by(owner=owner).values(wrapped=damaged))
    target, keys_named = empty(), [keyless.asset_id, "key of signing"]
    for arguments, settings, named in (
        (["check"], live, [*keys_named, master.name]),
        (["rotate", "secret"], live, keys_named),
        (["backup", tmp_path / "backup"], live, [*keys_named, master.name]),
        (["restore", tmp_path / "backup"], target, [*keys_named, master.name]),
    ):
        outcome = on_the_spot(*arguments, **settings)
        assert (outcome.exit_code, [name for name in named if name not in outcome.output]) == (1, [])
        assert "secret is not" not in outcome.output
        assert traces_to_its_recipient(sound, settings)
    with pytest.raises(Exception, match=f"key of {keyless.asset_id}"):
        traces_to_its_recipient(keyless, live)
    assert lost.asset_id not in outcome.output


def test_a_restore_that_fails_halfway_takes_back_its_blobs(live, empty, tmp_path, monkeypatch):
    for _ in range(2):
        issue_one(live)
    assert on_the_spot("backup", tmp_path / "backup", **live).exit_code == 0
    target = empty()
    assert on_the_spot("migrate", **target).exit_code == 0
    put = FolderBlobs.put

    def put_only_one(blobs, name, file):
        if any(blobs.names()):
            raise OSError("No space left on device")
        put(blobs, name, file)

    with monkeypatch.context() as patched:
        patched.setattr(FolderBlobs, "put", put_only_one)
        assert "No space" in str(on_the_spot("restore", tmp_path / "backup", **target).exception)
    assert faults(target) == []
    assert on_the_spot("restore", tmp_path / "backup", **target).exit_code == 0


def test_a_lost_database_is_restored_beside_the_blobs_that_survived(live, copy, backup):
    for file in live["data_dir"].glob("dyetrace.sqlite*"):
        file.unlink()
    flip_a_bit(next(backup.glob("blobs/masters/*")), 0)
    assert on_the_spot("restore", backup, **live).exit_code == 0
    assert (faults(live), traces_to_its_recipient(copy, live)) == ([], True)


def test_each_workspaces_log_shows_the_restore_and_the_time_of_its_backup(live, copy, empty, tmp_path):
    assert on_the_spot("keys", "create", "a shop", "--workspace", "other", **live).exit_code == 0
    assert on_the_spot("backup", tmp_path / "backup", **live).exit_code == 0
    made_at = json.loads((tmp_path / "backup" / "manifest.json").read_text())["made_at"]
    target = empty()
    assert made_at[11:19] in on_the_spot("restore", tmp_path / "backup", **target).stdout
    for settings, expected in ((live, None), (target, made_at)):
        with opened(settings) as store:
            for caller in [keys.operator(store, name) for name in ("default", "other")]:
                with store.database.reading() as session:
                    time = log.last_restore(session, caller.workspace_id)
                assert (time and time.isoformat()) == expected
    assert faults(target) == []


def test_restore_says_that_links_are_open_again_and_can_close_them(live, copy, empty, tmp_path):
    def state(settings):
        with opened(settings) as store, store.database.reading() as session:
            return links.state(session.get_one(Link, link.id))

    with opened(live) as store:
        link = links.create(store, keys.operator(store), copy.id, {"expires_at": now() + timedelta(days=1)})
        assert on_the_spot("backup", tmp_path / "backup", **live).exit_code == 0
        links.revoke(store, keys.operator(store), link.id)

    warned = empty()
    assert "open again" in on_the_spot("restore", tmp_path / "backup", **warned).stdout
    assert state(warned) == "open"
    assert on_the_spot("close-links", **warned).stdout == "Links revoked: 1.\n"
    closed = empty()
    assert "closed" in on_the_spot("restore", tmp_path / "backup", "--close-links", **closed).stdout
    for settings in (warned, closed):
        assert (state(settings), faults(settings)) == ("revoked", [])
        with opened(settings) as store:
            caller = keys.operator(store)
            with store.database.reading() as session:
                assert '"link.revoked"' in list(log.entries(session, caller.workspace_id))[-1][1]


def test_the_trace_of_a_copy_that_is_newer_than_the_backup_mentions_the_restore(live, copy, backup, empty):
    with opened(live) as store:
        [later] = copies.issue(store, keys.operator(store), copy.asset_id, ["ben"])
    (leak := backup.with_name("leak")).write_text(later.codeword)
    target = empty()
    assert on_the_spot("restore", backup, **target).exit_code == 0
    result = json.loads(on_the_spot("trace", leak, "--asset", copy.asset_id, "--json", **target).stdout)
    assert (result["accused"], "restored from a backup" in result["advice"][0]) == ([], True)


def test_a_full_disk_is_not_blamed_on_the_blob(live, copy):
    with opened(live) as store, store.database.reading() as session:
        [master] = transfer.lasting_files(session)
        with Path("/dev/full").open("wb", buffering=0) as full, pytest.raises(OSError, match="No space"):
            transfer.is_intact(store.blobs, master, full)
