"""The append-only, hash-chained log."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from dyetrace.store import log
from tests.servers import dyetrace, refusal


def test_the_log_tells_what_was_issued_and_which_key_fetched_it(service):
    with (
        service.client(service.new_key("a shop")) as till,
        service.client(service.new_key("a shop")) as courier,
    ):
        asset = till.register(code_length=200)
        ana, ben = till.issue(asset, ["ana@example.com", "ben@example.com"])
        till.issue(asset, ["ana@example.com"])
        assert courier.head(ben["file_url"]).status_code == 200
        assert "Range" in refusal(courier.get(ben["file_url"], headers={"Range": "bytes=9999-"}), 416)
        file = courier.fetch(ben)
        till.trace(asset, file)
        entries = till.everything("/v1/log")

    head = "0" * 64
    for entry in entries:
        head = hashlib.sha256(
            bytes.fromhex(head) + hashlib.sha256(entry["body"].encode()).digest()
        ).hexdigest()
        assert entry["hash"] == head
        assert "example.com" not in entry["body"]
    registered, for_ana, for_ben, fetched, traced = (json.loads(entry["body"]) for entry in entries)
    assert (registered["event"], registered["asset_id"]) == ("asset.registered", asset["id"])
    assert (for_ana["event"], for_ana["copy_id"], for_ben["copy_id"]) == ("copy.issued", ana["id"], ben["id"])
    assert (fetched["copy_id"], fetched["etag"]) == (ben["id"], hashlib.sha256(file).hexdigest())
    assert fetched["key_id"] != for_ben["key_id"] == traced["key_id"]
    assert traced["accused"] == [ben["id"]]

    with closing(sqlite3.connect(service.folder / "dyetrace.sqlite")) as database:
        salt, codeword = database.execute(
            "SELECT salt, codeword FROM copies WHERE id = ?", [ben["id"]]
        ).fetchone()
    assert for_ben["codeword_commitment"] == hashlib.sha256(salt + codeword).hexdigest()


@pytest.mark.parametrize(
    ("trigger", "change", "broken_at"),
    [("update", "UPDATE log SET body = body || ' '", 2), ("delete", "DELETE FROM log", 3)],
)
def test_a_change_is_refused_and_a_forced_one_is_found(store, caller, trigger, change, broken_at):
    with store.database.writing() as session:
        log.append(
            session, caller.workspace_id, caller.key_id, "note.made", [{"note_id": str(n)} for n in range(3)]
        )
    assert dyetrace("check", data_dir=store.settings.data_dir).returncode == 0

    with closing(sqlite3.connect(store.settings.sqlite_file, isolation_level=None)) as database:
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            database.execute(f"{change} WHERE sequence = 2")
        database.execute(f"DROP TRIGGER log_refuses_{trigger}")
        database.execute(f"{change} WHERE sequence = 2")
    outcome = dyetrace("check", data_dir=store.settings.data_dir)
    assert (outcome.returncode, f"broken at entry {broken_at}" in outcome.stdout) == (1, True)
