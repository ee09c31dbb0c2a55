"""A disk that fills up, as a small file system that only the service's own mount namespace has."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.servers import accused, children_at_work, eventually, program, refusal, serving

MOUNTING = 'mount -t tmpfs -o size=64m tmpfs "$0" && exec "$@"'


def fill(file):
    with file.open("ab", buffering=0) as ballast, suppress(OSError):
        while ballast.write(bytes(2**16)):
            pass


def test_no_accepted_job_is_lost_and_new_ones_are_told_to_come_back(tmp_path, masters):
    prefix = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", MOUNTING, tmp_path]
    if subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("mount namespaces are not allowed here")
    with serving(tmp_path / "data", prefix=prefix, lease_seconds=2) as service, service.client() as client:
        ballast = Path(f"/proc/{service.process.pid}/root{tmp_path}/ballast")
        running, queued = (
            client.upload("/v1/assets", masters["audio"], prefer="respond-async").headers["location"]
            for _ in range(2)
        )
        eventually(lambda: client.get(running).json()["status"] == "running")
        [worker] = children_at_work(service.process)
        worker.suspend()
        fill(ballast)
        worker.resume()

        assert "disk is full" in refusal(client.get("/readyz"), 503)
        refused = client.upload("/v1/assets", masters["image"])
        assert ("full" in refusal(refused, 503), refused.headers["retry-after"]) == (True, "5")
        os.truncate(
            ballast, ballast.stat().st_size - 2**18
        )  # room for the database, and none for a trial copy
        eventually(lambda: client.get(running).json()["status"] == "queued")

        ballast.unlink()
        assets = [client.finished(location) for location in (running, queued)]
        assert ([asset["status"] for asset in assets], len(client.everything("/v1/log"))) == (
            ["done", "done"],
            2,
        )
        assert client.everything("/v1/assets") == assets
        assert accused(client.trace(assets[0], client.fetch(client.issue(assets[0], ["ana"])[0]))) == ["ana"]
