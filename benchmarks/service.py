"""The service as an outside client sees it: the documented HTTP calls and nothing else."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import psutil

DYETRACE = Path(sys.executable).with_name("dyetrace")
RECIPIENTS = [f"recipient-{number:04}@example.com" for number in range(1000)]
START_SECONDS = 60
JOB_SECONDS = 600

Resource = dict[str, Any]


class RefusedError(Exception):
    """The service answered with an error, or the job failed. ``is_fault`` unless it blamed the input."""

    def __init__(self, message: str, *, is_fault: bool) -> None:
        super().__init__(message)
        self.is_fault = is_fault


class Service:
    def __init__(self, url: str, key: str, data: Path, pid: int) -> None:
        self.data, self._process = data, psutil.Process(pid)
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=JOB_SECONDS, trust_env=False
        )

    def pids(self) -> list[int]:
        return [process.pid for process in (self._process, *self._process.children(recursive=True))]

    def submit(self, route: str, *files: Path | None, **fields: str) -> Resource:
        """Upload files, under names that say nothing, and wait for the finished resource."""
        parts: list[Any] = [(name, (None, value)) for name, value in fields.items()]
        parts += [("file", (f"upload{file.suffix}", file.read_bytes())) for file in files if file]
        return self.finished(route, checked(self.http.post(route, files=parts)).json())

    def finished(self, route: str, resource: Resource) -> Resource:
        deadline = time.monotonic() + JOB_SECONDS
        while resource["status"] in ("queued", "running") and time.monotonic() < deadline:
            time.sleep(0.2)
            resource = checked(self.http.get(f"{route}/{resource['id']}")).json()
        if resource["status"] != "done":
            raise RefusedError(f"{route}: {resource['status']}: {resource.get('error')}", is_fault=True)
        return resource

    def issue(self, asset: Resource, recipients: list[str]) -> list[Resource]:
        response = self.http.post(f"/v1/assets/{asset['id']}/copies", json={"recipients": recipients})
        return checked(response).json()["items"]

    def download(self, resource: Resource, target: Path, **options: str) -> Path:
        target.write_bytes(checked(self.http.get(resource["file_url"], params=options)).content)
        return target


def checked(response: httpx.Response) -> httpx.Response:
    if response.is_error:
        message = f"{response.request.url.path}: {response.status_code} {response.text[:300]}"
        raise RefusedError(message, is_fault=response.is_server_error)
    return response


@contextmanager
def started(workers: int) -> Iterator[Service]:
    """Run the service on a free loopback port, with an empty data folder."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    key = secrets.token_urlsafe(32)
    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryFile("w+") as log:
        arguments = [DYETRACE, "serve", "--port", str(port), "--data-dir", data]
        environment = os.environ | {"DYETRACE_ADMIN_KEY": key, "DYETRACE_WORKERS": str(workers)}
        with subprocess.Popen(arguments, env=environment, stdout=log, stderr=log) as server:
            try:
                service = Service(f"http://127.0.0.1:{port}", key, Path(data), server.pid)
                if not becomes_ready(service, server):
                    log.seek(0)
                    raise SystemExit(f"{log.read()[-2000:]}\nthe service did not start")
                yield service
            finally:
                server.terminate()


def becomes_ready(service: Service, server: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if service.http.get("/readyz").is_success:
                return True
        except httpx.TransportError:
            pass
        time.sleep(0.2)
    return False
