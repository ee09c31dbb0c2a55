"""Downloads that wait for their renders. The service has no workers here, so each test plays their part."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from zipfile import ZipFile

import pytest
from sqlalchemy import select

from dyetrace.errors import UnusableInputError
from dyetrace.services import disk
from dyetrace.services.delivery import tasks
from dyetrace.services.jobs import leases, run
from dyetrace.settings import Settings
from dyetrace.store.opening import Store, open_store
from dyetrace.store.tables import Job, Kind, Status
from tests.servers import (
    Client,
    eventually,
    free_port,
    program,
    refusal,
    running,
    serving,
    wait_until_listening,
)

BROWSER = {"Accept": "text/html,application/xhtml+xml", "Authorization": ""}
AT_ONCE = 60  # more than the API has threads


@dataclass
class Stalled:
    client: Client
    store: Store

    def queued(self):
        with self.store.database.reading() as session:
            return session.scalars(select(Job).filter_by(status=Status.QUEUED).order_by(Job.id)).all()

    def work(self):
        for job in self.queued():
            run.run_job(self.store, job.id)

    def work_until(self, future):
        eventually(lambda: self.work() or future.done())
        return future.result()

    def register(self, content=None, **fields):
        asset = self.client.upload("/v1/assets", content, prefer="respond-async", **fields).json()
        self.work()
        return asset

    def new_copy(self):
        return self.client.issue(self.register(code_length=500), ["ana"])[0]

    def album_url(self, tracks=3):
        assets = [self.register(code_length=500 + number) for number in range(tracks)]
        campaign = self.client.campaign(assets, recipients=["ana"])
        return self.client.everything("/v1/links", campaign_id=campaign["id"])[0]["url"]


@pytest.fixture(scope="module")
def stalled(tmp_path_factory):
    folder, nobody_there = tmp_path_factory.mktemp("stalled"), f"redis://127.0.0.1:{free_port()}/0"
    with (
        serving(folder, redis_url=nobody_there, max_queued_jobs=2, proxy_wait_seconds=1) as service,
        service.client() as client,
    ):
        yield Stalled(client, open_store(Settings.model_construct(data_dir=folder)))


@pytest.fixture
def pool(stalled):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        yield pool
        stalled.work()


def test_a_head_starts_no_work(stalled):
    copy, album = stalled.new_copy(), stalled.album_url()
    for url in (copy["file_url"], stalled.client.link(copy)["url"], f"{album}/zip"):
        answer = stalled.client.head(url)
        assert (answer.status_code, "content-length" in answer.headers) == (200, False)
    assert stalled.queued() == []


def test_renders_do_not_fill_the_queue_and_traces_go_ahead_of_them(stalled, pool):
    copy, album = stalled.new_copy(), stalled.album_url(tracks=4)
    waiting = pool.submit(stalled.client.get, f"{album}/zip")
    eventually(lambda: len(stalled.queued()) == 4)
    fields = {"asset_id": copy["asset_id"], "prefer": "respond-async"}
    assert stalled.client.upload("/v1/traces", copy["codeword"].encode(), **fields).status_code == 202
    assert [(job.kind, job.is_urgent) for job in stalled.queued()] == [("render", False)] * 4 + [
        ("trace", True)
    ]
    assert len(ZipFile(io.BytesIO(stalled.work_until(waiting).content)).namelist()) == 4


def test_a_browser_shows_that_the_files_are_being_prepared_and_then_saves_them(stalled, browser):
    with browser.new_page() as page:
        page.goto(stalled.album_url())
        page.get_by_text("Download all as ZIP").click()
        page.get_by_role("heading", name="Your files are being prepared").wait_for()
        with page.expect_download() as download:
            stalled.work()
        assert len(ZipFile(download.value.path()).namelist()) == 3


@pytest.mark.parametrize(("error", "status"), [(RuntimeError(), 500), (UnusableInputError("No mark."), 422)])
def test_a_failed_render_is_an_error_never_another_format_and_is_tried_again(
    stalled, pool, masters, monkeypatch, error, status
):
    def failing(*_):
        raise error

    copy = stalled.client.issue(stalled.register(masters["image"]), ["ana"])[0]
    url = stalled.client.link(copy, format="webp")["url"]
    with monkeypatch.context() as patched:
        patched.setattr(tasks, "try_format", failing)
        assert refusal(stalled.work_until(pool.submit(stalled.client.get, url)), status)
    assert stalled.work_until(pool.submit(stalled.client.get, url)).headers["content-type"] == "image/webp"


def test_a_failure_between_two_polls_is_reported_to_the_second(stalled, monkeypatch):
    url = stalled.client.link(stalled.new_copy())["url"]
    assert stalled.client.get(url, headers=BROWSER).status_code == 202
    monkeypatch.setitem(run.WORK, Kind.RENDER, lambda context: 1 / 0)
    for _ in range(leases.MAX_ATTEMPTS):
        stalled.work()
    page = stalled.client.get(url, headers=BROWSER)
    assert (page.status_code, "cannot be delivered" in page.text) == (500, True)


def test_downloads_that_wait_for_a_piece_hold_no_thread(stalled, pool, masters, monkeypatch):
    copy = stalled.client.issue(stalled.register(masters["audio"]), ["ana"])[0]
    for name in ("LARGEST_WHOLE_BYTES", "FIRST_PIECE_BYTES"):
        monkeypatch.setattr(tasks, name, 50_000)
    begun, downloads = [], []

    def download():
        with stalled.client.stream("GET", copy["file_url"]) as answer:
            begun.append(answer)
            return answer.read()

    def after_the_first_piece(job_id):
        if not downloads:
            downloads.extend(pool.submit(download) for _ in range(AT_ONCE))
            eventually(lambda: len(begun) == AT_ONCE)
            assert stalled.client.get(f"/v1/copies/{copy['id']}").status_code == 200
            assert not any(each.done() for each in downloads)

    stalled.client.get(copy["file_url"], headers={"Prefer": "respond-async"})
    [job] = stalled.queued()
    run.run_job(stalled.store, job.id, after_the_first_piece)
    assert stalled.queued() == []
    assert {each.result() for each in downloads} == {stalled.client.fetch(copy)}


def test_a_zip_renders_again_on_the_way_what_was_evicted(stalled, pool, monkeypatch):
    url = f"{stalled.album_url()}/zip"
    whole = stalled.work_until(pool.submit(stalled.client.get, url)).content
    monkeypatch.setattr(disk, "GRACE", 0 * disk.GRACE)
    disk.evict(stalled.store, 2**40)
    assert stalled.client.get(url, headers={"Range": "bytes=-100"}).content == whole[-100:]
    assert stalled.queued() == []
    again = pool.submit(stalled.client.get, url)
    assert [job.is_urgent for job in eventually(stalled.queued)] == [True]
    assert stalled.work_until(again).content == whole


def test_a_plain_download_outlasts_the_read_timeout_of_an_nginx_with_no_other_setting(
    stalled, pool, tmp_path
):
    copy, port, log = stalled.new_copy(), free_port(), tmp_path / "error.log"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {tmp_path}/pid; error_log {log} debug; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)}
            proxy_read_timeout 4s;
            server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {stalled.client.base_url}; }} }}
        }}
    """)
    with running(program("nginx"), "-e", log, "-c", tmp_path / "nginx.conf") as process:
        wait_until_listening(process, port)
        waiting = pool.submit(stalled.client.get, f"http://127.0.0.1:{port}{copy['file_url']}?format=txt")
        eventually(lambda: waiting.done() or "waited=5" in log.read_text())
        answer = stalled.work_until(waiting)
    assert (answer.status_code, answer.text) == (200, copy["codeword"])
    assert answer.headers["content-type"].startswith("text/plain")


def test_a_stream_that_would_lose_the_mark_is_an_error_and_a_probe_is_no_play(
    stalled, pool, masters, monkeypatch
):
    def refuse(*_):
        raise UnusableInputError("The mark would be lost.")

    link = stalled.client.link(stalled.client.issue(stalled.register(masters["audio"]), ["ana"])[0])
    url = f"{link['url']}/stream"
    assert (stalled.client.head(url).status_code, stalled.queued()) == (200, [])
    with monkeypatch.context() as patched:
        patched.setattr("dyetrace.services.delivery.tasks.try_format", refuse)
        assert "lost" in refusal(stalled.work_until(pool.submit(stalled.client.get, url)), 422)
    probe = stalled.work_until(pool.submit(stalled.client.get, url, headers={"Range": "bytes=0-1"}))
    assert (probe.status_code, probe.headers["content-type"]) == (206, "audio/mpeg")
    assert refusal(stalled.client.get(f"{link['url']}/preview"), 404)
    assert stalled.client.everything("/v1/activity", link_id=link["id"]) == []
