"""How long a ledger call takes while many downloads wait, against a service that this starts on loopback.

The service has no worker. So a copy that has its first piece stays unfinished, and another is never begun.
"""

import socket
import statistics
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psutil
import typer

from dyetrace.audio.synthetic import compose
from dyetrace.services.admin import keys
from dyetrace.services.assets import assets
from dyetrace.services.delivery import deliveries
from dyetrace.services.jobs.run import run_job
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from tests.servers import ADMIN_KEY, free_port, serving

CALLS = 100
IDLE_SECONDS = 5
SETTLING_SECONDS = 120  # at most, for the downloads to take what is there


def main(downloads: int = 300) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        nobody_there = f"redis://127.0.0.1:{free_port()}/0"
        service = stack.enter_context(serving(folder / "data", redis_url=nobody_there))
        client, api = stack.enter_context(service.client()), psutil.Process(service.process.pid)
        store = open_store(Settings.model_construct(data_dir=service.folder))
        caller = keys.operator(store)
        compose(folder / "song", seconds=60)
        with (folder / "song").open("rb") as master:
            run_job(store, (asset := assets.submit(store, caller, master)).job_id)
        unfinished, not_begun = client.issue({"id": asset.id}, ["ana", "ben"])
        with suppress(SystemExit):
            run_job(store, deliveries.request(store, caller, unfinished["id"]).job_id, sys.exit)

        def cpu_share(seconds: float) -> float:
            api.cpu_percent()
            time.sleep(seconds)
            return api.cpu_percent() / 100

        def measure(state: str) -> None:
            idle, seconds = cpu_share(IDLE_SECONDS), []
            for number in range(CALLS):
                start = time.perf_counter()
                client.issue({"id": asset.id}, [f"{state} {number}"])
                seconds.append(time.perf_counter() - start)
            median = 1000 * statistics.median(seconds)
            print(f"{state}: a call takes {median:.1f} ms; the API idles at {idle:.1%} of a core", flush=True)

        measure("Alone")
        for state, copy in (("an unfinished copy", unfinished), ("a copy that is not begun", not_begun)):
            request = (
                f"GET {copy['file_url']} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n\r\n"
            )
            with ExitStack() as connections:
                address = ("127.0.0.1", urlsplit(service.url).port)
                waiting = [
                    connections.enter_context(socket.create_connection(address)) for _ in range(downloads)
                ]
                for connection in waiting:
                    connection.sendall(request.encode())
                    connection.setblocking(False)
                deadline = time.monotonic() + SETTLING_SECONDS
                while (cpu_share(2) > 0.1) | any([*map(drain, waiting)]) and time.monotonic() < deadline:
                    pass
                measure(f"{downloads} waiting on {state}")
        measure("Alone again")


def drain(connection: socket.socket) -> int:
    """Read what has arrived, and give the number of bytes."""
    size = 0
    with suppress(BlockingIOError):
        while chunk := connection.recv(2**20):
            size += len(chunk)
    return size


if __name__ == "__main__":
    typer.run(main)
