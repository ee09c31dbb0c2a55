"""Many clients at once, for a few minutes, against a service that this starts on loopback."""

import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil
import typer

from dyetrace.audio.synthetic import compose
from dyetrace.image.synthetic import paint
from tests.production.backends import postgres_server, s3_server
from tests.production.conftest import Cluster
from tests.servers import Client, eventually

LEDGER_SHARE = 0.8  # of the calls; the others make work for a worker
PAUSE_SECONDS = 1.0  # between one client's calls, on average
SAMPLES = 6


def main(clients: int = 50, seconds: float = 180, workers: int = 2) -> None:
    """The compose file's services as local processes, on PostgreSQL, Redis and S3."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        (folder / "s3").mkdir()
        database, bucket = (
            stack.enter_context(postgres_server())("load"),
            stack.enter_context(s3_server(folder / "s3")),
        )
        cluster = Cluster(stack, folder, database, bucket)
        cluster.settings |= {"workers": workers, "lease_seconds": 30}
        for name in ("redis", "api", "worker"):
            cluster.start(name)
        compose(folder / "audio", seconds=10)
        paint(folder / "image", size=(512, 384))
        crowd = Crowd(
            stack.enter_context(cluster.client()),
            [(folder / name).read_bytes() for name in ("audio", "image")],
        )

        with ThreadPoolExecutor(clients) as pool:
            running = [pool.submit(crowd.behave, cluster.client(), number) for number in range(clients)]
            for sample in range(1, SAMPLES + 1):
                time.sleep(seconds / SAMPLES)
                sizes = (
                    f"{name} {megabytes(cluster.processes[name].pid):.0f} MB" for name in ("api", "worker")
                )
                print(f"After {sample * seconds / SAMPLES:.0f} s:", ", ".join(sizes), flush=True)
            crowd.is_over.set()
            for each in running:
                each.result()
        crowd.report()
        admin = stack.enter_context(cluster.client())
        eventually(lambda: 'status="queued"' not in admin.get("/metrics").text)
        print(
            *(line for line in admin.get("/metrics").text.splitlines() if line.startswith("dyetrace_jobs")),
            sep="\n",
        )


class Crowd:
    def __init__(self, client: Client, masters: list[bytes]) -> None:
        self.masters, self.assets = masters, [client.register(master) for master in masters]
        self.leaks = [client.fetch(client.issue(asset, ["ana"])[0]) for asset in self.assets]
        self.marked = [client.fetch(client.mark(master)) for master in masters]
        self.is_over, self.statuses, self.seconds = threading.Event(), Counter(), defaultdict(list)

    def behave(self, client: Client, number: int) -> None:
        rng = random.Random(number)
        with client:
            while not self.is_over.wait(rng.expovariate(1 / PAUSE_SECONDS)):
                self.call(client, rng, rng.randrange(len(self.assets)))

    def call(self, client: Client, rng: random.Random, which: int) -> None:
        copies, order = (
            f"/v1/assets/{self.assets[which]['id']}/copies",
            {"recipients": [f"buyer-{rng.random()}"]},
        )
        ledger = {
            "issue": lambda: client.post(copies, json=order),
            "list": lambda: client.get(copies, params={"order": "newest"}),
        }
        work = {
            "download": lambda: client.get(client.post(copies, json=order).json()["items"][0]["file_url"]),
            "register": lambda: client.upload("/v1/assets", code_length=1000),
            "trace": lambda: client.upload("/v1/traces", self.leaks[which]),
            "mark": lambda: client.upload("/v1/marks", self.masters[which]),
            "detect": lambda: client.upload("/v1/detections", self.marked[which]),
        }
        name, send = rng.choice(list((ledger if rng.random() < LEDGER_SHARE else work).items()))
        started = time.monotonic()
        try:
            self.statuses[send().status_code] += 1
        except httpx.TransportError as error:
            self.statuses[type(error).__name__] += 1
        self.seconds[name].append(time.monotonic() - started)

    def report(self) -> None:
        print("Statuses:", dict(self.statuses))
        for name, seconds in sorted(self.seconds.items()):
            median, slow = np.quantile(seconds, (0.5, 0.99))
            print(f"{name}: {len(seconds):,} calls, median {median:.3f} s, 99% within {slow:.3f} s")


def megabytes(pid: int) -> float:
    process = psutil.Process(pid)
    return sum(each.memory_info().rss for each in (process, *process.children(recursive=True))) / 1e6


if __name__ == "__main__":
    typer.run(main)
