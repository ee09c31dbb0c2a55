"""Keys, and the walls between workspaces."""

import re
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from sqlalchemy import select

from dyetrace.services.mail import templates
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import Link, Mail, MailKind, Scope, new_id, now
from tests.servers import ADMIN_KEY, accused, created, dyetrace, free_port, refusal, serving

BODIES = {
    "/v1/webhooks/{id}": {"json": {"events": []}},
    "/v1/assets/{id}/copies": {"json": {"recipients": ["eve"]}},
    "/v1/campaigns/{id}/recipients": {"json": {"recipients": ["eve"]}},
    "/v1/campaigns/{id}/recipients.csv": {"files": {"file": b"eve@example.com"}},
    "/v1/campaigns/{id}/assets": {"json": {"asset_ids": []}},
    "/v1/campaigns/{id}/mail/test": {"json": {"to": "eve@example.com"}},
}
NO_LISTS = ("/v1/me", "/v1/keys", "/v1/log/head", "/v1/signing-key", "/metrics")


def a_mail(service, client, asset):
    """The service has no relay, so the mail is put in as one that was called back."""
    campaign_id = client.campaign([asset], recipients=["ana"])["id"]
    store = open_store(Settings.model_construct(data_dir=service.folder))
    with closing(store.database), store.database.writing() as session:
        link = session.scalar(select(Link).filter_by(campaign_id=campaign_id))
        template = templates.save(session, link.campaign, templates.Draft(MailKind.INVITATION))
        same = {
            name: getattr(link, name) for name in ("workspace_id", "key_id", "campaign_id", "recipient_id")
        }
        state = {"status": "cancelled", "attempts": 0, "due_at": now()}
        session.add(Mail(id=(id := new_id("eml")), link_id=link.id, template_id=template.id, **same, **state))
    return {"id": id}


@pytest.fixture(scope="module")
def ours(service, client, masters):
    """One of everything in the first workspace, by the name of its collection."""
    asset = client.register(code_length=200)
    copy = client.issue(asset, ["ana"])[0]
    made = {
        "assets": asset,
        "copies": copy,
        "traces": client.trace(asset, client.fetch(copy)),
        "activity": client.everything("/v1/activity", copy_id=copy["id"])[0],
        "marks": client.mark(masters["image"]),
        "detections": created(client.upload("/v1/detections", masters["image"])),
        "links": client.link(copy),
        "campaigns": client.campaign([asset]),
        "mails": a_mail(service, client, asset),
        "recipients": client.everything("/v1/recipients")[0],
        "keys": created(client.post("/v1/keys", json={"name": "spare", "scopes": ["mark"]})),
        "webhooks": created(client.post("/v1/webhooks", json={"url": f"http://127.0.0.1:{free_port()}/"})),
    }
    yield {collection: resource["id"] for collection, resource in made.items()}
    client.delete(f"/v1/webhooks/{made['webhooks']['id']}")


@pytest.fixture(scope="module")
def routes(client, ours):
    """Each keyed route's method, pattern, path to one of our resources, and scopes."""
    return [
        (
            method,
            pattern,
            pattern.format(id=ours[pattern.split("/")[2]], asset_id=ours["assets"])
            if "{" in pattern
            else pattern,
            scopes,
        )
        for pattern, methods in client.get("/openapi.json").json()["paths"].items()
        for method, operation in methods.items()
        if (scopes := operation["x-scopes"] if pattern.startswith("/v1") else operation.get("x-scopes"))
    ]


