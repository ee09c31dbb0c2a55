"""Whole traces, with the asset unknown, as the catalogue grows from 200 assets to 2,000."""

import time
from collections import defaultdict
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from unittest.mock import patch

import typer

from benchmarks import filler_pictures
from benchmarks.corpus import masters_in
from benchmarks.gauntlet import audio_attacks, image_attacks
from dyetrace.audio.synthetic import filler
from dyetrace.cli.local_client import LocalClient
from dyetrace.services.delivery import copies
from dyetrace.services.traces import traces
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from tests.servers import names

SIZES = (200, 2000)
ATTACKS = {"audio": audio_attacks.ATTACKS, "image": image_attacks.ATTACKS}
FILLERS = {"audio": filler, "image": lambda file, number: filler_pictures.filler(number).save(file, "bmp")}


def main(corpus: Path, medium: str, every: int = 1, seed: int = 0) -> None:
    """Each master's copy meets every n-th attack. The same leaks are traced at each size."""
    with TemporaryDirectory() as folder:
        scratch, leaks = Path(folder), []
        client = LocalClient(open_store(Settings.model_construct(data_dir=scratch / "data")))
        masters = masters_in(corpus, medium, scratch)
        for number, master in enumerate(masters):
            issued = copies.issue(client.store, client.caller, client.asset(master).id, names(1000))[number]
            (copy := master.with_stem("copy")).write_bytes(b"".join(client.copy(issued.id).whole()))
            for name, attack in list(ATTACKS[medium].items())[number % every :: every]:
                leak = attack.apply(copy, scratch, seed + len(leaks))
                leaks.append((attack.tier, leak.rename(leak.with_stem(f"{master.stem}-{name}")), issued))
        traced(client, *leaks[0][1:])  # so that nothing is loaded or compiled while the clock runs
        for first, size in zip((len(masters), *SIZES), SIZES, strict=False):
            fill(client, medium, range(first, size), scratch / "filler")
            named, started = defaultdict(list), time.process_time()
            for tier, leak, issued in leaks:
                named[tier].append(traced(client, leak, issued))
            seconds = (time.process_time() - started) / len(leaks)
            rates = (f"{tier} {sum(hits)} of {len(hits)} ({mean(hits):.1%})" for tier, hits in named.items())
            print(f"{size:,} assets: {seconds:.2f} s a trace;", ", ".join(rates), flush=True)


def fill(client: LocalClient, medium: str, numbers: range, file: Path) -> None:
    """Registered as any master is, but for the trial copy, which a trace does not use."""
    with patch("dyetrace.services.assets.tasks.settle", lambda source, *_: (source.parameters, {})):
        for number in numbers:
            FILLERS[medium](file, number)
            client.asset(file)


def traced(client: LocalClient, leak: Path, issued: copies.IssuedCopy) -> bool:
    with leak.open("rb") as content:
        result = client.result(client.done(traces.submit(client.store, client.caller, [content])))
    assert {accused.copy_id for accused in result.accused} <= {issued.id}, leak
    if others := {found.asset_id for found in result.assets} - {issued.asset_id}:
        print(f"{leak.name} also matched {len(others)} other assets")
    if not result.accused:
        print(f"{leak.name}: {result.verdict}")
    return bool(result.accused)


if __name__ == "__main__":
    typer.run(main)
