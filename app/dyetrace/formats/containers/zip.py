"""ZIP archives."""

import zipfile
from functools import partial
from pathlib import Path

from dyetrace.formats.containers.contents import ENCRYPTED, Contents, Member, Omitted, Request, of_stream


def contents(file: Path, request: Request) -> Contents:
    with zipfile.ZipFile(file) as archive:
        entries = [entry for entry in archive.infolist() if entry.file_size]
        for done, entry in enumerate(entries):
            request.report(done / len(entries))
            if entry.flag_bits & 1:
                yield Omitted(f"/{entry.filename}", ENCRYPTED)
            else:
                writer = of_stream(partial(archive.open, entry))
                yield Member(f"/{entry.filename}", writer, size=entry.file_size)
