"""Tracing among a million stored codewords, against reading them from the database once."""

import resource
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from dyetrace.services import access
from dyetrace.services.admin import keys
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies
from dyetrace.services.jobs.run import run_job
from dyetrace.services.traces import traces
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import Trace

PER_CALL = 10_000
REPEATS = 3


def main(recipients: int = 10**6, length: int = 8192) -> None:
    with TemporaryDirectory() as folder:
        store = open_store(Settings.model_construct(data_dir=Path(folder)))
        caller = keys.operator(store)
        asset = assets.submit_bare_code(store, caller, length)
        run_job(store, asset.job_id)
        start, held = time.process_time(), []
        for first in range(0, recipients, PER_CALL):
            names = [f"recipient-{number}" for number in range(first, min(first + PER_CALL, recipients))]
            held.append(copies.issue(store, caller, asset.id, names)[-1])
        print(f"Issuing {recipients:,}: {time.process_time() - start:.1f} s")

        def read() -> None:
            with closing(sqlite3.connect(store.settings.sqlite_file)) as database:
                for _ in database.execute(
                    "SELECT codeword FROM copies WHERE asset_id = ? ORDER BY number", [asset.id]
                ):
                    pass

        def trace(coalition: list[copies.IssuedCopy]) -> str:
            words = np.array([np.frombuffer(str(copy.codeword).encode(), np.uint8) for copy in coalition])
            word = words[np.random.default_rng(0).integers(len(words), size=length), np.arange(length)]
            asked = traces.submit(store, caller, [BytesIO(word.tobytes())], asset.id)
            run_job(store, asked.job_id)
            accusations = access.find(store, caller, Trace, asked.id).accusations
            accused, guilty = (
                {accusation["copy_ids"][0] for accusation in accusations},
                {c.id for c in coalition},
            )
            return f"{len(accused & guilty)} of them and {len(accused - guilty)} innocents accused"

        reading, _ = quickest(read)
        print(f"Reading them with the bare driver: {reading:.2f} s")
        for size in (1, 5):
            seconds, outcome = quickest(lambda size=size: trace(held[-size:]))
            print(
                f"Tracing {size} interleaving: {seconds:.2f} s, {seconds / reading:.1f} times that; {outcome}"
            )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def quickest(work: Callable[[], str | None]) -> tuple[float, str | None]:
    """The least CPU time of a few runs, and the last one's result."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


if __name__ == "__main__":
    typer.run(main)
