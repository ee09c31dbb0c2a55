"""The same features through HTTP, the command line and Python, all on one data folder.

Each method does its work once, checks that it came out right, and gives its cost.
"""

import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.service import DYETRACE, Resource, Service
from benchmarks.speed import meter
from benchmarks.speed.meter import Cost
from dyetrace import library
from dyetrace.cli.local_client import LocalClient
from dyetrace.services.delivery import copies
from dyetrace.services.traces import traces


@dataclass(frozen=True)
class Http:
    """The API's process and the workers, warm. The client is not counted."""

    service: Service
    name = "HTTP"

    def register(self, master: Path) -> Cost:
        return self.cost(lambda: self.service.submit("/v1/assets", master))

    def copy(self, asset: Resource, master: Path, format: str) -> Cost:
        (copy,) = self.service.issue(asset, [secrets.token_hex()])
        return self.cost(lambda: self.service.download(copy, master.with_stem("copy"), format=format))

    def mark(self, master: Path, marked: Path) -> Cost:
        return self.cost(lambda: self.service.download(self.service.submit("/v1/marks", master), marked))

    def detect(self, file: Path, marks: int) -> Cost:
        return self.cost(lambda: _require(self.service.submit("/v1/detections", file)["marks"], marks))

    def trace(self, leak: Path) -> Cost:
        return self.cost(lambda: _require(self.service.submit("/v1/traces", leak)["accused"], 1))

    def cost(self, work: Callable[[], object]) -> Cost:
        return meter.of_processes(self.service.pids(), work)


@dataclass(frozen=True)
class CommandLine:
    """One process for one file, with its start."""

    data: Path
    name = "Command line"

    def register(self, master: Path) -> Cost:
        """No command only registers, so this writes a copy too."""
        return self._cost("issue", master, "--to", "ana", "--out", master.with_name(secrets.token_hex()))

    def copy(self, asset: Resource, master: Path, format: str) -> Cost:
        out = master.with_name("copies")
        return self._cost("issue", master, "--to", secrets.token_hex(), "--format", format, "--out", out)

    def mark(self, master: Path, marked: Path) -> Cost:
        cost = self._cost("mark", master, "--out", out := master.with_name(secrets.token_hex()))
        next(out.iterdir()).replace(marked)
        return cost

    def detect(self, file: Path, marks: int) -> Cost:
        return self._cost("detect", file, status=0 if marks else 3)

    def trace(self, leak: Path) -> Cost:
        return self._cost("trace", leak)

    def _cost(self, *words: object, status: int = 0) -> Cost:
        return meter.of_command(DYETRACE, *words, "--data-dir", self.data, statuses=[status])


@dataclass(frozen=True)
class Library:
    """This process, warm. Marks go through `dyetrace.library`, and the rest through the services."""

    client: LocalClient
    key = os.urandom(32)
    name = "Library"

    def register(self, master: Path) -> Cost:
        return self._cost(lambda: self.client.asset(master))

    def copy(self, asset: Resource, master: Path, format: str) -> Cost:
        (copy,) = copies.issue(self.client.store, self.client.caller, asset["id"], [secrets.token_hex()])
        return self._cost(lambda: sum(map(len, self.client.copy(copy.id, format).whole())))

    def mark(self, master: Path, marked: Path) -> Cost:
        return self._cost(lambda: library.mark_file(master, marked, key=self.key))

    def detect(self, file: Path, marks: int) -> Cost:
        return self._cost(lambda: _require(library.detect_file(file, key=self.key), marks))

    def trace(self, leak: Path) -> Cost:
        def work() -> None:
            with leak.open("rb") as content:
                trace = self.client.done(
                    traces.submit(self.client.store, self.client.caller, [content], None)
                )
            _require(trace.accusations, 1)

        return self._cost(work)

    def _cost(self, work: Callable[[], object]) -> Cost:
        return meter.of_processes([os.getpid()], work)


Interface = Http | CommandLine | Library


def _require(found: list[object], count: int) -> None:
    if len(found) != count:
        raise SystemExit(f"Expected {count}, and found {found}")
