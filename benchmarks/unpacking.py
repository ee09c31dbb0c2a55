"""The time and memory that unpacking takes, for large leaks and for bombs. The parts are not examined."""

import gzip
import io
import os
import resource
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import av
import typer

from dyetrace.core.process import limit_threads
from dyetrace.tracing.parts import Upload
from dyetrace.tracing.unpack import unpack
from tests.unpack.files import media, picture, saved, zipped
from tests.unpack.test_documents import press_kit
from tests.unpack.test_limits import nested, overlapping

FPS = 25


def large_archive(file: Path) -> None:
    """2 GB, as 1,000 JPEG files."""
    start = saved(picture(0), "JPEG")
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for number in range(1000):
            archive.writestr(f"{number}.jpg", start + os.urandom(2 * 10**6))


def video(file: Path, seconds: int, size: tuple[int, int]) -> None:
    """Two pans of 2.5 s each, over and over. It has no sound."""
    views = [picture(seed, (size[0] + 200, size[1])) for seed in (1, 2)]
    frames = [view.crop((3 * n, 0, 3 * n + size[0], size[1])) for view in views for n in range(63)]
    clip = media("mp4", frames=frames, fps=FPS)
    with av.open(file, "w", "matroska") as output:
        for repeat in range(round(seconds * FPS / len(frames))):
            with av.open(io.BytesIO(clip), "r") as source:
                track = source.streams.video[0]
                copy = output.streams.video[0] if repeat else output.add_stream_from_template(track)
                for packet in filter(lambda each: each.size, source.demux(track)):
                    packet.pts = packet.dts = packet.pts + repeat * track.duration
                    packet.stream = copy
                    output.mux(packet)


def million_members(file: Path) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for number in range(10**6):
            archive.writestr(str(number), b"a")


CASES = {
    "archive": large_archive,
    "two-hours-360p": lambda file: video(file, 7200, (640, 360)),
    "one-minute-1080p": lambda file: video(file, 60, (1920, 1080)),
    "gzip-of-zeros": lambda file: file.write_bytes(gzip.compress(bytes(2**26)) * 160),
    "nested": lambda file: file.write_bytes(nested(zipped({"a": bytes(2**26)}), 5, 16)),
    "overlapping": lambda file: file.write_bytes(overlapping(65_000)),
    "million-members": million_members,
    "vast-pdf-page": lambda file: file.write_bytes(press_kit(side=10**6)),
}


def measure(file: Path) -> None:
    before = sum(os.times()[:4])
    counts = Counter(type(item).__name__ for item in unpack([Upload(file, "leak")], file.parent))
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(
        f"{file.name:18} {file.stat().st_size / 1e6:9.3f} MB {sum(os.times()[:4]) - before:7.1f} s of CPU"
        f" {peak / 2**10:5.0f} MiB {counts['Part']:7,} parts {counts['Note']:6,} notes",
        flush=True,
    )


def main(
    cases: Annotated[list[str] | None, typer.Argument(help=", ".join(CASES))] = None,
    make: Annotated[Path | None, typer.Option(hidden=True)] = None,
    read: Annotated[Path | None, typer.Option(hidden=True)] = None,
) -> None:
    """Each case is made in one process and unpacked in another, so that the peak of memory is its own."""
    if make or read:
        return CASES[make.name](make) if make else measure(read)
    limit_threads()
    for case in cases or CASES:
        with TemporaryDirectory() as folder:
            for step in ("--make", "--read"):
                subprocess.check_call(
                    [sys.executable, "-m", "benchmarks.unpacking", step, Path(folder, case)]
                )
    return None


if __name__ == "__main__":
    typer.run(main)
