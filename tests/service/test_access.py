"""Keys, and the walls between workspaces."""

import socket
from urllib.parse import urlsplit

import pytest

from tests.servers import ADMIN_KEY, accused, dyetrace, refusal, serving


@pytest.fixture(scope="module")
def ours(client):
    """One of everything in the first workspace, by the name of its path parameter."""
    asset = client.register(code_length=200)
    copy = client.issue(asset, ["ana"])[0]
    trace = client.trace(asset, client.fetch(copy))
    return {"asset_id": asset["id"], "copy_id": copy["id"], "trace_id": trace["id"]}


@pytest.fixture(scope="module")
def routes(client):
    paths = client.get("/openapi.json").json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods if path.startswith("/v1")]


@pytest.mark.parametrize("key", [None, "a-wrong-key"])
def test_every_route_needs_a_key(service, routes, ours, key):
    assert len(routes) >= 11
    with service.client(key) as stranger:
        for method, path in routes:
            response = stranger.request(method, path.format(**ours))
            assert "key" in refusal(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"
        assert stranger.get("/healthz").status_code == stranger.get("/readyz").status_code == 200


def test_an_upload_without_a_key_is_refused_before_its_body_is_sent(service):
    with socket.create_connection(("127.0.0.1", urlsplit(service.url).port), timeout=60) as connection:
        connection.sendall(b"POST /v1/assets HTTP/1.1\r\nHost: x\r\nContent-Length: 999999\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_another_workspace_can_see_fetch_and_trace_nothing(service, client, routes, ours):
    leak = client.get(f"/v1/copies/{ours['copy_id']}/file").content
    with service.client(service.new_key("a rival")) as rival:
        for method, path in routes:
            if "{" in path:
                assert refusal(rival.request(method, path.format(**ours), json={"recipients": ["eve"]}), 404)
            elif method == "get":
                assert rival.everything(path) == []
                assert client.everything(path) != []
        assert refusal(rival.upload("/v1/traces", leak, asset_id=ours["asset_id"]), 404)

        theirs = rival.register(code_length=200)
        namesake = rival.issue(theirs, ["ana"])[0]
        assert accused(rival.trace(theirs, leak)) == []
        assert refusal(client.get(namesake["file_url"]), 404)


def test_a_second_key_shares_its_workspace_until_it_is_revoked(service, ours):
    with service.client(service.new_key("default")) as colleague:
        assert colleague.get(f"/v1/assets/{ours['asset_id']}").status_code == 200
        newest = dyetrace("keys", "list", data_dir=service.folder).stdout.splitlines()[-1].split()[0]
        assert dyetrace("keys", "revoke", newest, data_dir=service.folder).returncode == 0
        assert "revoked" in refusal(colleague.get("/v1/assets"), 401)


def test_the_folder_is_private_and_holds_no_key(service, ours):
    files = [file for file in service.folder.rglob("*") if file.is_file()]
    assert not any(file.stat().st_mode & 0o077 for file in files)
    assert not any(ADMIN_KEY.encode() in file.read_bytes() for file in files if "sqlite" in file.name)


def test_the_first_start_makes_a_key_and_a_configured_one_replaces_it(tmp_path, capfd):
    with serving(tmp_path, admin_key=None) as service:
        made = (tmp_path / "admin.key").read_text().strip()
        with service.client(made) as client:
            asset = client.register(code_length=8)
    assert not (tmp_path / "dyetrace.sqlite-wal").exists()
    said = "".join(capfd.readouterr())
    assert (str(tmp_path / "admin.key") in said, made in said) == (True, False)

    with serving(tmp_path) as service, service.client(made) as old, service.client() as new:
        assert refusal(old.get("/v1/assets"), 401)
        assert new.everything("/v1/assets") == [asset]
