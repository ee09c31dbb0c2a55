"""Backups, checks, rotation and expiry, on a data folder with no server."""

import json
import sqlite3
from io import BytesIO

import pytest
from sqlalchemy import delete, insert, select, update

from dyetrace.errors import GoneError, SetupError
from dyetrace.image.synthetic import paint
from dyetrace.services import access, files
from dyetrace.services.admin import audit
from dyetrace.services.assets import assets
from dyetrace.services.jobs.run import run_job
from dyetrace.services.marks import marks
from dyetrace.store.tables import File, Job, Kind, Mark, Role, WrappedKey, now
from dyetrace.text.synthetic import write
from tests.servers import on_the_spot


@pytest.fixture
def issued(tmp_path):
    """A deployment's settings, and the folder of the copy that it issued to ana."""
    write(tmp_path / "memo.txt", slots=200)
    data = {"data_dir": tmp_path / "data"}
    assert (
        on_the_spot(
            "issue", tmp_path / "memo.txt", "--to", "ana", "--out", tmp_path / "out", **data
        ).exit_code
        == 0
    )
    return data, tmp_path / "out"


def names_ana(copy, **settings):
    return "issued to ana" in on_the_spot("trace", copy, **settings).stdout


def test_a_backup_of_a_default_deployment_is_all_that_it_takes(issued, tmp_path):
    data, copy = issued
    assert on_the_spot("backup", tmp_path / "backup", **data).exit_code == 0
    assert "exists" in str(on_the_spot("backup", tmp_path / "backup", **data).exception)
    assert not any(file.stat().st_mode & 0o077 for file in (tmp_path / "backup").rglob("*"))
    assert on_the_spot("restore", tmp_path / "backup", data_dir=tmp_path / "new").exit_code == 0
    assert names_ana(copy, data_dir=tmp_path / "new")


def test_the_check_finds_a_changed_blob_and_an_orphan_and_the_ledger_is_backed_up_all_the_same(
    issued, tmp_path
):
    data, _ = issued
    [master] = (data["data_dir"] / "blobs" / "masters").iterdir()
    master.with_name("stray").touch()
    master.write_text("changed")
    outcome = on_the_spot("check", **data)
    assert (
        outcome.exit_code,
        "masters/stray is an orphan" in outcome.stdout,
        f"{master.name} is missing or was changed" in outcome.stdout,
    ) == (1, True, True)
    for command, folder in (("backup", data["data_dir"]), ("restore", tmp_path / "new")):
        outcome = on_the_spot(command, tmp_path / "backup", data_dir=folder)
        assert (outcome.exit_code, master.name in outcome.stderr) == (1, True)
    assert "the command line" in on_the_spot("keys", "list", data_dir=tmp_path / "new").stdout


def test_the_check_finds_a_lost_key(store, caller):
    run_job(store, assets.submit_bare_code(store, caller, 8).job_id)
    marks.submit_detection(store, caller, BytesIO(b"x"))
    with store.database.writing() as session:
        session.execute(delete(WrappedKey).where(WrappedKey.owner.contains("_", autoescape=True)))
    assert [fault.split()[3][:3] for fault in audit.faults(store) if "key of" in fault] == ["ast", "mky"]


def test_an_empty_secret_is_never_used(tmp_path):
    (tmp_path / "secret").touch()
    assert "too short" in str(on_the_spot("migrate", data_dir=tmp_path).exception)


def test_copies_trace_under_a_new_secret_and_not_under_the_old(issued):
    data, copy = issued
    old = (data["data_dir"] / "secret").read_text().strip()
    assert on_the_spot("rotate", "secret", **data).exit_code == 0
    assert names_ana(copy, **data)
    assert "secret is not" in str(on_the_spot("trace", copy, secret=old, **data).exception)

    current, newest = (data["data_dir"] / "secret").read_text().strip(), "a secret from the environment"
    assert "DYETRACE_NEW_SECRET" in str(on_the_spot("rotate", "secret", secret=current, **data).exception)
    assert on_the_spot("rotate", "secret", secret=current, new_secret=newest, **data).exit_code == 0
    assert names_ana(copy, secret=newest, **data)


def test_a_process_that_missed_the_rotation_wraps_no_key_that_would_be_lost(store):
    assert on_the_spot("rotate", "secret", data_dir=store.settings.data_dir).exit_code == 0
    with store.database.writing() as session, pytest.raises(SetupError):
        store.vault.add(session, "an asset")


def test_marks_from_before_and_after_a_new_marking_key_are_read(tmp_path):
    paint(tmp_path / "a.png", size=(320, 256))
    data, mark = {"data_dir": tmp_path / "data"}, ("mark", tmp_path / "a.png", "--payload", "ab" * 8, "--out")
    on_the_spot(*mark, tmp_path / "out" / "before", **data)
    assert on_the_spot("rotate", "marking-key", **data).exit_code == 0
    on_the_spot(*mark, tmp_path / "out" / "after", **data)
    assert len({file.read_bytes() for file in (tmp_path / "out").rglob("*.png")}) == 2
    lines = on_the_spot("detect", tmp_path / "out", "--json", **data).stdout.splitlines()
    assert [[found["payload"] for found in json.loads(line)["marks"]] for line in lines] == [["ab" * 8]] * 2


def test_a_marked_file_expires_and_a_master_does_not(store, caller, masters):
    asset, mark = (
        assets.submit_bare_code(store, caller, 8),
        marks.submit(store, caller, BytesIO(masters["image"])),
    )
    for resource in (asset, mark):
        run_job(store, resource.job_id)
    assert (marks.file_of(access.find(store, caller, Mark, mark.id)).expires_at - now()).days == 6
    with store.database.writing() as session:
        session.execute(update(File).where(File.expires_at.is_not(None)).values(expires_at=now()))
    files.purge(store)
    assert [name.partition("/")[0] for name in store.blobs.names()] == ["masters"]
    with pytest.raises(GoneError, match="expired"):
        marks.file_of(access.find(store, caller, Mark, mark.id))


def test_more_cached_files_are_released_at_once_than_a_statement_has_room_for(store, caller):
    """As when an asset is deleted on the day that it went to everyone. PostgreSQL's room is 65,535."""
    names, room = [str(number) for number in range(1200)], 999
    job = {"workspace_id": caller.workspace_id, "key_id": caller.key_id, "kind": Kind.RENDER, "due_at": now()}
    file = {"role": Role.CACHE, "start": 0, "size": 1, "sha256": "", "content_type": "", "suffix": ""}
    with store.database.writing() as session:
        session.connection().connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, room)
        session.execute(insert(Job), [{**job, "id": name, "resource_id": name} for name in names])
        session.execute(insert(File), [{**file, "name": name, "job_id": name} for name in names])
        files.release(session, File.role == Role.CACHE)
        assert not session.scalars(select(Job)).all()
        assert len(session.scalars(select(File).where(File.expires_at <= now())).all()) == len(names)
