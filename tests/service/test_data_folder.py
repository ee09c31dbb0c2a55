"""A data folder that is damaged, taken away under the service, or someone else's."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from dyetrace.errors import UnavailableError
from dyetrace.services.admin import keys
from dyetrace.services.delivery import copies
from tests.servers import on_the_spot, refusal, serving
from tests.upkeep import RELEASED, issue_one, opened, traces_to_its_recipient

NOBODY = 65534
PAGE_BYTES = 4096


def delete_database(folder):
    for file in folder.glob("dyetrace.sqlite*"):
        file.unlink()


def replace_database(folder):
    os.replace(shutil.copy(RELEASED / "dyetrace.sqlite", folder / "other"), folder / "dyetrace.sqlite")  # noqa: PTH105


def test_no_copy_goes_out_once_the_database_is_deleted_and_the_next_start_says_why(tmp_path):
    with serving(tmp_path) as service, service.client() as client:
        [earlier] = client.issue(asset := client.register(code_length=64), ["ana"])
        client.fetch(earlier)
        delete_database(tmp_path)
        for answer in (
            client.post(f"/v1/assets/{asset['id']}/copies", json={"recipients": ["ben"]}),
            client.get(earlier["file_url"]),
            client.get("/readyz"),
        ):
            assert "dyetrace.sqlite was deleted" in refusal(answer, 503)
        assert "service is running" in str(on_the_spot("restore", RELEASED, data_dir=tmp_path).exception)
    for command in ("serve", "check"):
        assert "database is missing" in str(on_the_spot(command, data_dir=tmp_path).exception)
    assert not (tmp_path / "dyetrace.sqlite").exists()


@pytest.mark.parametrize(
    "loss",
    [
        lambda folder: folder.rename(folder.with_name("moved")),
        lambda folder: (folder / "dyetrace.sqlite-wal").unlink(),
        replace_database,
    ],
    ids=["folder moved", "write-ahead log deleted", "database replaced"],
)
def test_no_codeword_is_written_to_a_file_that_the_next_start_would_not_find(tmp_path, loss):
    copy = issue_one(settings := {"data_dir": tmp_path / "data"})
    with opened(settings) as store:
        caller = keys.operator(store)
        loss(tmp_path / "data")
        with pytest.raises(UnavailableError):
            copies.issue(store, caller, copy.asset_id, ["ben"])
        assert "deleted, moved or replaced" in store.troubles()[0]


@pytest.mark.parametrize("evidence", ["deployment.txt", "blobs"])
@pytest.mark.parametrize("loss", [delete_database, lambda folder: os.truncate(folder / "dyetrace.sqlite", 0)])
def test_a_lost_database_is_never_taken_for_a_first_start(tmp_path, loss, evidence):
    issue_one({"data_dir": tmp_path})
    loss(tmp_path)
    if evidence == "blobs":
        (tmp_path / "deployment.txt").unlink()
    else:
        shutil.rmtree(tmp_path / "blobs")
    assert "database is missing or empty" in str(on_the_spot("migrate", data_dir=tmp_path).exception)


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: os.truncate(file, file.stat().st_size // 2)])
def test_commits_that_are_lost_with_the_write_ahead_log_do_not_go_unnoticed(tmp_path, damage):
    earlier = issue_one(live := {"data_dir": tmp_path / "live"})
    with opened(live) as store:
        [later] = copies.issue(store, keys.operator(store), earlier.asset_id, ["ben"])
        for name in ("crashed", "damaged"):
            subprocess.run(["cp", "-a", tmp_path / "live", tmp_path / name], check=True)
    assert traces_to_its_recipient(later, {"data_dir": tmp_path / "crashed"})
    damage(tmp_path / "damaged" / "dyetrace.sqlite-wal")
    assert "lost its last 1 log entries" in str(on_the_spot("check", data_dir=tmp_path / "damaged").exception)
    assert on_the_spot("restore", tmp_path / "damaged", data_dir=tmp_path / "new").exit_code == 0
    assert traces_to_its_recipient(earlier, {"data_dir": tmp_path / "new"})


def test_the_check_fails_whichever_kind_of_page_is_zeroed(tmp_path):
    """The first and the last page of each kind, in each table and index."""
    folder = shutil.copytree(RELEASED, tmp_path / "data")
    assert on_the_spot("check", data_dir=folder).exit_code == 0
    with closing(sqlite3.connect(file := folder / "dyetrace.sqlite")) as database:
        ends = database.execute(
            "SELECT min(pageno), max(pageno) FROM dbstat"
            " WHERE (name, pagetype) != ('marks', 'overflow')"  # that release took no hash of a fingerprint
            " GROUP BY name, pagetype"
        )
        pages = {page for pair in ends for page in pair}
    sound = file.read_bytes()
    missed = []
    for page in sorted(pages):
        start = (page - 1) * PAGE_BYTES
        delete_database(folder)
        file.write_bytes(sound[:start] + bytes(PAGE_BYTES) + sound[start + PAGE_BYTES :])
        outcome = on_the_spot("check", data_dir=folder)
        if not (
            outcome.exit_code == 1
            and any(
                word in f"{outcome.stdout}{outcome.exception}" for word in ("damaged", "changed", "broken")
            )
        ):
            missed.append((page, outcome.stdout, outcome.exception))
    assert missed == []


def test_root_is_refused_on_another_users_folder(tmp_path, monkeypatch):
    issue_one({"data_dir": tmp_path})
    if os.geteuid() == 0:
        for path in (tmp_path, *tmp_path.rglob("*")):
            os.chown(path, NOBODY, NOBODY)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    before = set(tmp_path.rglob("*"))
    for command in (["keys", "list"], ["rotate", "secret"], ["restore", RELEASED]):
        assert "Run the command as that user" in str(on_the_spot(*command, data_dir=tmp_path).exception)
    assert set(tmp_path.rglob("*")) == before


def test_a_read_only_folder_is_refused_in_plain_words(tmp_path, monkeypatch):
    issue_one({"data_dir": tmp_path / "data"})
    (tmp_path / "leak").write_text("0101")
    (tmp_path / "data").chmod(0o500)
    if os.geteuid() == 0:  # whom permissions do not bind, so ask as if for the owner
        monkeypatch.setattr(os, "access", lambda path, mode: not mode << 6 & ~os.stat(path).st_mode)  # noqa: PTH116
    assert "is read-only" in str(
        on_the_spot("trace", tmp_path / "leak", data_dir=tmp_path / "data").exception
    )
