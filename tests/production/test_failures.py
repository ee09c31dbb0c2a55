"""Processes are killed in the middle of a job. No accepted job is lost, and none is recorded twice."""

import psutil
import pytest

from dyetrace.services.jobs.leases import MAX_ATTEMPTS
from dyetrace.settings import Settings
from dyetrace.store.bucket import BucketBlobs
from tests.servers import children_at_work, eventually, free_port, refusal


@pytest.fixture
def under_way(cluster, client, masters):
    """Starts a job, and freezes the worker's child in the middle of it."""

    def start(location=None):
        location = (
            location
            or client.upload("/v1/assets", masters["audio"], prefer="respond-async").headers["location"]
        )
        eventually(lambda: client.get(location).json()["status"] == "running")
        [child] = children_at_work(cluster.processes["worker"])
        child.suspend()
        return location, child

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


def test_a_bucket_that_does_not_answer_is_noticed(cluster):
    assert BucketBlobs(Settings(**cluster.settings)).answers()
    assert not BucketBlobs(
        Settings(**cluster.settings | {"s3_endpoint": f"http://127.0.0.1:{free_port()}"})
    ).answers()
