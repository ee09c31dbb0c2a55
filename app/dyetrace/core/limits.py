"""How large a file's content may be. Readers refuse more, and unpacking notes what it leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    max_hours: float = 24
    max_channels: int = 8
    max_megapixels: float = 210  # the largest phone cameras give 200
    max_leak_depth: int = 8  # of files within files
    max_leak_members: int = 20_000  # of each uploaded file, at all depths
    max_leak_bytes: int = 32 * 2**30  # of each uploaded file, once unpacked
    max_leak_seconds: float = 4 * 3600  # of work on one trace or detection


_IN_FORCE = ContextVar("limits", default=Limits())  # noqa: B039 - it is frozen


def in_force() -> Limits:
    return _IN_FORCE.get()


@contextmanager
def applied(limits: Limits) -> Iterator[None]:
    """Put other limits in force, for the code in the block."""
    token = _IN_FORCE.set(limits)
    try:
        yield
    finally:
        _IN_FORCE.reset(token)
