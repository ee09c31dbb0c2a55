"""Choosing a file's reader by its first bytes. Its name is never asked."""

import re
from functools import partial
from pathlib import Path

from dyetrace.formats.audio.containers import container_of
from dyetrace.formats.containers import compressed, tar, zip
from dyetrace.formats.containers.contents import Itself, Reader
from dyetrace.formats.image.reading import format_of

HEAD_BYTES = 8192
SIGNATURES: dict[bytes, Reader] = {
    rb"PK\x03\x04|PK\x05\x06": zip.contents,
    rb".{257}ustar[\0 ]": tar.contents,
    **{start: partial(compressed.contents, opening) for start, opening in compressed.OPENERS.items()},
}


def reader_of(file: Path) -> Reader | None:
    """Archives are tried first, since the MP3 frames in one would pass for a recording."""
    with file.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    for signature, reader in SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return reader
    if medium := "image" if format_of(file) else "audio" if container_of(file) else None:
        return lambda file, request: iter([Itself(medium)])
    return None
