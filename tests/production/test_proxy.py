"""The compose file's API behind nginx with TLS, at the root and under a path prefix."""

import re
import ssl
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests.production.nginx import PREFIX, documented, nginx
from tests.servers import ADMIN_KEY, PATIENCE_SECONDS, Client, refusal
from tests.service.conftest import browser  # noqa: F401

PATIENCE_MS = 1000 * PATIENCE_SECONDS


@pytest.fixture
def proxied(cluster, certificates, tmp_path):
    """Starts nginx, and gives a client whose base URL is the proxy's with the prefix."""

    @contextmanager
    def start(prefix="", server=None, api="api", **options):
        trust = ssl.create_default_context(cafile=certificates.authority)
        with (
            nginx(tmp_path, certificates, cluster.ports[api], server or documented(prefix), **options) as url,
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


def test_the_console_the_docs_and_a_links_page_work_under_a_prefix(proxied, browser, masters):  # noqa: F811
    with proxied(PREFIX) as client, browser.new_context(ignore_https_errors=True) as context:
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


@pytest.mark.parametrize("strips_the_prefix", [True, False])
def test_the_public_url_stands_in_for_the_proxys_headers(cluster, proxied, strips_the_prefix):
    server = re.sub("proxy_set_header .*", "", documented(PREFIX))
    server = server if strips_the_prefix else server.replace(":8000/", ":8000")
    public_url = f"https://files.example.com{PREFIX}"
    with cluster.extra_api(public_url=public_url) as direct, proxied(PREFIX, server, "api-extra") as client:
        for each in (client, direct):
            location = each.upload("/v1/assets", code_length=8).headers["location"]
            asset = each.get(urljoin(str(each.base_url), location)).json()
            assert location == f"{PREFIX}/v1/assets/{asset['id']}"
        assert client.link(client.issue(asset, ["ana"])[0])["page_url"].startswith(f"{public_url}/l/")
        assert client.get("/openapi.json").json()["servers"] == [{"url": PREFIX}]
        assert client.get("/docs/swagger-ui.css").status_code == 200


def test_a_prefix_may_be_percent_encoded(cluster):
    with cluster.extra_api(public_url="https://files.example.com/%E6%97%A5%20a") as client:
        location = client.upload("/v1/assets", code_length=8).headers["location"]
        assert (location.startswith("/%E6%97%A5%20a/v1/"), client.get(location).status_code) == (True, 200)


@pytest.mark.parametrize("prefix", ["//elsewhere.example", "/a/../b", "/\\elsewhere.example", '/"><b>', "a"])
def test_a_forwarded_prefix_that_is_no_plain_path_is_ignored(client, prefix):
    assert "servers" not in client.get("/openapi.json", headers={"X-Forwarded-Prefix": prefix}).json()


@pytest.mark.parametrize("prefix", ["/v1", "/l", "/v", "/v1/me"])
def test_a_prefix_may_look_like_a_route(client, prefix):
    headers = {"X-Forwarded-Prefix": prefix}
    assert client.get("/v1/me", headers=headers).status_code == 200
    assert "no such GET route" not in refusal(client.get("/l/token", headers=headers), 404)
