"""The compose file's services as local processes, which share only PostgreSQL, Redis and a bucket."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest
from psycopg.errors import LockNotAvailable

from dyetrace.store.database import WRITE_LOCK
from tests.forking import forked
from tests.production.backends import postgres_server, s3_server
from tests.production.certificates import issue
from tests.servers import (
    ADMIN_KEY,
    Client,
    children_at_work,
    environment,
    eventually,
    free_port,
    program,
    running,
    wait_until_listening,
)

ROOT = Path(__file__).parents[2]
SECRETS = {
    "POSTGRES_PASSWORD": "not-checked-here",
    "DYETRACE_SECRET": "the secret of the tests",
    "DYETRACE_ADMIN_KEY": ADMIN_KEY,
}


def compose(*arguments, **variables):
    command = [program("docker-compose"), "--env-file", os.devnull, *arguments]
    return subprocess.run(command, cwd=ROOT, env=environment() | variables, capture_output=True, text=True)


class Cluster:
    """Only addresses and folders differ from what the compose file says."""

    def __init__(self, stack, folder, database_url, bucket):
        self._stack, self._folder, self.processes = stack, folder, {}
        self.services = json.loads(compose("config", "--format", "json", **SECRETS).stdout)["services"]
        self.ports = {name: free_port() for name in ("redis", "api", "api-2", "api-extra")}
        redis_url = self.services["api"]["environment"]["DYETRACE_REDIS_URL"].replace(
            "redis:6379", f"127.0.0.1:{self.ports['redis']}"
        )
        self.settings = {"database_url": database_url, "redis_url": redis_url, **bucket}
        self.settings |= {"secret": SECRETS["DYETRACE_SECRET"], "workers": 1, "lease_seconds": 3}

    def start(self, name, **settings):
        service, port = self.services[name.partition("-")[0]], self.ports.get(name)
        program, *words = service["command"]
        if port:
            words += ["--bind" if name == "redis" else "--host", "127.0.0.1", "--port", port]
        given = {variable: value for variable, value in service.get("environment", {}).items() if value}
        variables = given | environment(**self.settings | settings, data_dir=self._folder / name)
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
        log = self._stack.enter_context((self._folder / f"{name}.log").open("a"))
        if name.startswith("api-"):  # the first has shown that it starts
            process = forked(*words, env=variables, stdout=log.name, stderr=log.name)
        else:
            process = running(program, *words, env=variables, cwd=self._folder, stdout=log, stderr=log)
        self.processes[name] = self._stack.enter_context(process)
        if port:
            wait_until_listening(self.processes[name], port)
        return self.processes[name]

    def kill(self, name):
        process = psutil.Process(self.processes[name].pid)
        for each in (*process.children(recursive=True), process):
            each.kill()
        self.processes[name].wait()

    @contextmanager
    def without(self, name):
        self.kill(name)
        try:
            yield
        finally:
            self.start(name)

    def freeze_worker(self):
        """Gives the worker's child, frozen without the write lock, which would stop everyone for a minute."""
        [child] = children_at_work(self.processes["worker"])
        while True:
            child.suspend()
            eventually(lambda: child.status() == psutil.STATUS_STOPPED)
            with suppress(LockNotAvailable), psycopg.connect(self.settings["database_url"]) as database:
                database.execute(f"SET lock_timeout = '500ms'; SELECT pg_advisory_xact_lock({WRITE_LOCK})")
                return child
            child.resume()
            time.sleep(0.01)

    @contextmanager
    def worker_paused(self):
        child = self.freeze_worker()
        try:
            yield
        finally:
            child.resume()

    @contextmanager
    def extra_api(self, **settings):
        """One more API process, with some settings changed. Gives a client of it."""
        self.start("api-extra", **settings)
        try:
            with self.client("api-extra") as client:
                yield client
        finally:
            self.kill("api-extra")

    def client(self, name="api", key=ADMIN_KEY):
        return Client(f"http://127.0.0.1:{self.ports[name]}", key)

    def log(self, name):
        return (self._folder / f"{name}.log").read_text()


@pytest.fixture(scope="package")
def new_database():
    with postgres_server() as create:
        yield create


@pytest.fixture(scope="package")
def bucket(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as settings:
        yield settings


@pytest.fixture(scope="package")
def certificates(tmp_path_factory):
    return issue(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="package")
def cluster(tmp_path_factory, new_database, bucket):
    program("redis-server")
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path_factory.mktemp("cluster"), new_database("dyetrace"), bucket)
        assert cluster.start("migrate").wait() == 0, cluster.log("migrate")
        for name in ("redis", "worker", "api", "api-2"):
            cluster.start(name)
        yield cluster


@pytest.fixture(scope="module")
def client(cluster):
    with cluster.client() as admin:
        yield admin
        admin.delete_media()
