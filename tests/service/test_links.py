"""Personal links, as a recipient, a download manager and a mail scanner use them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.servers import accused, refusal

LENGTH = 2000


@pytest.fixture(scope="module")
def asset(client):
    return client.register(code_length=LENGTH, title='../Zoë\'s "mix"\r\nX: <b>1</b>')


@pytest.fixture(scope="module")
def copy(client, asset):
    return client.issue(asset, ["<script>ana</script>"])[0]


@pytest.fixture(scope="module")
def visitor(service):
    with service.client(None) as keyless:
        yield keyless


def hours_on(hours):
    return (datetime.now(UTC) + timedelta(hours=hours)).isoformat()


def test_a_link_gives_the_copy_with_no_key_and_its_delivery_is_logged(client, visitor, asset, copy):
    link = client.post(f"/v1/copies/{copy['id']}/links").json()
    answer = visitor.get(link["url"])
    assert accused(client.trace(asset, answer.content)) == [copy["recipient"]]
    assert answer.headers["content-disposition"].startswith(
        'attachment; filename="_Zo_\'s _mix___X_ _b_1__b_.txt"'
    )
    fetch = json.loads(client.everything("/v1/log", about=copy["id"])[-1]["body"])
    assert (fetch["event"], fetch["link_id"], fetch["bytes"]) == ("copy.fetched", link["id"], [0, LENGTH])


def test_the_page_says_whom_the_copy_is_marked_for_as_text(client, visitor, copy):
    page = visitor.get(client.link(copy)["page_url"])
    assert "marked for" in page.text
    assert ("&lt;script&gt;ana" in page.text, "<script>" in page.text, "<b>1" in page.text) == (
        True,
        False,
        False,
    )
    assert page.headers["referrer-policy"] == "no-referrer"


def test_a_changed_token_or_another_copy_is_not_found(client, visitor, asset, copy):
    link, other = client.link(copy), client.issue(asset, ["ben"])[0]
    assert refusal(visitor.get(f"{link['page_url']}/{other['id']}"), 404)
    for token in (link["page_url"][:-1], link["page_url"] + "é", link["page_url"].rpartition("-")[0]):
        assert refusal(visitor.get(f"{token}/{copy['id']}"), 404)


def test_an_embargo_an_expiry_and_a_revocation_each_close_it(client, visitor, copy):
    link = client.link(copy, not_before=hours_on(1))
    route = f"/v1/links/{link['id']}"
    assert "opens on" in refusal(visitor.get(link["url"]), 403)
    assert "opens on" in visitor.get(link["url"], headers={"Accept": "text/html"}).text
    assert client.patch(route, json={"not_before": None}).json()["state"] == "open"
    assert visitor.get(link["url"]).status_code == 200
    assert client.patch(route, json={"expires_at": hours_on(-1)}).json()["state"] == "expired"
    assert "expired" in refusal(visitor.get(link["url"]), 410)
    client.patch(route, json={"expires_at": hours_on(1)})
    assert client.delete(route).status_code == 204
    assert "withdrawn" in refusal(visitor.get(link["url"]), 410)
    assert visitor.head(link["url"]).status_code == 410


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"expires_at": "2030-01-01T00:00:00"}, "timezone"),
        ({"not_before": "2031-01-01T00:00Z", "expires_at": "2030-01-01T00:00Z"}, "after"),
        ({"max_downloads": -1}, "max_downloads"),
        ({"expires_at": "2020-01-01T00:00Z"}, "is in the past"),
        ({"max_download": 1}, "max_download"),
        ({"format": "mp3"}, "txt"),
    ],
)
def test_terms_that_could_be_misread_are_refused(client, copy, terms, cause):
    assert cause in refusal(client.post(f"/v1/copies/{copy['id']}/links", json=terms), 422)
