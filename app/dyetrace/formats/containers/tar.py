"""Tar archives. A compressed one comes here after `compressed` has expanded it."""

import shutil
import tarfile
from functools import partial
from pathlib import Path
from typing import BinaryIO

from dyetrace.formats.containers.contents import DAMAGED, Contents, Member, Omitted, Request
from dyetrace.formats.containers.streams import Archive, of_range


def recognises(head: bytes) -> bool:
    """By the first header's checksum, since the oldest format has no signature."""
    try:
        tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.TarError:
        return False
    return True


def contents(file: Path, request: Request) -> Contents:
    """Folders and links are members with no content, so that they count towards the limit."""
    size = file.stat().st_size
    with Archive(file) as stream, tarfile.open(fileobj=stream, mode="r:", encoding="utf-8") as archive:
        while entry := archive.next():
            request.report(entry.offset / size)
            stored = entry.size if entry.isfile() else 0
            write = of_range(file, entry.offset_data, entry.offset_data + stored)
            yield Member(
                f"/{entry.name.removeprefix('./')}",
                partial(_write_sparse, archive, entry) if entry.issparse() else write,
                size=stored,
            )
        stream.seek(archive.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # `tarfile` ends silently at damage
            yield Omitted("", DAMAGED)


def _write_sparse(archive: tarfile.TarFile, entry: tarfile.TarInfo, target: BinaryIO) -> None:
    if source := archive.extractfile(entry):
        shutil.copyfileobj(source, target)
