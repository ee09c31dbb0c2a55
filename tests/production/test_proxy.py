"""The compose file's API behind nginx with TLS, at the root and under a path prefix."""

import re
import ssl
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests.production.nginx import PREFIX, documented, nginx
from tests.servers import ADMIN_KEY, PATIENCE_SECONDS, Client
from tests.service.conftest import browser  # noqa: F401

PATIENCE_MS = 1000 * PATIENCE_SECONDS


@pytest.fixture
def proxied(cluster, certificates, tmp_path):
    """Starts nginx and an API process behind it. Gives a client whose base URL is the public one."""

    @contextmanager
    def start(prefix="", server=None, read_timeout="60s", **settings):
        trust = ssl.create_default_context(cafile=certificates.authority)
        port, server = cluster.ports["api-extra"], server or documented(prefix)
        with (
            nginx(tmp_path, certificates, port, server, read_timeout) as url,
            cluster.extra_api(public_url=prefix and url + prefix, **settings),
            Client(url + prefix, ADMIN_KEY, verify=trust) as client,
        ):
            yield client

    return start


@pytest.mark.parametrize("prefix", ["", PREFIX])
def test_links_and_locations_lead_back_through_the_proxy(proxied, masters, tmp_path, prefix):
    with proxied(prefix) as client:
        base = str(client.base_url).rstrip("/")
        answer = client.upload("/v1/assets", masters["audio"])  # which is beyond nginx's default limit
        asset = client.get(urljoin(base, answer.headers["location"])).json()
        assert answer.headers["location"] == f"{prefix}/v1/assets/{asset['id']}"
        assert client.get("/v1/assets/").headers["location"] == f"{base}/v1/assets"

        [copy] = client.issue(asset, ["ana"])
        link = client.link(copy)
        assert link["page_url"].startswith(f"{base}/l/")
        assert client.get(link["url"]).content == client.fetch(copy)
    assert "/l/" not in "".join(log.read_text() for log in tmp_path.glob("*.log"))


@pytest.mark.parametrize(("proxies", "recorded"), [("[]", "127.0.0.2"), ('["127.0.0.2"]', "127.0.0.1")])
def test_a_download_has_the_address_that_a_trusted_proxy_saw(proxied, proxies, recorded):
    with proxied(trusted_proxies=proxies) as client:
        campaign = client.campaign([client.register(code_length=64)], recipients=["ana"])
        route = f"/v1/campaigns/{campaign['id']}"
        [link] = client.everything("/v1/links", campaign_id=campaign["id"], many_places=False)
        assert client.post(f"{route}/prepare").status_code == 204
        client.get(f"{link['url']}/zip", headers={"X-Forwarded-For": "192.0.2.1"})
        assert [row["address"] for row in client.everything("/v1/activity", link_id=link["id"])] == [recorded]
        assert recorded in client.get(f"{route}/activity.csv").text
        assert client.get(f"{route}/summary").json()["downloaded"] == 1


def test_the_console_the_docs_and_a_links_page_work_under_a_prefix(proxied, browser, masters):  # noqa: F811
    with proxied(PREFIX) as client, browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE_MS)
        base, page, answers = str(client.base_url), context.new_page(), []
        asset = client.register(masters["image"], title="Behind a proxy")
        [copy] = client.issue(asset, ["ana"])
        page.on("response", lambda answer: answers.append(answer))

        page.goto(base.rstrip("/"))
        page.get_by_label("API key").fill(ADMIN_KEY)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Assets").first.click()
        expect(page.get_by_text("Behind a proxy").first).to_be_visible(timeout=PATIENCE_MS)

        page.goto(f"{base}docs")
        page.get_by_text("Is Alive").click()
        page.get_by_text("Try it out").click()
        with page.expect_response(f"{base}healthz"):
            page.get_by_role("button", name="Execute").click()

        page.goto(client.link(copy)["page_url"])
        with page.expect_download(timeout=PATIENCE_MS) as saving:
            page.locator("a[href], button").first.click()
        assert saving.value.path().read_bytes() == client.fetch(copy)
        assert [each.url for each in answers[1:] if each.status >= 400 or not each.url.startswith(base)] == []


def test_a_proxy_may_keep_the_prefix_and_send_no_headers_and_a_caller_may_bypass_it(cluster, proxied):
    server = re.sub("proxy_set_header .*", "", documented(PREFIX)).replace(":8000/", ":8000")
    with proxied(PREFIX, server) as client, cluster.client("api-extra") as direct:
        for each in (client, direct):
            location = each.upload("/v1/assets", code_length=8).headers["location"]
            asset = each.get(urljoin(str(each.base_url), location)).json()
            assert location == f"{PREFIX}/v1/assets/{asset['id']}"
            assert each.link(each.issue(asset, ["ana"])[0])["url"].startswith(f"{client.base_url}l/")
        assert client.get("/openapi.json").json()["servers"] == [{"url": PREFIX}]


def test_a_download_that_breaks_off_can_be_tried_again(proxied, masters):
    """nginx has buffered the whole file by then, so to the service it looks delivered."""
    with proxied() as client:
        [copy] = client.issue(client.register(masters["audio"]), ["bo"])
        whole, link = client.fetch(copy), client.link(copy, max_downloads=1)
        for _ in range(2):
            with client.stream("GET", link["url"]) as broken:
                assert next(broken.iter_bytes(2000)) == whole[:2000]
        assert copy["id"] in client.get(link["page_url"]).text
        resuming = {"Range": "bytes=2000-", "If-Range": broken.headers["etag"]}
        assert client.get(link["url"], headers=resuming).content == whole[2000:]
        assert client.get(link["url"]).content == whole
        assert client.get(f"/v1/links/{link['id']}").json()["downloads"] == 1


def test_a_slow_first_render_outlasts_the_proxys_read_timeout(cluster, client, proxied, masters):
    [copy] = client.issue(client.register(masters["image"]), ["waits behind nginx"])
    with proxied(PREFIX, read_timeout="6s", proxy_wait_seconds=4) as client, ThreadPoolExecutor() as pool:
        with cluster.worker_paused():
            downloads = [pool.submit(client.get, url) for url in (client.link(copy)["url"], copy["file_url"])]
            assert not wait(downloads, timeout=7).done
        assert [each.result().status_code for each in downloads] == [200, 200]
        assert {each.result().content for each in downloads} == {client.fetch(copy)}
