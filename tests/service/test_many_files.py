"""Submitting and listing traces: a thousand files, awkward names, and damaged rows."""

import hashlib
import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from dyetrace.services.traces.traces import MOST_FILES
from dyetrace.tracing.result import ABRIDGED_LENGTH
from tests.servers import DYETRACE, PATIENCE_SECONDS, accused, created, environment, refusal, serving
from tests.service.office import Office, template

FEW_OPEN_FILES = ("sh", "-c", 'ulimit -n 128 && exec "$@"', "sh")
WAIT = {"Prefer": f"wait={PATIENCE_SECONDS}"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), prefix=FEW_OPEN_FILES) as running:
        yield running


@pytest.fixture(scope="module")
def client(service):
    with service.client() as admin:
        yield admin


def test_a_trace_takes_over_a_thousand_files_and_is_abridged_in_a_list(client, tmp_path):
    asset = client.register(template(tmp_path))
    copy = client.fetch(client.issue(asset, ["ana"])[0])
    small = client.search(copy)
    contents = [b"Page %d" % (n % 7) for n in range(1000)] + [bytes(2**20 + n) for n in range(3)] + [copy]
    files = [("file", (f"leak/{n}", content)) for n, content in enumerate(contents)]
    trace = created(client.post("/v1/traces", files=files, headers=WAIT | {"Idempotency-Key": "once"}))
    assert trace["leak_sha256s"] == [hashlib.sha256(content).hexdigest() for content in contents]
    assert (accused(trace), trace["parts"][trace["accused"][0]["parts"][0]]["locator"]) == (
        ["ana"],
        "leak/1003",
    )

    whole, abridged = client.get("/v1/traces", params={"asset_id": asset["id"]}).json()["items"]
    assert whole == small
    assert (abridged["is_abridged"], abridged["file_count"], accused(abridged)) == (True, 1004, ["ana"])
    assert len(abridged["parts"]) == ABRIDGED_LENGTH
    assert len(json.dumps(abridged)) < 20_000


def test_more_files_than_the_limit_are_refused_with_a_remedy(client):
    files = [("file", ("a", b"a"))] * (MOST_FILES + 1)
    assert "in an archive" in refusal(client.post("/v1/traces", files=files), 413)


@pytest.mark.parametrize("name", [b"a\0b", b"caf\xe9\xed\xa0\x80", "\u202egpj.exe".encode(), b"x" * 3000])
def test_any_file_name_is_stored_and_printed(client, name):
    body = (
        b'--b\r\nContent-Disposition: form-data; name="file"; filename="%s"\r\n\r\nText\r\n--b--\r\n' % name
    )
    headers = WAIT | {"Content-Type": "multipart/form-data; boundary=b"}
    trace = created(client.post("/v1/traces", content=body, headers=headers))
    (shown,) = trace["leak_names"]
    assert (trace["parts"][0]["locator"], len(shown) < 400, {"\0", "\u202e"} & set(shown)) == (
        shown,
        True,
        set(),
    )
    assert client.get(f"/v1/traces/{trace['id']}/report").status_code == 200


def test_the_command_takes_more_files_than_it_may_have_open(store, tmp_path):
    office, folder = Office(store), tmp_path / "leak"
    folder.mkdir()
    for number in range(300):
        (folder / f"{number}.txt").write_text("Nothing.")
    (folder / "memo.txt").write_bytes(office.fetch(office.issue(template(tmp_path), ["ana"])[0]))
    command = [*FEW_OPEN_FILES, DYETRACE, "trace", folder, "--together"]
    settings = environment(data_dir=tmp_path / "data")
    outcome = subprocess.run(command, env=settings, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert outcome.stdout.startswith(f"{folder}/memo.txt: made from the copy issued to ana"), outcome.stderr
    assert "and 290 more: 290 matching no asset" in outcome.stdout


def test_a_damaged_name_is_never_shown_as_accused_and_does_not_break_the_list(service):
    with service.client(service.new_key("damaged")) as client:
        asset = client.register(code_length=300)
        copies = client.issue(asset, ["ana@damaged.example", "bo"])
        damaged, _ = (client.trace(asset, client.fetch(copy)) for copy in copies)
        with closing(sqlite3.connect(service.folder / "dyetrace.sqlite")) as database, database:
            database.execute("UPDATE recipients SET name = 'eve' WHERE name = 'ana@damaged.example'")
        assert "damaged" in refusal(client.get(f"/v1/traces/{damaged['id']}"), 500)
        first, second = client.get("/v1/traces").json()["items"]
        assert (accused(first), "damaged" in first["error"], accused(second)) == ([], True, ["bo"])
