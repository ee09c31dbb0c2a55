"""The service as a whole: issuing in bulk, the wait for a download, the encoder, a second worker."""

import os
import secrets
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.service import DYETRACE, Resource, Service, started
from benchmarks.speed import meter, peers
from benchmarks.speed.interfaces import Http
from dyetrace.formats.audio import decode, encode

BULK = 10_000
BULK_TABLES = ("recipients", "copies", "log")
CLIENTS = 4
JOBS = 60


def report(song: Path, clip: Path) -> None:
    print(f"\n`dyetrace --help`: {meter.usual(lambda: meter.of_command(DYETRACE, '--help')).seconds:.2f} s")
    with started(workers=1) as service:
        asset = service.submit("/v1/assets", song)
        _issuing(service, asset)
        for _ in range(2):
            first, last = _waits(service, asset)
        print(
            f"A new copy's first byte comes after {first:.2f} s by the clock, and its last after {last:.2f} s"
        )
    _encoding(song)
    one, two = (_traces_a_second(clip, workers) for workers in (1, 2))
    print(f"Traces a second: {one:.1f} with one worker, {two:.1f} with two ({two / one:.2f} times)")


def _issuing(service: Service, asset: Resource) -> None:
    service.issue(asset, ["ana"])
    names = [f"{secrets.token_hex(6)}@example.com" for _ in range(BULK)]
    cost = Http(service).cost(lambda: service.issue(asset, names))
    print(f"Issuing {BULK:,} copies: {cost.seconds:.2f} s; inserting their rows: {_inserting(service):.2f} s")


def _encoding(song: Path) -> None:
    """The two have builds of LAME of their own."""
    recording, target = decode.probe(song), song.with_suffix(".mp3")
    own = meter.usual(
        lambda: meter.of_processes(
            [os.getpid()], lambda: encode.write(decode.blocks(recording), recording, target, "mp3")
        )
    )
    print(
        f"MP3 with no mark: {own.seconds:.2f} s by PyAV, {peers.encoder(song, 'mp3').seconds:.2f} s by ffmpeg"
    )


def _inserting(service: Service) -> float:
    """The same rows into the same schema, with the bare driver."""
    with (
        closing(sqlite3.connect(service.data / "dyetrace.sqlite")) as own,
        closing(sqlite3.connect(service.data / "bare.sqlite")) as bare,
    ):
        schema = own.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
        bare.executescript("PRAGMA journal_mode=WAL;" + ";".join(statement for (statement,) in schema))
        tables = {name: own.execute(f"SELECT * FROM {name}").fetchall() for name in BULK_TABLES}
        started = time.process_time()
        with bare:
            for name, rows in tables.items():
                bare.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(rows[0]))})", rows)
        return time.process_time() - started


def _waits(service: Service, asset: Resource) -> tuple[float, float]:
    (copy,), asked = service.issue(asset, [secrets.token_hex()]), time.monotonic()
    with service.http.stream("GET", copy["file_url"]) as response:
        times = [time.monotonic() - asked for _ in response.iter_raw()]
    return times[0], times[-1]


def _traces_a_second(master: Path, workers: int) -> float:
    with started(workers) as service, ThreadPoolExecutor(CLIENTS) as clients:
        (copy,) = service.issue(service.submit("/v1/assets", master), ["ana"])
        leak = service.download(copy, master.with_stem("leak"))
        for jobs in (3 * CLIENTS, JOBS):  # the first few warm the workers
            asked = time.monotonic()
            list(clients.map(lambda _: service.submit("/v1/traces", leak), range(jobs)))
        return JOBS / (time.monotonic() - asked)
