"""Each feature on one master, in a service of its own."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.service import RECIPIENTS, Resource, Service, started
from benchmarks.speed import inputs, peers
from benchmarks.speed.interfaces import CommandLine, Http, Interface, Library
from benchmarks.speed.meter import Cost
from benchmarks.speed.table import Table
from dyetrace.cli.local_client import LocalClient
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store

LONGEST_SPEED_SEARCH_BYTES = 10**7  # the peer's search of a longer file takes minutes


@contextmanager
def table(size: str, names: Sequence[str]) -> Iterator[tuple[Table, Service]]:
    with started(workers=1) as service:
        store = open_store(Settings(data_dir=service.data))
        with closing(store.database):
            known = Http(service), CommandLine(service.data), Library(LocalClient(store))
            made = Table(size, [interface for interface in known if interface.name in names])
            made.head()
            yield made, service


def of_recording(table: Table, service: Service, master: Path) -> None:
    asset, leak = _leaked(service, master)
    plain = table.row("Copy", peers.audiowmark_add(master), lambda by: by.copy(asset, master, "wav"))
    for format in peers.ENCODERS:
        bare = peers.encoder(master, format)
        allowed = Cost(bare.seconds + next(iter(plain.values())).seconds, bare.megabytes)
        table.row(f"Copy as {format}", allowed, lambda by, format=format: by.copy(asset, master, format))
    table.row("Mark", peers.audiowmark_add(master), lambda by: by.mark(master, _marked(master, by)))
    reading = peers.audiowmark_get(theirs := peers.marked_by_peer(master))
    table.row("Detect", reading, lambda by: by.detect(_marked(master, by), 1))
    is_searched = reading and master.stat().st_size < LONGEST_SPEED_SEARCH_BYTES
    searching = peers.audiowmark_get(inputs.sped_up(theirs), "--detect-speed") if is_searched else None
    faster = {by.name: inputs.sped_up(_marked(master, by)) for by in table.interfaces}
    table.row("Detect, sped up", searching, lambda by: by.detect(faster[by.name], 1))
    searching = peers.audiowmark_get(master, "--detect-speed") if is_searched else None
    table.row("Detect, unmarked", searching, lambda by: by.detect(master, 0))
    table.row("Trace", reading, lambda by: by.trace(leak))
    table.row("Register", None, lambda by: by.register(_twin(master)))


def of_picture(table: Table, service: Service, master: Path, dwtdct: Path | None) -> None:
    asset, leak = _leaked(service, master)
    embedding = peers.dwtdct(dwtdct, master, theirs := peers.marked_by_peer(master))
    table.row("Copy", embedding, lambda by: by.copy(asset, master, "jpeg"))
    table.row("Mark", embedding, lambda by: by.mark(master, _marked(master, by)))
    reading = peers.dwtdct(dwtdct, theirs)
    table.row("Detect", reading, lambda by: by.detect(_marked(master, by), 1))
    table.row("Detect, unmarked", reading, lambda by: by.detect(master, 0))
    table.row("Trace", reading, lambda by: by.trace(leak))
    table.row("Register", None, lambda by: by.register(_twin(master)))


def of_long_recording(table: Table, service: Service, master: Path) -> None:
    asset = service.submit("/v1/assets", master, assembled="true")
    table.row("Assembled copy", peers.audiowmark_to_mp3(master), lambda by: by.copy(asset, master, "mp3"))


def _leaked(service: Service, master: Path) -> tuple[Resource, Path]:
    asset = service.submit("/v1/assets", master)
    return asset, service.download(service.issue(asset, RECIPIENTS)[-1], master.with_stem("leak"))


def _marked(master: Path, by: Interface) -> Path:
    return master.with_stem(f"marked-{by.name}")


def _twin(master: Path) -> Path:
    """The same media in a file that is not registered yet."""
    (twin := master.with_stem("twin")).write_bytes(master.read_bytes() + os.urandom(4))
    return twin
