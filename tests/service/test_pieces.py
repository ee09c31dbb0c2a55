"""A large copy that goes out while it is made, and the analysis cache that an asset's copies share."""

import io
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import pytest
from sqlalchemy import select, update

from dyetrace.audio.carrier import overview
from dyetrace.audio.synthetic import compose
from dyetrace.cli.batch import save
from dyetrace.cli.local_client import LocalClient
from dyetrace.services import files
from dyetrace.services.admin import audit
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies, deliveries, tasks
from dyetrace.services.delivery.renders import NotReadyError
from dyetrace.services.jobs import events, jobs, leases
from dyetrace.services.jobs.run import run_job
from dyetrace.store.tables import File, Render, Role, now


@pytest.fixture
def asset(store, caller, masters):
    asset = assets.submit(store, caller, io.BytesIO(masters["audio"]))
    run_job(store, asset.job_id)
    return asset


@pytest.fixture
def ask(store, caller, asset):
    """Asks for one and the same copy."""
    (copy,) = copies.issue(store, caller, asset.id, ["ana"])
    return lambda: deliveries.request(store, caller, copy.id)


@pytest.fixture
def whole(store, ask, monkeypatch):
    """The copy as it is when made whole and without the analysis cache. From then on it is made in pieces."""
    with monkeypatch.context() as patched:
        patched.setattr(tasks, "with_analysis_cache", lambda context, asset, source: source)
        waiting = ask()
        run_job(store, waiting.job_id)
    content = b"".join(ask().whole())
    with store.database.writing() as session:
        files.release(session, File.job_id == waiting.job_id)
    for name in ("LARGEST_WHOLE_BYTES", "FIRST_PIECE_BYTES", "PIECE_BYTES"):
        monkeypatch.setattr(tasks, name, len(content) // 5)
    return content


def cached(store):
    with store.database.reading() as session:
        return session.scalars(select(File).filter_by(role=Role.CACHE).order_by(File.name)).all()


def test_the_first_bytes_go_out_before_the_rest_is_made(store, ask, whole):
    job_id, begun, go_on = ask().job_id, threading.Event(), threading.Event()

    def announce(job_id):
        begun.set()
        go_on.wait(60)
        events.arrived(job_id)

    with ThreadPoolExecutor() as pool:
        pool.submit(run_job, store, job_id, announce)
        assert begun.wait(60)
        chunks = (delivery := ask()).whole()
        with pytest.raises(NotReadyError):
            (early := []).extend(chunks)
        go_on.set()
    assert 0 < (sent := sum(map(len, early))) < delivery.size / 2
    assert b"".join([*early, *delivery.chunks(sent, delivery.size)]) == whole
    assert (delivery.size, delivery.etag) == (len(whole), ask().etag)
    assert b"".join(ask().chunks(1001, len(whole) - 7)) == whole[1001:-7]
    assert list(audit.faults(store)) == []


def interrupt(store, job_id):
    """Stop the job's process after its first piece."""
    with pytest.raises(SystemExit):
        run_job(store, job_id, sys.exit)


def test_an_attempt_goes_on_where_the_last_broke_off(store, ask, whole):
    interrupt(store, job_id := ask().job_id)
    before, first = ask(), cached(store)[-1]
    run_job(store, job_id)
    assert (b"".join(before.whole()), ask().etag) == (whole, before.etag)
    assert [file.name for file in cached(store) if (file.job_id, file.start) == (job_id, 0)] == [first.name]


def test_a_command_finishes_the_copy_that_an_earlier_one_left_half_made(store, ask, whole):
    interrupt(store, (waiting := ask()).job_id)
    assert b"".join(LocalClient(store).copy(waiting.copy_id).whole()) == whole


def test_a_command_makes_again_a_copy_whose_piece_was_cut_short(store, ask, whole, tmp_path):
    run_job(store, (waiting := ask()).job_id)
    os.truncate(store.blobs.fetch((piece := cached(store)[-2]).name, tmp_path), piece.size - 1)
    assert save(LocalClient(store).copy(waiting.copy_id), tmp_path / "copy").read_bytes() == whole
    assert list(audit.faults(store)) == []


def test_a_download_breaks_off_when_its_render_fails_and_the_next_is_whole(store, ask, whole, monkeypatch):
    unbroken = tasks._pieces

    def breaking(*arguments):
        yield from islice(unbroken(*arguments), 1)
        raise RuntimeError

    with monkeypatch.context() as patched:
        patched.setattr(tasks, "_pieces", breaking)
        run_job(store, job_id := ask().job_id)
        delivery = ask()
        for _ in range(leases.MAX_ATTEMPTS):
            run_job(store, job_id)
    with pytest.raises(NotReadyError) as stopped:
        list(delivery.whole())
    assert [job.error_status for job in stopped.value.jobs] == [500]
    jobs.forget(store, job_id)
    run_job(store, ask().job_id)
    assert (b"".join(ask().whole()), ask().etag) == (whole, delivery.etag)


def test_the_pieces_expire_together(store, ask, whole):
    run_job(store, job_id := ask().job_id)
    with store.database.writing() as session:
        session.execute(update(File).filter_by(job_id=job_id, start=0).values(expires_at=now()))
    for _ in range(2):
        files.purge(store)
    assert len(cached(store)) == 1  # the analysis cache
    assert isinstance(ask(), Render)


def test_the_analysis_cache_is_deleted_with_its_asset(store, caller, asset):
    (analysis_cache,) = cached(store)
    assets.delete(store, caller, asset.id)
    assert not store.blobs.exists(analysis_cache.name)


def test_a_copy_is_the_same_when_its_analysis_cache_is_blank_cut_short_or_lost(
    store, asset, ask, whole, tmp_path
):
    def analysis_cache():
        (file,) = (file for file in cached(store) if file.job_id == asset.job_id)
        return store.blobs.fetch(file.name, tmp_path)

    size = analysis_cache().stat().st_size
    for damage in (lambda it: it.write_bytes(bytes(size)), lambda it: os.truncate(it, 1000), Path.unlink):
        damage(analysis_cache())
        run_job(store, job_id := ask().job_id)
        assert b"".join(ask().whole()) == whole
        assert analysis_cache().stat().st_size == size
        with store.database.writing() as session:
            files.release(session, File.job_id == job_id)


def test_a_long_masters_sample_is_tried_without_the_analysis_cache_of_the_whole(
    store, caller, asset, monkeypatch
):
    monkeypatch.setattr(overview, "LONGEST_UNSAMPLED_SECONDS", 6)
    monkeypatch.setattr(overview, "PIECE_SECONDS", 1)
    (copy,) = copies.issue(store, caller, asset.id, ["ana"])
    run_job(store, deliveries.request(store, caller, copy.id, "flac").job_id)
    assert next(deliveries.request(store, caller, copy.id, "flac").whole())[:4] == b"fLaC"


def test_a_large_copy_arrives_whole_and_resumes_over_http(client, tmp_path):
    compose(tmp_path / "song", seconds=50)
    asset = client.register((tmp_path / "song").read_bytes())
    (copy,) = client.issue(asset, ["ana"])
    tail = client.get(copy["file_url"], headers={"Range": "bytes=3000000-"})
    everything = client.get(copy["file_url"])
    assert len(everything.content) == (tmp_path / "song").stat().st_size > tasks.LARGEST_WHOLE_BYTES
    assert (tail.status_code, tail.content) == (206, everything.content[3_000_000:])
    assert tail.headers["etag"] == everything.headers["etag"]
    assert client.trace(asset, everything.content[:2_000_000])["accused"][0]["copy_id"] == copy["id"]
