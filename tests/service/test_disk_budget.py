"""Caches and scratch space share a budget and a disk. Only what can be made again is evicted."""

import subprocess
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from dyetrace.core import scratch_space
from dyetrace.services import access, disk, files
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies, deliveries
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.services.jobs import leases, run
from dyetrace.store.tables import File, Job, Kind, Render, now
from tests.servers import accused, names, program, serving
from tests.service.test_full_disk import MOUNTING

LENGTH = 1000


def with_budget(store, size):
    return replace(store, settings=store.settings.model_copy(update={"disk_budget": size}))


def test_the_least_recently_used_renders_make_way_and_nothing_else_does(store, caller):
    store = with_budget(store, 3 * LENGTH)
    run.run_job(store, (asset := assets.submit_bare_code(store, caller, LENGTH)).job_id)
    issued = {copy.recipient: copy.id for copy in copies.issue(store, caller, asset.id, list("abcd"))}

    def cached_after_fetching(recipient):
        while not isinstance(found := deliveries.request(store, caller, issued[recipient]), Delivery):
            run.run_job(store, found.job_id)
        with store.database.writing() as session:
            for file in session.scalars(select(File)):
                file.used_at -= timedelta(minutes=5)
            kept = set(session.scalars(select(Render.copy_id)))
        return "".join(name for name, id in issued.items() if id in kept)

    assert [cached_after_fetching(each) for each in "abcadb"] == ["a", "ab", "abc", "abc", "acd", "abd"]
    disk.make_room(with_budget(store, 1))
    files.purge(store)
    assert [name.partition("/")[0] for name in store.blobs.names()] == ["masters"]


def test_a_new_render_is_not_evicted_before_its_download_can_start(store, caller):
    run.run_job(store, (asset := assets.submit_bare_code(store, caller, LENGTH)).job_id)
    [copy] = copies.issue(store, caller, asset.id, ["ana"])
    run.run_job(store, deliveries.request(store, caller, copy.id).job_id)
    with store.database.writing() as session:
        session.execute(update(File).values(used_at=now() + timedelta(minutes=1)))
    disk.make_room(with_budget(store, 1))
    assert isinstance(deliveries.request(store, caller, copy.id), Delivery)


@pytest.fixture
def attempt(store, caller, monkeypatch):
    """Runs a job that reserves so many bytes, and gives the job afterwards."""

    def attempt(store, size, job_id=None):
        def work(context):
            for _ in range(2):  # the first is given back
                with scratch_space.reserved(size):
                    pass
            return lambda session: None

        monkeypatch.setitem(run.WORK, Kind.ASSET, work)
        run.run_job(store, job_id := job_id or assets.submit_bare_code(store, caller, 8).job_id)
        return access.find(store, caller, Job, job_id)

    return attempt


@pytest.mark.parametrize(
    ("budget", "free", "cause"), [(2**30, 2**40, "DYETRACE_DISK_BUDGET"), (2**40, 2**30, "Free some space")]
)
def test_a_job_that_cannot_fit_fails_before_it_writes_and_keeps_its_upload(
    store, attempt, monkeypatch, budget, free, cause
):
    monkeypatch.setattr(store.scratch, "free_bytes", lambda: free)
    job = attempt(with_budget(store, budget), 2**31)
    assert (job.error_status, job.attempts, len(job.files)) == (507, 1, 1)
    assert "needs 2.0GiB" in job.error
    assert cause in job.error


@pytest.mark.parametrize(("budget", "free"), [(2**30, 2**40), (2**40, 2**30)])
def test_a_job_waits_for_the_room_that_another_holds(store, caller, attempt, monkeypatch, budget, free):
    monkeypatch.setattr(store.scratch, "free_bytes", lambda: free)
    store, size = with_budget(store, budget), 600 * 2**20
    other = leases.claim(store, assets.submit_bare_code(store, caller, 8).job_id)
    assert disk.reserve(store, other, size, held=0)
    waiting = attempt(store, size)
    assert (waiting.status, waiting.attempts, attempt(store, 2**20).status) == ("queued", 0, "done")
    leases.complete(store, other, lambda session: None)
    assert attempt(store, size, waiting.id).status == "done"


def test_more_copies_are_downloaded_than_a_small_disk_holds(tmp_path, masters):
    prefix = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", MOUNTING, tmp_path]
    if subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("mount namespaces are not allowed here")
    with serving(tmp_path / "data", prefix=prefix) as service, service.client() as client:
        asset = client.register(masters["audio"])
        issued = client.issue(asset, names(2**26 // len(masters["audio"]) + 1))
        for copy in issued:
            client.fetch(copy)
        assert client.get("/readyz").status_code == 200
        assert accused(client.trace(asset, client.fetch(issued[0]))) == [issued[0]["recipient"]]
