"""Processes are killed in the middle of a job. No accepted job is lost, and none is recorded twice."""

import sqlite3
from contextlib import closing

import psutil
import psycopg
import pytest

from dyetrace.services.jobs.leases import MAX_ATTEMPTS
from tests.servers import PATIENCE_SECONDS, children_at_work, eventually, refusal, serving


@pytest.fixture
def under_way(cluster, client, masters):
    """Starts a job, and freezes the worker's child in the middle of it."""

    def start(location=None):
        location = (
            location
            or client.upload("/v1/assets", masters["audio"], prefer="respond-async").headers["location"]
        )
        eventually(lambda: client.get(location).json()["status"] == "running")
        return location, cluster.freeze_worker()

    return start


def is_done_once(client, location):
    asset = client.finished(location)
    return asset["status"] == "done" and len(client.everything("/v1/log", about=asset["id"])) == 1


def test_a_workers_child_is_killed(client, under_way):
    location, child = under_way()
    child.kill()
    assert is_done_once(client, location)


def test_a_whole_worker_is_killed(cluster, client, under_way):
    location, _ = under_way()
    with cluster.without("worker"):
        assert client.get(location).json()["status"] in ("running", "queued")
    assert is_done_once(client, location)


def test_the_api_is_killed(cluster, under_way):
    location, child = under_way()
    with cluster.without("api"), cluster.client("api-2") as other:
        child.resume()
        assert is_done_once(other, location)


def test_redis_is_killed_with_jobs_in_it(cluster, client, under_way):
    location, child = under_way()
    queued = client.upload("/v1/assets", code_length=8, prefer="respond-async").headers["location"]
    with cluster.without("redis"):
        child.resume()
        assert "Redis" in refusal(client.get("/readyz"), 503)
        meanwhile = client.upload("/v1/assets", code_length=8, prefer="respond-async").headers["location"]
    assert all(is_done_once(client, each) for each in (location, queued, meanwhile))
    assert client.get("/readyz").status_code == 200


def test_a_file_that_kills_its_worker_fails_after_a_few_attempts(client, under_way):
    location = None
    for _ in range(MAX_ATTEMPTS):
        location, child = under_way(location)
        child.kill()
        eventually(lambda at=location: client.get(at).json()["status"] != "running")
        psutil.wait_procs([child], timeout=5)
    assert f"broke off {MAX_ATTEMPTS} times" in client.finished(location)["error"]
    assert client.register(code_length=8)["status"] == "done"


@pytest.mark.parametrize("is_stuck", [False, True])
def test_a_worker_that_is_stopped_hands_its_job_back(cluster, client, under_way, is_stuck):
    """A stuck child cannot react before Compose's patience ends, and is killed."""
    location, child = under_way()
    cluster.processes["worker"].terminate()
    eventually(lambda: client.get(location).json()["status"] == "queued")
    if is_stuck:
        cluster.kill("worker")
    else:
        child.resume()
        assert cluster.processes["worker"].wait(PATIENCE_SECONDS) == 0
    with psycopg.connect(cluster.settings["database_url"]) as database:
        query = "SELECT status, attempts FROM jobs WHERE resource_id = %s"
        assert database.execute(query, [location.rpartition("/")[2]]).fetchall() == [("queued", 0)]
    cluster.start("worker")
    assert is_done_once(client, location)


def test_a_service_that_is_stopped_hands_back_the_job_of_a_stuck_child(tmp_path, masters):
    with serving(tmp_path, spawned=True) as service, service.client() as client:
        location = client.upload("/v1/assets", masters["audio"], prefer="respond-async").headers["location"]
        eventually(lambda: client.get(location).json()["status"] == "running")
        children_at_work(service.process)[0].suspend()
    with closing(sqlite3.connect(tmp_path / "dyetrace.sqlite")) as database:
        assert database.execute("SELECT status, attempts FROM jobs").fetchall() == [("queued", 0)]
