"""Tar archives. A compressed one comes here after `compressed` has expanded it."""

import tarfile
from functools import partial
from pathlib import Path

from dyetrace.formats.containers.contents import Contents, Member, Request, of_stream


def contents(file: Path, request: Request) -> Contents:
    with tarfile.open(file, "r:") as archive:
        for entry in archive:
            request.report(entry.offset / file.stat().st_size)
            if entry.isfile() and entry.size:
                writer = of_stream(partial(archive.fileobject, archive, entry))
                yield Member(f"/{entry.name}", writer, size=entry.size)
