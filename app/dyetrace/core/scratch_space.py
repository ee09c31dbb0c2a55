"""Reserving disk space for temporary files, so that work which cannot fit is refused before it starts."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pydantic import ByteSize

from dyetrace.errors import DyetraceError

LEAST_FREE_BYTES = 2**24  # always left on the disk, for the database

MakeRoom = Callable[[int, int], None]
"""Takes the bytes that are about to be written, and those reserved before. Raises if they do not fit."""


class NoRoomError(DyetraceError):
    """The work needs more scratch space than there is. Nothing need be wrong with its input."""

    status = 507


def require_free(size: int, free: int) -> None:
    if size > (usable := max(0, free - LEAST_FREE_BYTES)):
        raise NoRoomError(
            f"This needs {ByteSize(size).human_readable()} of scratch space, and the disk has"
            f" {ByteSize(usable).human_readable()} to spare. Free some space, and try again."
        )


def _check_temporary_folder(size: int, held: int) -> None:
    require_free(size, shutil.disk_usage(tempfile.gettempdir()).free)


_MAKE_ROOM: ContextVar[MakeRoom] = ContextVar("make_room", default=_check_temporary_folder)
_HELD: ContextVar[list[int]] = ContextVar("held")


def reserve(size: int) -> None:
    """Reserve ``size`` bytes until the job ends."""
    held = _HELD.get([])
    _MAKE_ROOM.get()(size, sum(held))
    held.append(size)


@contextmanager
def reserved(size: int) -> Iterator[None]:
    """Reserve ``size`` bytes for the temporary files of the block."""
    reserve(size)
    try:
        yield
    finally:
        _HELD.get([size]).remove(size)


@contextmanager
def managed_by(make_room: MakeRoom) -> Iterator[None]:
    """Within the block, reservations go to ``make_room`` instead of a plain check of the free space."""
    tokens = _MAKE_ROOM.set(make_room), _HELD.set([])
    try:
        yield
    finally:
        _MAKE_ROOM.reset(tokens[0])
        _HELD.reset(tokens[1])
