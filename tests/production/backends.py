"""PostgreSQL and an S3 server of the tests' own, on free loopback ports."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psycopg

from tests.servers import eventually, free_port, program, running

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
ACCESS_KEY, SECRET_KEY, BUCKET = "the-tests", "the-secret-key-of-the-tests", "dyetrace"
READ_ONLY_KEY = "a-reader"


@contextmanager
def postgres_server():
    """Gives a function that makes a database and returns its URL."""
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = (debians[-1] if debians else Path(program("initdb"))).parent
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()  # it refuses to run as root
    url = f"postgresql://dyetrace@127.0.0.1:{port}"

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(f"{url}/postgres"):
            return True

    def create(name):
        with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{url}/{name}"

    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        as_owner = {"user": user, "cwd": folder, **QUIET}
        setup = ["-D", folder, "-U", "dyetrace", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([programs / "initdb", *setup], check=True, **as_owner)
        with running(
            programs / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", "", "-F", **as_owner
        ) as server:
            eventually(answers)
            yield create
            server.send_signal(signal.SIGINT)  # which does not wait for its clients


@contextmanager
def s3_server(folder):
    """SeaweedFS with one bucket. Gives dyetrace's settings for it."""
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET_KEY}], "actions": actions}
        for key, actions in {ACCESS_KEY: ["Admin"], READ_ONLY_KEY: ["Read", "List"]}.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "dir": folder, **ports}
    options |= {
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
        "master.raftHashicorp": "true",
    }
    options |= {"master.volumeSizeLimitMB": 64, "volume.max": 32, "master.electionTimeout": "1s"}

    def takes_a_file():
        with suppress(httpx.TransportError):
            filer = f"http://127.0.0.1:{ports['filer.port']}/buckets/{BUCKET}/ready"
            httpx.get(f"http://127.0.0.1:{ports['s3.port']}/status", trust_env=False)
            return httpx.post(filer, files={"file": bytes(9999)}, trust_env=False).is_success

    words = (f"-{name}={value}" for name, value in options.items())
    with running(program("weed"), "server", *words, cwd=folder, **QUIET) as server:
        eventually(takes_a_file)
        yield {
            "s3_url": f"s3://{BUCKET}/blobs",
            "s3_endpoint": f"http://127.0.0.1:{ports['s3.port']}",
            "s3_access_key_id": ACCESS_KEY,
            "s3_secret_access_key": SECRET_KEY,
        }
        server.kill()
