"""Leases, with the test in the role of the runners."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from dyetrace.core import progress
from dyetrace.errors import DyetraceError
from dyetrace.services import access, files
from dyetrace.services.admin import audit
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies, deliveries
from dyetrace.services.jobs import context, jobs, leases, run
from dyetrace.store.tables import Asset, File, Job, Kind, now
from tests.servers import eventually


@pytest.fixture
def asset(store, caller):
    return assets.submit_bare_code(store, caller, 64)


@pytest.fixture
def job(store, caller, asset):
    """Gives the asset's job as it is now."""
    return lambda: access.find(store, caller, Job, asset.job_id)


def sweep_when_due(store):
    with store.database.writing() as session:
        session.execute(update(Job).values(due_at=now() - timedelta(seconds=1)))
    leases.sweep(store, (sent := []).append)
    return [job.id for job in sent]


def test_a_job_delivered_many_times_is_done_once(store, caller, asset, job):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: run.run_job(store, asset.job_id), range(8)))
    assert (job().status, job().attempts) == ("done", 1)
    assert len(audit.entries(store, caller, after=0, limit=9)) == 1
    assert sweep_when_due(store) == []


def test_a_job_that_never_arrived_is_sent_again_when_due(store, asset):
    leases.sweep(store, (sent := []).append)
    assert sent == []
    assert sweep_when_due(store) == [asset.job_id]


def test_an_attempt_that_lost_its_lease_records_nothing(store, asset, job):
    late = leases.claim(store, asset.job_id)
    assert leases.claim(store, asset.job_id) is None
    assert sweep_when_due(store) == [asset.job_id]
    current = leases.claim(store, asset.job_id)

    recorded = []
    leases.complete(store, late, lambda session: recorded.append("late"))
    leases.fail(store, late, DyetraceError("late"))
    assert (job().status, store.blobs.exists(asset.job.files[0].name)) == ("running", True)
    leases.complete(store, current, lambda session: recorded.append("current"))
    assert (job().status, recorded) == ("done", ["current"])


def test_a_job_that_keeps_killing_its_worker_fails(store, asset, job):
    for _ in range(leases.MAX_ATTEMPTS):
        assert leases.claim(store, asset.job_id)
        sweep_when_due(store)
    assert (job().status, job().error_status) == ("failed", 500)
    assert store.blobs.exists(asset.job.files[0].name)


def test_a_worker_that_is_told_to_stop_uses_up_no_attempt(store, asset, job, monkeypatch):
    monkeypatch.setitem(run.WORK, Kind.ASSET, lambda *_: sys.exit())
    for _ in range(leases.MAX_ATTEMPTS + 1):
        with pytest.raises(SystemExit):
            run.run_job(store, asset.job_id)
    assert (job().status, job().attempts) == ("queued", 0)


def test_old_scratch_is_removed_unless_its_job_still_runs(store, asset):
    scratch, running = store.settings.data_dir / "scratch", leases.claim(store, asset.job_id).token
    for name, age in {"crashed": 9999, running: 9999, "fresh": 0}.items():
        (scratch / name).mkdir()
        os.utime(scratch / name, (time.time() - age,) * 2)
    leases.trim_scratch(store)
    assert {folder.name for folder in scratch.iterdir()} == {running, "fresh"}


def test_a_passing_fault_is_tried_again(store, caller, asset, job, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(run.WORK, Kind.ASSET, lambda *_: 1 / 0)
        run.run_job(store, asset.job_id)
    leases.sweep(store, lambda due: run.run_job(store, due.id))
    assert (job().status, job().attempts) == ("done", 2)
    assert access.find(store, caller, Asset, asset.id).registration.code_length == 64


def test_a_long_job_renews_its_lease(store, asset, job, monkeypatch):
    store = replace(store, settings=store.settings.model_copy(update={"lease_seconds": 0.2}))
    may_finish = threading.Event()
    monkeypatch.setitem(run.WORK, Kind.ASSET, lambda *_: may_finish.wait(60) and (lambda session: None))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(run.run_job, store, asset.job_id)
        eventually(lambda: job().status == "running")
        first_end = job().due_at
        eventually(lambda: job().due_at > first_end + timedelta(seconds=0.2))
        may_finish.set()
    assert (job().status, job().attempts) == ("done", 1)


def test_an_unwanted_render_expires_and_can_be_made_again(store, caller, asset):
    run.run_job(store, asset.job_id)
    copy = copies.issue(store, caller, asset.id, ["ana"])[0]

    def rendered():
        run.run_job(store, deliveries.request(store, caller, copy.id).job_id)
        return b"".join(deliveries.request(store, caller, copy.id).whole()).decode()

    def stored():
        files.purge(store)
        return sorted(name.partition("/")[0] for name in store.blobs.names())

    assert (rendered(), stored()) == (copy.codeword, ["cache", "masters"])
    with store.database.writing() as session:
        session.execute(update(File).values(expires_at=now()).where(File.expires_at.is_not(None)))
    assert stored() == ["masters"]
    assert rendered() == copy.codeword


def test_progress_is_shown_and_a_cancelled_job_stops_and_keeps_nothing(
    store, caller, asset, job, monkeypatch
):
    def endless(context):
        with progress.stage(0.5, 1):
            eventually(lambda: progress.report(0.5))

    store = replace(store, settings=store.settings.model_copy(update={"lease_seconds": 0.2}))
    monkeypatch.setitem(run.WORK, Kind.ASSET, endless)
    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(run.run_job, store, asset.job_id)
        eventually(lambda: job().progress == 0.75)
        jobs.cancel(store, caller, Asset, asset.id)
        worker.result(timeout=30)
    assert (job().status, job().error, list(store.blobs.names())) == ("failed", "It was cancelled.", [])


def test_long_jobs_leave_one_worker_of_a_pool_to_the_short_ones(store, caller, monkeypatch):
    monkeypatch.setattr(context, "is_lengthy", lambda file: file.stat().st_size == 99)
    first, second, short = (assets.submit_bare_code(store, caller, length) for length in (99, 99, 8))
    context.JobContext(store, busy := leases.claim(store, first.job_id), None, print).take_long_place()

    def after_a_try(asset):
        run.run_job(store, asset.job_id)
        job = access.find(store, caller, Job, asset.job_id)
        return job.status, job.attempts

    assert [after_a_try(asset) for asset in (second, second, short)] == [
        ("queued", 0),
        ("queued", 0),
        ("done", 1),
    ]
    leases.complete(store, busy, lambda session: None)
    assert after_a_try(second) == ("done", 1)
