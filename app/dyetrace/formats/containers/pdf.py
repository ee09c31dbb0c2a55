"""PDF: attachments, pictures, rendered pages and text. `pdf_process` does the reading."""

import os
import subprocess
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from dyetrace.formats.containers.contents import Contents, Member, Omitted, Request, of_bytes, texts

PROCESS = "dyetrace.formats.containers.pdf_process"
STEP_SECONDS = 10  # of CPU time for one page or attachment
STEP_BYTES = 2**14  # charged for each, since a few bytes can list a million blank pages
POLL_SECONDS = 0.2
MOST_ATTEMPTS = 3
COSTLY = "It is damaged, or takes too much memory or time to read. Send a screenshot of what matters in it."


def contents(file: Path, request: Request) -> Contents:
    """If the process dies, a new one goes on after the page or attachment that it died at."""
    written: list[str] = []
    following = 0
    for _ in range(MOST_ATTEMPTS):
        kind = reading = ""
        for kind, place, value in _messages(file, following, request):
            if kind == "step":
                reading, following = place, value[0] + 1
                request.report(value[0] / value[1])
                request.spend(STEP_BYTES)
            elif kind == "text":
                request.spend(len(value))
                written.append(value)
            elif kind == "omitted":
                yield Omitted(place, value)
            elif kind != "end":
                yield Member(place, of_bytes(value), "image" if kind == "image" else None)
        if kind != "end":
            yield Omitted(reading, COSTLY)
        if kind == "end" or not reading:
            break
    else:
        yield Omitted(f"{reading} and all that follows", COSTLY)
    yield from texts(", text", "\n".join(written))


def _messages(file: Path, first: int, request: Request) -> Iterator[tuple[str, str, Any]]:
    command = [sys.executable, "-P", "-m", PROCESS, str(file), str(first), str(STEP_SECONDS), *request.media]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    ) as process:
        assert process.stdout
        try:
            with Connection(os.dup(process.stdout.fileno()), writable=False) as child:
                while True:
                    while not child.poll(POLL_SECONDS):
                        request.report(0)
                    try:
                        message = child.recv()
                    except (EOFError, OSError):
                        return
                    yield message
        finally:
            process.kill()
