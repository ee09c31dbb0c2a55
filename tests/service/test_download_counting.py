"""A link's downloads are counted in windows, and the log holds what really went out."""

import json
import socket
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from sqlalchemy import update

from dyetrace.audio.synthetic import compose
from dyetrace.services.delivery import windows
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import DownloadWindow, now
from tests.servers import eventually, refusal

LENGTH = 4000


@pytest.fixture(scope="module")
def copy(client):
    copy = client.issue(client.register(code_length=LENGTH), ["ana"])[0]
    client.fetch(copy)
    return copy


class Holder:
    """Someone with a new link to a copy."""

    def __init__(self, service, client, copy, **terms):
        self.service, self.client, self.copy, self.link = service, client, copy, client.link(copy, **terms)

    def get(self, part=None, **headers):
        asked = {"Range": f"bytes={part}"} if part else {}
        return self.client.get(self.link["url"], headers={"Authorization": "", **asked, **headers})

    def statuses(self, *parts):
        return [self.get(part).status_code for part in parts]

    def an_hour_passes(self):
        with open_store(Settings.model_construct(data_dir=self.service.folder)).database.writing() as session:
            own = update(DownloadWindow).filter_by(link_id=self.link["id"])
            session.execute(own.values(last_byte_at=now() - timedelta(minutes=61)))

    @property
    def downloads(self):
        return self.client.get(f"/v1/links/{self.link['id']}").json()["downloads"]

    @property
    def has_button(self):
        return f'/{self.copy["id"]}"' in self.client.get(self.link["page_url"]).text

    def logged(self, event="copy.fetched"):
        entries = (
            json.loads(each["body"]) for each in self.client.everything("/v1/log", about=self.copy["id"])
        )
        return [each for each in entries if (each["event"], each.get("link_id")) == (event, self.link["id"])]


@pytest.fixture
def holder(service, client, copy):
    return lambda **terms: Holder(service, client, copy, **terms)


def test_the_page_a_head_and_a_probe_count_nothing(client, holder):
    ana = holder(max_downloads=1)
    assert (ana.has_button, client.head(ana.link["url"]).headers["content-length"]) == (True, str(LENGTH))
    assert ana.statuses("0-1", "0-1", "-10") == [206] * 3
    assert (ana.downloads, ana.logged("copy.download_opened")) == (0, [])
    assert ana.statuses("0-199", "200-399") == [206] * 2  # together they are no probe
    assert ana.downloads == 1


def test_a_window_allows_ten_times_the_file(holder):
    ana = holder(max_downloads=1)
    assert ana.statuses(*[None] * 9, "0-1999") == [200] * 9 + [206]
    assert "used up" in refusal(ana.get(), 410)
    assert (ana.statuses("2000-", "0-0"), ana.downloads, ana.has_button) == ([206, 410], 1, False)


def test_windows_are_what_is_counted(holder):
    ana = holder(max_downloads=2)
    for number in (1, 2):
        assert (ana.statuses(None, None, "5-"), ana.downloads, ana.has_button) == (
            [200, 200, 206],
            number,
            True,
        )
        ana.an_hour_passes()
    assert (ana.statuses(None, "1-", "0-0"), ana.has_button) == ([410] * 3, False)
    assert [entry["download"] for entry in ana.logged("copy.download_opened")] == [1, 2]
    assert [entry["sent"] for entry in ana.logged()] == [LENGTH, LENGTH, LENGTH - 5] * 2


@pytest.mark.parametrize("rest", ["1000-", None])
def test_an_unfinished_file_can_be_finished_after_its_window(holder, copy, rest):
    ana = holder(max_downloads=1)
    assert (
        ana.statuses("0-999", "0-999", "0-2999", "3001-") == [206] * 4
    )  # more than its size, but for a byte
    ana.an_hour_passes()
    assert ana.has_button
    assert ana.get(rest).text == copy["codeword"][1000 if rest else 0 :]
    ana.an_hour_passes()
    assert (ana.statuses(rest), ana.downloads) == ([410], 1)


def test_a_browser_resumes_a_file_whose_end_was_lost_in_a_buffer(holder):
    ana = holder(max_downloads=1)
    validator = {"If-Range": ana.get().headers["etag"]}
    ana.an_hour_passes()
    assert [ana.get(part, **validator).status_code for part in ("0-", "2000-")] == [410, 206]


def test_many_tiny_ranges_neither_swell_the_log_nor_hide_anything(holder, monkeypatch):
    ana, count = holder(), windows.SEPARATE_ENTRIES + 10
    ana.statuses(*["0-0"] * count)
    eventually(lambda: sum(entry["sent"] for entry in ana.logged()) == count)
    assert len(ana.logged()) < count - 5
    ana.statuses("0-0", None)
    assert ana.logged()[-1]["bytes"] == [0, LENGTH]
    assert sum(entry["sent"] for entry in ana.logged()) == count + 1 + LENGTH


def test_a_download_that_breaks_off_is_logged_as_far_as_it_went_and_can_be_retried(service, client, tmp_path):
    compose(tmp_path / "song", seconds=70)
    copy = client.issue(client.register((tmp_path / "song").read_bytes()), ["ana"])[0]
    whole, ana = client.fetch(copy), Holder(service, client, copy, max_downloads=1)
    url = urlsplit(ana.link["url"])
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect((url.hostname, url.port))
        connection.sendall(f"GET {url.path} HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n".encode())
        assert connection.recv(2000).startswith(b"HTTP/1.1 200")
    [entry] = eventually(ana.logged)
    assert 0 < entry["sent"] < len(whole)
    ana.an_hour_passes()
    assert (ana.get().content, ana.downloads) == (whole, 1)
