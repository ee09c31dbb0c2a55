"""Several processes on PostgreSQL, Redis and S3, started as the compose file says."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dyetrace.errors import SetupError
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import Base
from dyetrace.text.synthetic import write
from tests.production.conftest import SECRETS, compose
from tests.servers import ADMIN_KEY, accused, environment, names, on_the_spot, refusal


@pytest.mark.parametrize("left_out", SECRETS)
def test_the_compose_file_has_no_default_secret(left_out):
    outcome = compose("config", **SECRETS | {left_out: ""})
    assert (outcome.returncode, left_out in outcome.stderr) == (1, True)


def test_the_health_checks_pass(cluster, tmp_path):
    _, _, *words = cluster.services["worker"]["healthcheck"]["test"]
    assert on_the_spot(*words, **cluster.settings, data_dir=tmp_path).exit_code == 0
    _, _, *words = cluster.services["api"]["healthcheck"]["test"]
    here = [word.replace("8000", str(cluster.ports["api"])) for word in words]
    assert subprocess.run([sys.executable, *here], env=environment() | {"no_proxy": "*"}).returncode == 0


def test_what_one_process_takes_in_another_gives_out_and_traces(cluster, client, masters):
    asset = client.register(masters["image"])
    with cluster.client("api-2") as other:
        link = other.link(other.issue(asset, names(1000))[421])
        copy = client.get(link["url"].replace(str(cluster.ports["api-2"]), str(cluster.ports["api"]))).content
        assert other.get(link["url"], headers={"Range": "bytes=5000-"}).content == copy[5000:]
        trace = other.search(copy)
        assert accused(trace) == [link["recipient"]]
        assert client.get(f"/v1/traces/{trace['id']}/evidence").content.startswith(b"PK")
        assert [found["content"] for found in other.detect(client.fetch(client.mark(copy)))] == ["matches"]


def test_simultaneous_requests_for_one_recipient_give_one_codeword(cluster, client):
    asset = client.register(code_length=64)
    with cluster.client("api-2") as other, ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda each: each.issue(asset, ["ana", "ben"]), [client, other] * 4))
    assert all(answer == answers[0] for answer in answers)
    assert client.get(f"/v1/assets/{asset['id']}").json()["recipient_count"] == 2


def test_a_trace_goes_ahead_of_the_renders_in_redis(cluster, client, masters):
    code, copies = (
        client.register(code_length=64),
        client.issue(client.register(masters["image"]), list("abcd")),
    )
    leak, earlier = client.issue(code, ["ana"])[0]["codeword"].encode(), len(cluster.log("worker"))
    with cluster.worker_paused():
        for copy in copies:
            assert client.get(copy["file_url"], headers={"Prefer": "respond-async"}).status_code == 202
        client.upload("/v1/traces", leak, asset_id=code["id"], prefer="respond-async")
    for copy in copies:
        client.fetch(copy)
    kinds = re.findall('"resource_id": "(rnd|trc)_', cluster.log("worker")[earlier:])
    assert "trc" in kinds[:2]  # the worker held one render already


def test_the_migrations_make_the_tables_and_the_log_refuses_changes(cluster, client, tmp_path):
    store = open_store(Settings(**cluster.settings, data_dir=tmp_path))
    with store.database.reading() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
    for change in ("UPDATE log SET body = ''", "DELETE FROM log", "TRUNCATE log"):
        with (
            psycopg.connect(cluster.settings["database_url"]) as database,
            pytest.raises(psycopg.Error, match="append-only"),
        ):
            database.execute(change)


def test_a_shared_database_takes_no_secret_but_its_own(cluster, new_database, tmp_path):
    for settings in (
        cluster.settings | {"secret": "some other long secret"},
        {"database_url": new_database("fresh")},
    ):
        with pytest.raises(SetupError, match="secret"):
            open_store(Settings(**settings, data_dir=tmp_path))
    assert not (tmp_path / "secret").exists()


def test_a_backup_restored_into_an_empty_deployment_traces_an_earlier_copy(
    cluster, client, new_database, tmp_path
):
    write(tmp_path / "memo", slots=300)
    (tmp_path / "leak").write_bytes(
        client.fetch(client.issue(client.register((tmp_path / "memo").read_bytes()), names(9))[4])
    )
    live, secret = cluster.settings | {"data_dir": tmp_path / "live"}, cluster.settings["secret"]
    assert on_the_spot("check", **live).exit_code == 0
    assert on_the_spot("backup", tmp_path / "backup", **live).exit_code == 0
    assert "not empty" in str(on_the_spot("restore", tmp_path / "backup", **live).exception)

    for name, database in {"sqlite": None, "postgres": new_database("restored")}.items():
        empty = {"data_dir": tmp_path / name, "database_url": database, "secret": secret}
        assert on_the_spot("restore", tmp_path / "backup", **empty).exit_code == 0
        assert on_the_spot("check", **empty).exit_code == 0
        assert accused(json.loads(on_the_spot("trace", tmp_path / "leak", "--json", **empty).stdout)) == [
            names(9)[4]
        ]


def test_the_logs_are_json_with_ids_and_hold_no_secret(cluster, client):
    asset = client.register(code_length=64)
    link = client.link(client.issue(asset, ["private@example.com"])[0])
    answer = client.get(link["url"])
    assert refusal(client.get(link["page_url"] + "/zip/more"), 404)
    client.get("/v1/copies", params={"recipient": "private@example.com"})

    logs = cluster.log("api") + cluster.log("worker")
    events = [json.loads(line) for line in logs.splitlines() if line.startswith("{")]
    [request] = [event for event in events if event.get("request_id") == answer.headers["x-request-id"]]
    assert (request["route"], request["status"]) == ("/l/{token}/{item}", 200)
    assert [
        event["outcome"] for event in events if event.get("resource_id") == asset["id"] and event["job_id"]
    ] == ["done"]
    for secret in (
        link["page_url"].rpartition("-")[2],
        "private@",
        ADMIN_KEY,
        cluster.settings["secret"],
        cluster.settings["s3_secret_access_key"],
    ):
        assert secret not in logs


def test_the_metrics_count_requests_and_jobs(client):
    client.register(code_length=8)
    metrics = client.get("/metrics").text
    assert 'dyetrace_request_seconds_count{method="POST",route="/v1/assets",status="201"}' in metrics
    assert 'dyetrace_jobs{kind="asset",status="done"}' in metrics
