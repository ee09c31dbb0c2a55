"""Both runners, as real processes."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from tests.servers import (
    DYETRACE,
    accused,
    dyetrace,
    environment,
    eventually,
    free_port,
    names,
    redis_server,
    running,
    serving,
)


def workers_of(service):
    children = psutil.Process(service.process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def celery_worker(folder, redis_url):
    with running(DYETRACE, "worker", "--data-dir", folder, env=environment(redis_url=redis_url, workers=1)):
        yield


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_service_and_its_jobs_go_on_at_the_next_start(tmp_path, masters, ending):
    with serving(tmp_path, lease_seconds=2) as service, service.client() as client:
        workers = eventually(lambda: workers_of(service))
        accepted = [client.upload("/v1/assets", masters["image"], prefer="respond-async") for _ in range(2)]
        service.process.send_signal(ending)
        eventually(lambda: all(map(has_ended, workers)))

    with serving(tmp_path, lease_seconds=2) as service, service.client() as client:
        assert [client.finished(job.headers["location"])["status"] for job in accepted] == ["done", "done"]
        assert len(client.everything("/v1/log")) == 2


def test_a_call_that_waits_when_the_service_stops_is_told_where_its_job_is(tmp_path):
    no_worker_there = f"redis://127.0.0.1:{(port := free_port())}/0"
    with (
        redis_server(port, tmp_path),
        serving(tmp_path / "data", redis_url=no_worker_there) as service,
        service.client() as client,
        ThreadPoolExecutor(1) as pool,
    ):
        waiting = pool.submit(client.upload, "/v1/assets", code_length=8)
        asset = eventually(lambda: client.everything("/v1/assets"))[0]
        service.process.terminate()
        assert (waiting.result().status_code, waiting.result().json()["id"]) == (202, asset["id"])


def test_a_killed_worker_is_replaced_and_its_job_is_finished(tmp_path, masters):
    with serving(tmp_path, lease_seconds=2) as service, service.client() as client:
        location = client.upload("/v1/assets", masters["audio"], prefer="respond-async").headers["location"]
        eventually(lambda: client.get(location).json()["status"] != "queued")
        os.kill(workers_of(service)[0].pid, signal.SIGKILL)

        assert client.finished(location)["status"] == "done"
        assert client.register(code_length=8)["status"] == "done"
        assert {file.parent.name for file in service.files()} == {"masters"}


def test_the_round_trip_passes_through_redis_and_a_celery_worker(tmp_path, masters):
    port = free_port()
    url, folder = f"redis://127.0.0.1:{port}/0", tmp_path / "data"
    with (
        redis_server(port, tmp_path),
        serving(folder, redis_url=url) as service,
        service.client() as client,
    ):
        waiting = client.upload("/v1/assets", code_length=8, prefer="wait=1")
        assert (waiting.status_code, waiting.json()["status"], workers_of(service)) == (202, "queued", [])

        with celery_worker(folder, url):
            assert client.finished(waiting.headers["location"])["status"] == "done"
            for master in masters.values():
                asset = client.register(master)
                copy = client.issue(asset, names(1000))[421]
                assert accused(client.trace(asset, client.fetch(copy))) == [copy["recipient"]]


def test_a_job_accepted_while_redis_is_down_is_done_once_it_is_up(tmp_path):
    port = free_port()
    url, folder = f"redis://127.0.0.1:{port}/0", tmp_path / "data"
    with serving(folder, redis_url=url, lease_seconds=2) as service, service.client() as client:
        accepted = client.upload("/v1/assets", code_length=8, prefer="respond-async")
        assert accepted.status_code == 202
        with redis_server(port, tmp_path), celery_worker(folder, url):
            assert client.finished(accepted.headers["location"])["status"] == "done"


def test_a_worker_without_redis_says_what_to_set(store):
    outcome = dyetrace("worker", data_dir=store.settings.data_dir)
    assert (outcome.returncode, "DYETRACE_REDIS_URL" in outcome.stderr) == (1, True)
