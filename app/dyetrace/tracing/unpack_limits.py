"""The limits on what an upload may unpack to: bytes, members, and room on the disk."""

import io
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dyetrace.core import limits
from dyetrace.formats.containers.contents import UnreadableError

# What any file may expand to, at all depths together. Real ones stay far below this; bombs meet it early.
BASE_BYTES, MOST_EXPANSION = 2**26, 100
BASE_MEMBERS, LEAST_BYTES_PER_MEMBER = 200, 20
LEAST_FREE_BYTES = 2**27  # left on the disk for the database and other jobs
CHECK_BYTES = 2**22

ADVICE = "Unpack it, and send the files that matter"
NO_ROOM = "The disk has no room to unpack it. Free some space, and send it again."
EXPANDS = f"It is in a file that unpacks to more than {MOST_EXPANSION} times its size. {ADVICE}."
CROWDED = f"It is in a file that holds far more members than its size suggests. {ADVICE}."


@dataclass
class Allowance:
    """What may still be unpacked from one file. It is also charged to each container around that file.

    So a bomb uses up its own allowance, and leaves most of the archive's to the files beside it.
    """

    bytes: float
    members: float
    too_large: str
    too_many: str
    outer: Self | None = None

    @classmethod
    def of_upload(cls) -> Self:
        most = limits.in_force()
        return cls(
            most.max_leak_bytes,
            most.max_leak_members,
            f"The upload unpacks to more than {most.max_leak_bytes:,} bytes. {ADVICE}, or raise"
            " DYETRACE_MAX_LEAK_BYTES.",
            f"The upload holds more than {most.max_leak_members:,} members. {ADVICE}, or raise"
            " DYETRACE_MAX_LEAK_MEMBERS.",
        )

    def within(self, size: int) -> Self:
        """That of a file of this size, inside this one."""
        members = BASE_MEMBERS + size / LEAST_BYTES_PER_MEMBER
        return type(self)(BASE_BYTES + MOST_EXPANSION * size, members, EXPANDS, CROWDED, self)

    @property
    def outermost(self) -> Self:
        return self.outer.outermost if self.outer else self

    def require(self, size: int = 0, members: int = 0) -> None:
        if self.outer:
            self.outer.require(size, members)
        if size > self.bytes or members > self.members:
            raise UnreadableError(self.too_large if size > self.bytes else self.too_many)

    def spend(self, size: int = 0, members: int = 0) -> None:
        self.require(size, members)
        level: Allowance | None = self
        while level:
            level.bytes, level.members, level = level.bytes - size, level.members - members, level.outer


class MeteredFile(io.FileIO):
    """A new file whose bytes are charged to an allowance. ``check`` is called now and then, and may raise."""

    def __init__(self, path: Path, allowance: Allowance, check: Callable[[], None]) -> None:
        super().__init__(path, "x")
        self._folder, self._allowance, self._check = path.parent, allowance, check
        self._unchecked = CHECK_BYTES

    def write(self, content: Any, /) -> int:
        self._allowance.spend(size := len(content))
        self._unchecked += size
        if self._unchecked > CHECK_BYTES:
            self._unchecked = 0
            self._check()
            if shutil.disk_usage(self._folder).free < LEAST_FREE_BYTES + size:
                raise UnreadableError(NO_ROOM)
        return super().write(content)
