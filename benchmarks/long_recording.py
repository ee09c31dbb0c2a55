"""Time and peak memory of each call, over HTTP, for audiobooks of growing length."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import psutil
import soxr
import typer

from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import decode, encode
from dyetrace.formats.audio.formats import ENCODINGS
from tests.servers import Client, accused, created, names, serving

BIT_RATE = 64_000
PHRASE_SECONDS = (2, 6)
SPEEDS = (0.85, 1.15)  # so that no stretch of the book is like another
CLIP_SECONDS = 60
RECIPIENTS = 1000
POLL_SECONDS = 0.05


def main(
    voices: Annotated[list[Path], typer.Argument(help="Recordings, or folders of them, to make books from")],
    minutes: Annotated[list[float], typer.Option(help="May be repeated")],
    format: str = "mp3",
    rate: int = 44_100,
    assembled: bool = False,
) -> None:
    files = [file for path in voices for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    print("| Minutes | Call | Seconds | CPU seconds | Largest process, MB |\n| --- | --- | --- | --- | --- |")
    for length in minutes:
        with TemporaryDirectory() as scratch, serving(Path(scratch) / "data") as service:
            book = Path(scratch) / f"book{ENCODINGS[format].suffix}"
            source = replace(decode.probe(files[0]), rate=rate, channels=1, layout="mono")
            encode.write(phrases(files, rate, 60 * length), source, book, format, bit_rate=BIT_RATE)
            with service.client() as client:
                client.timeout = None
                run(client, Watch(psutil.Process(service.process.pid), length), book, assembled)


def phrases(files: list[Path], rate: int, seconds: float) -> Iterator[Floats]:
    """Pieces of the recordings, each at a speed of its own."""
    rng, left = np.random.default_rng(0), round(seconds * rate)
    recordings = [decode.probe(file) for file in files]
    voices = [(np.concatenate(list(decode.blocks(one)), axis=1)[0], one.rate) for one in recordings]
    while left:
        voice, own_rate = voices[rng.integers(len(voices))]
        size = min(len(voice), round(rng.uniform(*PHRASE_SECONDS) * own_rate))
        start = rng.integers(len(voice) - size + 1)
        phrase = soxr.resample(voice[start : start + size], own_rate * rng.uniform(*SPEEDS), rate, "LQ")[
            :left
        ]
        left -= len(phrase)
        yield phrase[None]


class Watch:
    """Measures the server and its workers."""

    def __init__(self, server: psutil.Process, minutes: float) -> None:
        self.server, self.minutes, self.peak = server, minutes, 0

    @contextmanager
    def __call__(self, call: str) -> Iterator[None]:
        self.peak, is_over = 0, threading.Event()
        start, spent = time.monotonic(), self._cpu_seconds()
        (poller := threading.Thread(target=self._poll, args=[is_over])).start()
        try:
            yield
        finally:
            is_over.set()
            poller.join()
        figures = (
            f"{time.monotonic() - start:.1f} | {self._cpu_seconds() - spent:.1f} | {self.peak / 1e6:.0f}"
        )
        print(f"| {self.minutes:g} | {call} | {figures} |", flush=True)

    def _family(self) -> list[psutil.Process]:
        return [self.server, *self.server.children(recursive=True)]

    def _cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:4]) for process in self._family())

    def _poll(self, is_over: threading.Event) -> None:
        family = self._family()
        while True:
            with suppress(psutil.Error):
                self.peak = max(self.peak, *(process.memory_info().rss for process in family))
            if is_over.wait(POLL_SECONDS):
                return


def run(client: Client, watch: Watch, book: Path, assembled: bool) -> None:
    copy, marked, clip = (book.with_stem(name) for name in ("copy", "marked", "clip"))
    with watch("register"):
        asset = submit(client, "/v1/assets", book, assembled=assembled)
    chosen = client.issue(asset, names(RECIPIENTS))[7]
    with watch("download"):
        download(client, chosen, copy)
    with watch("mark"):
        mark = submit(client, "/v1/marks", book)
        download(client, mark, marked)
    with watch("detect"):
        found = submit(client, "/v1/detections", marked)["marks"]
    assert [find["payload"] for find in found] == [mark["payload"]]

    recording = decode.probe(copy)
    start = round(40 * watch.minutes * recording.rate)
    part = decode.blocks(recording, start=start, stop=start + CLIP_SECONDS * recording.rate)
    encode.write(part, recording, clip, "mp3", bit_rate=BIT_RATE)
    for call, leak in ((f"trace {CLIP_SECONDS} s", clip), ("trace all", copy)):
        with watch(call):
            trace = submit(client, "/v1/traces", leak)
        assert accused(trace) == [chosen["recipient"]]


def submit(client: Client, route: str, file: Path, **fields: object) -> dict[str, Any]:
    with file.open("rb") as content:
        response = client.upload(route, content, **fields)
    resource = response.json() if response.status_code == 202 else created(response)
    while resource["status"] in ("queued", "running"):
        time.sleep(0.5)
        resource = client.get(f"{route}/{resource['id']}").json()
    assert resource["status"] == "done", resource
    return resource


def download(client: Client, resource: dict[str, Any], target: Path) -> None:
    with client.stream("GET", resource["file_url"]) as response, target.open("wb") as file:
        assert response.status_code == 200, response.read()
        file.writelines(response.iter_bytes())


if __name__ == "__main__":
    typer.run(main)
