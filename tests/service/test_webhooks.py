"""Webhooks, and their guard. Nothing here opens a connection to anything but its own receivers."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address, ip_network

import pytest
import standardwebhooks

from dyetrace.errors import UnavailableError, UnusableInputError
from dyetrace.services.jobs import outbound
from tests.servers import created, eventually, refusal

FIRST_ONLY = [ip_network("127.0.0.1/32")]


@contextmanager
def receiver(*statuses, host="127.0.0.1", port=0, location=""):
    """Answers with these statuses, and from then on with 204. Gives its port and what it has heard."""
    heard, left = [], list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append((dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(left.pop(0) if left else 204)
            self.send_header("Location", location)
            self.end_headers()

    with HTTPServer((host, port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_port, heard
        server.shutdown()


def test_a_finished_job_is_announced_and_signed_until_the_notice_is_taken(service):
    with receiver(500) as (port, heard), service.client(service.new_key("a listener")) as client:
        webhook = created(client.post("/v1/webhooks", json={"url": f"http://127.0.0.1:{port}/hook"}))
        asset = client.register(code_length=8)
        eventually(lambda: len(heard) == 2 and not client.everything("/v1/webhooks")[0]["last_error"])
        first, again = (
            standardwebhooks.Webhook(webhook["secret"]).verify(body, headers) for headers, body in heard
        )
        assert (first, heard[0][0]["webhook-id"]) == (again, heard[1][0]["webhook-id"])
        assert (first["type"], client.get(first["data"]["location"]).json()) == ("asset.done", asset)

        client.upload("/v1/assets", b"No alternatives here.", prefer="respond-async")
        assert b'"asset.failed"' in eventually(lambda: heard[2:])[0][1]
        assert "secret" not in client.everything("/v1/webhooks")[0]
        assert client.delete(f"/v1/webhooks/{webhook['id']}").status_code == 204


def test_a_loopback_target_is_refused_unless_its_network_is_allowed(client):
    with receiver(host="127.0.0.2") as (port, heard):
        for host in ("127.0.0.2", "2130706434", "[::ffff:127.0.0.2]"):
            assert "DYETRACE_WEBHOOK_NETWORKS" in refusal(
                client.post("/v1/webhooks", json={"url": f"http://{host}:{port}/"}), 422
            )
    with receiver() as (port, heard), pytest.raises(UnusableInputError, match="loopback"):
        outbound.post(f"http://127.0.0.1:{port}/", "{}", {}, allowed=[])
    assert heard == []
    assert "https://" in refusal(client.post("/v1/webhooks", json={"url": "a.hook"}), 422)


def test_a_redirect_is_not_followed():
    with (
        receiver(host="127.0.0.2") as (inner, heard),
        receiver(307, location=f"http://127.0.0.2:{inner}/") as (port, _),
    ):
        with pytest.raises(UnavailableError, match="307"):
            outbound.post(f"http://127.0.0.1:{port}/", "{}", {}, FIRST_ONLY)
        assert heard == []


def test_a_name_is_looked_up_once_for_each_attempt_and_its_answer_is_checked(monkeypatch):
    answers, really = ["127.0.0.1", "127.0.0.2"], socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *rest, **more: really(host if host == "127.0.0.1" else answers.pop(0), *rest, **more),
    )
    with receiver() as (port, allowed), receiver(host="127.0.0.2", port=port) as (_, private):
        outbound.post(f"http://hooks.test:{port}/", "{}", {}, FIRST_ONLY)
        with pytest.raises(UnusableInputError, match="loopback"):
            outbound.post(f"http://hooks.test:{port}/", "{}", {}, FIRST_ONLY)
    assert ([headers["host"] for headers, _ in allowed], private) == ([f"hooks.test:{port}"], [])


@pytest.mark.parametrize(
    "network",
    [
        "0.0.0.0/8",
        "10.0.0.0/8",
        "100.64.0.0/10",
        "169.254.0.0/16",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "224.0.0.0/4",
        "::/127",
        "fc00::/7",
        "fe80::/10",
        "fec0::/10",
        "::ffff:10.0.0.0/104",
        "64:ff9b::10.0.0.0/104",
        "2002:a00::/24",
    ],
)
def test_no_private_network_counts_as_public(network):
    assert not any(outbound.is_public(ip_network(network)[end]) for end in (0, -1))
    assert outbound.is_public(ip_address("11.0.0.0"))
