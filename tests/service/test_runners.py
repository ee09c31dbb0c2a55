"""Both runners, as real processes."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.servers import (
    DYETRACE,
    accused,
    children_at_work,
    dyetrace,
    environment,
    eventually,
    free_port,
    names,
    redis_server,
    refusal,
    running,
    serving,
)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_service_and_its_jobs_go_on_at_the_next_start(tmp_path, masters, ending):
    with serving(tmp_path, spawned=True, lease_seconds=2) as service, service.client() as client:
        workers = eventually(lambda: children_at_work(service.process))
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
    with serving(tmp_path, spawned=True, lease_seconds=2) as service, service.client() as client:
        location = client.upload("/v1/assets", masters["audio"], prefer="respond-async").headers["location"]
        eventually(lambda: client.get(location).json()["status"] != "queued")
        os.kill(children_at_work(service.process)[0].pid, signal.SIGKILL)

        assert client.finished(location)["status"] == "done"
        assert client.register(code_length=8)["status"] == "done"
        assert sorted(file.parent.name for file in service.files()) == ["cache", "masters", "masters"]


def test_a_celery_worker_shares_a_data_folder_with_the_api(tmp_path):
    port = free_port()
    url, folder = f"redis://127.0.0.1:{port}/0", tmp_path / "data"
    with (
        redis_server(port, tmp_path),
        serving(folder, spawned=True, redis_url=url) as service,
        service.client() as client,
    ):
        waiting = client.upload("/v1/assets", code_length=200, prefer="wait=1")
        assert (waiting.status_code, waiting.json()["status"], children_at_work(service.process)) == (
            202,
            "queued",
            [],
        )

        with running(DYETRACE, "worker", "--data-dir", folder, env=environment(redis_url=url, workers=1)):
            asset = client.finished(waiting.headers["location"])
            copy = client.issue(asset, names(1000))[421]
            assert accused(client.trace(asset, client.fetch(copy))) == [copy["recipient"]]


def test_a_worker_without_redis_says_what_to_set(store):
    outcome = dyetrace("worker", data_dir=store.settings.data_dir)
    assert (outcome.returncode, "DYETRACE_REDIS_URL" in outcome.stderr) == (1, True)


def test_a_full_queue_says_when_to_come_back_and_cancelling_makes_room(tmp_path):
    nobody_there = f"redis://127.0.0.1:{free_port()}/0"
    with serving(tmp_path, redis_url=nobody_there, max_queued_jobs=2) as service, service.client() as client:
        first, _, third = (
            client.upload("/v1/assets", code_length=8, prefer="respond-async") for _ in range(3)
        )
        assert ("queue is full" in refusal(third, 429), third.headers["retry-after"]) == (True, "5")
        assert client.post(f"{first.headers['location']}/cancel").json()["status"] == "failed"
        assert client.upload("/v1/assets", code_length=8, prefer="respond-async").status_code == 202
