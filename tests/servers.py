"""Real servers on free loopback ports, and a client for the service."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from unittest.mock import patch

import httpx
import psutil
import pytest
from typer.testing import CliRunner

from dyetrace.cli import app
from dyetrace.services.admin import keys
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import Scope
from tests.forking import Command, forked

DYETRACE = str(Path(sys.executable).with_name("dyetrace"))
ADMIN_KEY = "the-admin-key-of-the-tests"
PATIENCE_SECONDS = 120
TRUSTING_NOBODY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the default authorities are slow to load


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition):
    started = time.monotonic()
    while not (outcome := condition()):
        waited = time.monotonic() - started
        assert waited < PATIENCE_SECONDS, "it never happened"
        time.sleep(min(0.02 + waited / 20, 0.25))
    return outcome


def program(name):
    return (
        shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")
    )


def environment(**settings):
    """This process's environment, with no settings for dyetrace but the given ones."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DYETRACE_")}
    return inherited | {f"DYETRACE_{name.upper()}": str(value) for name, value in settings.items() if value}


def dyetrace(*arguments, **settings):
    """Run the command line in a process of its own."""
    with NamedTemporaryFile("r") as stdout, NamedTemporaryFile("r") as stderr:
        with forked(
            *arguments, env=environment(**settings), stdout=stdout.name, stderr=stderr.name
        ) as command:
            assert command.wait(PATIENCE_SECONDS) is not None, "it did not end"
        return subprocess.CompletedProcess(arguments, command.exitcode, stdout.read(), stderr.read())


@contextmanager
def running(*command, **options):
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def children_at_work(process):
    """The workers that a service or a Celery worker has started."""
    assert not isinstance(process, Command), "this needs serving(..., spawned=True)"
    alive = [
        child for child in psutil.Process(process.pid).children() if child.status() != psutil.STATUS_ZOMBIE
    ]
    return [child for child in alive if re.search("spawn_main|PoolWorker", " ".join(child.cmdline()))]


def wait_until_listening(process, port):
    def listens():
        assert process.poll() is None, "the server ended"
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    eventually(listens)


@contextmanager
def redis_server(port, folder, *more):
    options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder, *more]
    with running(program("redis-server"), *options, stdout=subprocess.DEVNULL) as process:
        wait_until_listening(process, port)
        yield process


class Client(httpx.Client):
    def __init__(self, url, key, verify=TRUSTING_NOBODY, **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(
            base_url=url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False, verify=verify, **options
        )

    def post(self, url, *, headers=None, **options):
        """Wait for the work beyond the service's usual 30 s, which a busy machine may exceed."""
        return super().post(url, headers={"Prefer": f"wait={PATIENCE_SECONDS}", **(headers or {})}, **options)

    def upload(self, route, content=None, *, prefer=f"wait={PATIENCE_SECONDS}", **fields):
        parts = {name: (None, str(value)) for name, value in fields.items()}
        if content is not None:
            parts["file"] = ("upload", content)
        return self.post(route, files=parts, headers={"Prefer": prefer})

    def register(self, content=None, **fields):
        return created(self.upload("/v1/assets", content, **fields))

    def issue(self, asset, names):
        return created(self.post(f"/v1/assets/{asset['id']}/copies", json={"recipients": names}))["items"]

    def fetch(self, copy, **parameters):
        response = self.get(copy["file_url"], params=parameters)
        assert response.status_code == 200, response.text
        return response.content

    def trace(self, asset, content, **fields):
        return created(self.upload("/v1/traces", content, asset_id=asset["id"], **fields))

    def search(self, *contents):
        """Trace files without naming an asset."""
        files = [("file", ("upload", content)) for content in contents]
        return created(self.post("/v1/traces", files=files))

    def link(self, copy, **terms):
        return created(self.post(f"/v1/copies/{copy['id']}/links", json=terms))

    def campaign(self, assets, **plan):
        plan = {"title": "Night Drive", "asset_ids": [asset["id"] for asset in assets], **plan}
        return created(self.post("/v1/campaigns", json=plan))

    def mark(self, content, **fields):
        return created(self.upload("/v1/marks", content, **fields))

    def detect(self, content, **fields):
        return created(self.upload("/v1/detections", content, **fields))["marks"]

    def finished(self, location):
        eventually(lambda: self.get(location).json()["status"] in ("done", "failed"))
        return self.get(location).json()

    def everything(self, route, **filters):
        """The items of every page of a list."""
        items, cursor = [], {}
        while True:
            page = self.get(route, params={"limit": 700, **filters, **cursor}).json()
            items += page["items"]
            if not page["next"]:
                return items
            cursor = {"after": page["next"]}

    def delete_media(self):
        """Each registration reads every like master that is left, and many tests register the same one."""
        for asset in self.everything("/v1/assets"):
            if asset["medium"] in ("audio", "image"):
                self.delete(f"/v1/assets/{asset['id']}", params={"confirm": asset["id"]})


def created(response):
    assert response.status_code == 201, response.text
    return response.json()


def refusal(response, status):
    """The detail of a problem, after checking its form."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def on_the_spot(*arguments, **settings):
    """Run the command line in this process, which spares starting one."""
    with patch.dict(os.environ, environment(**settings), clear=True):
        return CliRunner().invoke(app, list(map(str, arguments)))


def accused(trace):
    return [entry["recipient"] for entry in trace["accused"]]


def names(count):
    return [f"recipient-{number}@example.com" for number in range(count)]


@dataclass
class Service:
    url: str
    folder: Path
    process: subprocess.Popen | Command

    def client(self, key=ADMIN_KEY):
        return Client(self.url, key)

    def new_key(self, workspace, scopes=tuple(Scope)):
        store = open_store(Settings.model_construct(data_dir=self.folder))
        with closing(store.database):
            return keys.create(store, workspace, "a test", scopes)

    def files(self):
        """What the blob store holds, once the last job has cleared its scratch folder."""
        eventually(lambda: not any(self.folder.glob("scratch/*")))
        return {file for file in (self.folder / "blobs").rglob("*") if file.is_file()}


@contextmanager
def serving(folder, admin_key=ADMIN_KEY, workers=1, prefix=(), port=None, spawned=False, **settings):
    """The service is forked, unless it has a prefix or is ``spawned``, as `children_at_work` needs."""
    port = port or free_port()
    settings = environment(admin_key=admin_key, workers=workers, **settings)
    start = partial(running, *prefix, DYETRACE) if prefix or spawned else forked
    with start("serve", "--port", port, "--data-dir", folder, env=settings) as process:
        wait_until_listening(process, port)
        yield Service(f"http://127.0.0.1:{port}", folder, process)
