"""Single compressed files. What is in one has the same locator as the file."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dyetrace.formats.containers.contents import Contents, Member, Request, of_stream


def contents(opening: Callable[[Path], Any], file: Path, request: Request) -> Contents:
    yield Member("", of_stream(lambda: opening(file)))


OPENERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