@pytest.mark.parametrize("key", [None, "a-wrong-key"])
def test_every_route_needs_a_key(service, routes, key):
    assert len(routes) >= 30
    with service.client(key) as stranger:
        for method, _, path, _ in routes:
            response = stranger.request(method, path)
            assert "key" in refusal(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"
        assert stranger.get("/healthz").status_code == stranger.get("/readyz").status_code == 200


def test_every_route_refuses_a_key_with_all_scopes_but_its_own(service, routes):
    for needed in {tuple(scopes) for *_, scopes in routes if len(scopes) < len(Scope)}:
        with service.client(service.new_key("default", set(Scope) - set(needed))) as colleague:
            for method, _, path, scopes in routes:
                if tuple(scopes) == needed:
                    assert needed[0] in refusal(colleague.request(method, path), 403)


def test_what_a_recipient_could_misuse_has_a_scope_of_its_own(routes):
    scopes = {(method, pattern): scopes for method, pattern, _, scopes in routes}
    assert scopes["post", "/v1/traces"] == ["trace"]
    assert scopes["post", "/v1/detections"] == ["detect"]
    assert scopes["get", "/v1/assets/{id}/master"] == ["masters"]


def test_an_upload_without_a_key_is_refused_before_its_body_is_sent(service):
    with socket.create_connection(("127.0.0.1", urlsplit(service.url).port), timeout=60) as connection:
        connection.sendall(b"POST /v1/assets HTTP/1.1\r\nHost: x\r\nContent-Length: 999999\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_another_workspace_can_see_fetch_and_trace_nothing(service, client, routes, ours):
    leak = client.get(f"/v1/copies/{ours['copies']}/file").content
    with service.client(service.new_key("a rival")) as rival:
        for method, pattern, path, _ in routes:
            if "{" in pattern:
                assert ours[pattern.split("/")[2]] in refusal(
                    rival.request(method, path, **BODIES.get(pattern, {"json": {}})), 404
                )
            elif method == "get" and path not in NO_LISTS:
                assert rival.everything(path) == []
                assert client.everything(path) != []
        assert [key["name"] for key in rival.everything("/v1/keys")] == ["a test"]
        assert refusal(rival.get("/metrics"), 403)
        assert refusal(rival.upload("/v1/traces", leak, asset_id=ours["assets"]), 404)
        assert rival.detect(client.get(f"/v1/marks/{ours['marks']}/file").content) == []

        theirs = rival.register(code_length=200)
        namesake = rival.issue(theirs, ["ana"])[0]
        assert accused(rival.trace(theirs, leak)) == []
        assert refusal(client.get(namesake["file_url"]), 404)


def test_a_second_key_shares_its_workspace_until_it_is_revoked(service, ours):
    key = dyetrace("keys", "create", "a colleague", data_dir=service.folder).stdout.strip()
    with service.client(key) as colleague:
        assert colleague.get("/v1/me").json()["scopes"] == ["detect", "distribute", "mark", "trace"]
        assert colleague.get(f"/v1/assets/{ours['assets']}").status_code == 200
        newest = dyetrace("keys", "list", data_dir=service.folder).stdout.splitlines()[-1].split()[0]
        assert dyetrace("keys", "revoke", newest, data_dir=service.folder).returncode == 0
        assert "revoked" in refusal(colleague.get("/v1/assets"), 401)


def test_the_folder_is_private_and_holds_no_key(service, ours):
    files = [file for file in service.folder.rglob("*") if file.is_file()]
    assert not any(file.stat().st_mode & 0o077 for file in files)
    assert not any(ADMIN_KEY.encode() in file.read_bytes() for file in files if "sqlite" in file.name)


def test_the_first_start_makes_a_key_and_a_configured_one_replaces_it(tmp_path, capfd):
    with serving(tmp_path, admin_key=None, spawned=True) as service:
        made = (tmp_path / "admin.key").read_text().strip()
        with service.client(made) as client:
            asset = client.register(code_length=8)
    assert not (tmp_path / "dyetrace.sqlite-wal").exists()
    said = "".join(capfd.readouterr())
    assert (str(tmp_path / "admin.key") in said, made in said) == (True, False)

    with serving(tmp_path) as service, service.client(made) as old, service.client() as new:
        assert refusal(old.get("/v1/assets"), 401)
        assert new.everything("/v1/assets") == [asset]


def test_a_key_grants_no_more_than_it_has_and_can_be_revoked(service):
    with service.client(service.new_key("a label", [Scope.ADMIN, Scope.MARK])) as manager:
        assert "masters" in refusal(manager.post("/v1/keys", json={"name": "x", "scopes": ["masters"]}), 403)
        granted = created(manager.post("/v1/keys", json={"name": "the studio", "scopes": ["mark"]}))
        with service.client(granted["key"]) as studio:
            assert studio.everything("/v1/marks") == []
            assert manager.delete(f"/v1/keys/{granted['id']}").status_code == 204
            assert refusal(studio.get("/v1/marks"), 401)
        assert [key["id"] for key in manager.everything("/v1/keys", revoked=True)] == [granted["id"]]


def test_a_key_past_its_rate_is_told_when_to_come_back(service, client):
    limited = created(client.post("/v1/keys", json={"name": "x", "scopes": ["mark"], "calls_per_minute": 2}))
    with service.client(limited["key"]) as hasty:
        answers = [hasty.get("/v1/me") for _ in range(5)]  # which holds three in one minute
    refused = next(answer for answer in answers if answer.status_code != 200)
    assert answers.index(refused) >= 2
    assert "2 calls a minute" in refusal(refused, 429)
    assert 1 <= int(refused.headers["retry-after"]) <= 60


def test_only_the_route_for_masters_gives_unmarked_content_and_it_is_logged(client, routes, masters):
    master = masters["image"]
    asset = client.register(master)
    copy = client.issue(asset, ["ana"])[0]
    ids = {
        "assets": asset["id"],
        "copies": copy["id"],
        "traces": client.trace(asset, master)["id"],
        "marks": client.mark(master)["id"],
        "detections": created(client.upload("/v1/detections", master))["id"],
    }
    giving = []
    for method, pattern, _, _ in routes:
        if method == "get" and "{" in pattern and (id := ids.get(pattern.split("/")[2])):
            answer = client.get(pattern.format(id=id))
            assert answer.status_code == 200, pattern
            giving += [pattern] * (master[5000:5200] in answer.content or b"data:image" in answer.content)
            assert not re.search(rb"/Subtype ?/Image", answer.content)
    assert giving == ["/v1/assets/{id}/master"]
    assert "asset.read" in client.everything("/v1/log", about=asset["id"])[-1]["body"]
