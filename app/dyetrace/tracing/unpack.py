"""The first step of a trace or a detection: from uploaded files to the parts that can be examined.

`formats.containers` lists what one file holds. Here its members are written out one at a time, under names
of our own, and unpacked in their turn. Whatever fails or meets a limit becomes a note, and the rest goes on.
"""

import errno
import hashlib
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from dyetrace.core import limits, progress
from dyetrace.core.names import showable
from dyetrace.errors import DyetraceError, UnsupportedMediaError, UnusableInputError
from dyetrace.formats.containers import kinds
from dyetrace.formats.containers.contents import (
    DAMAGED,
    Itself,
    Member,
    Omitted,
    Reader,
    Request,
    UnreadableError,
)
from dyetrace.text.common import plain
from dyetrace.tracing.parts import Note, Part, Upload
from dyetrace.tracing.unpack_limits import NO_ROOM, Allowance, MeteredFile

MEDIA = ("audio", "image", "text")
MOST_NOTES_ALIKE = 1000  # in one upload, with one reason. The rest are counted
EMPTY = "The file is empty. With curl, send its content as `-F file=@PATH`."
UNKNOWN = (
    "The file is not audio, a picture or plain text in a format that dyetrace reads, nor a video, document,"
    " mail or archive. Its content decides, not its name. Send WAV, FLAC, MP3, PNG or JPEG, for example."
)


def unpack(uploads: Sequence[Upload], scratch: Path, media: Collection[str] = MEDIA) -> Iterator[Part | Note]:
    """The parts of those ``media`` in the uploads, and notes on what could not be read, in order.

    A part's file is deleted when the generator is advanced, unless it is the upload itself. The time limit
    counts from the first step, so it includes what the caller does with each part.
    """
    deadline = time.monotonic() + limits.in_force().max_leak_seconds
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for number, upload in enumerate(uploads):
            yield from _Unpacking(number, len(uploads), Path(folder), media, deadline).of(upload)


@dataclass(frozen=True)
class _File:
    """An upload or a member of one. ``allowance`` is that of the container that it is in."""

    path: Path
    locator: str
    allowance: Allowance
    depth: int = 0
    sha256: str = ""


@dataclass
class _Unpacking:
    """The work on one upload, which is the one at ``number`` of ``uploads``."""

    number: int
    uploads: int
    folder: Path
    media: Collection[str]
    deadline: float
    share: float = 0
    interruption: Exception | None = None

    def of(self, upload: Upload) -> Iterator[Part | Note]:
        file = _File(upload.path, upload.name, Allowance.of_upload(), sha256=upload.sha256)
        noted: defaultdict[str, set[str]] = defaultdict(set)  # locators, by reason
        for item in self._file(file):
            if isinstance(item, Part):
                yield item
            elif item.locator not in noted[item.reason]:
                noted[item.reason].add(item.locator)
                if len(noted[item.reason]) <= MOST_NOTES_ALIKE:
                    yield item
        for reason, locators in noted.items():
            if (others := len(locators) - MOST_NOTES_ALIKE) > 0:
                yield Note(self.number, f"{upload.name}, {others:,} more members", reason)

    def _file(self, file: _File, *, is_plumbing: bool = False) -> Iterator[Part | Note]:
        size = file.path.stat().st_size
        readers = kinds.readers_of(file.path, is_text=plain.is_text(file.path)) if size else []
        for reader in readers:
            yield from self._contents(replace(file, allowance=file.allowance.within(size)), reader)
        if not readers and not file.depth:
            refusal = UnsupportedMediaError(UNKNOWN) if size else UnusableInputError(EMPTY)
            yield Note(self.number, file.locator, str(refusal), refusal)
        elif not (readers or is_plumbing or kinds.holds_nothing(file.path)):
            yield Note(self.number, file.locator, UNKNOWN)

    def _contents(self, file: _File, reader: Reader) -> Iterator[Part | Note]:
        """If the reader is stopped, the note names the last member that it gave."""
        request = Request(
            self.media, lambda share: self._check(0 if file.depth else share), file.allowance.spend
        )
        places: Counter[str] = Counter()
        last = ""
        try:
            self._check()
            with closing(reader(file.path, request)) as contents:
                for item in contents:
                    if isinstance(item, Omitted):
                        yield Note(self.number, file.locator + showable(item.place), item.reason)
                    elif item.medium not in (None, *self.media):
                        continue
                    elif isinstance(item, Itself):
                        yield self._part(file, item.medium)
                    else:
                        self._check()
                        file.allowance.spend(members=1)
                        places[last := showable(item.place)] += 1
                        last += f" ({places[last]})" * (places[last] > 1)
                        yield from self._member(file, item, file.locator + last)
        except Exception as error:
            rest = f", all after {last.lstrip(',/ ')}" if last else ""
            yield Note(self.number, file.locator + rest, self._reason(error))

    def _member(self, container: _File, member: Member, locator: str) -> Iterator[Part | Note]:
        """A member that is damaged is still examined, as far as it could be written."""
        if not member.medium and container.depth >= (most := limits.in_force().max_leak_depth):
            reason = f"It is more than {most} files deep. Unpack it, or raise DYETRACE_MAX_LEAK_DEPTH."
            yield Note(self.number, locator, reason)
            return
        file = _File(self.folder / str(container.depth), locator, container.allowance, container.depth + 1)
        # Frames and pages are rightly far larger than the file that they are drawn from.
        allowance = file.allowance.outermost if member.medium else file.allowance
        try:
            try:
                allowance.require(member.size)
                with MeteredFile(file.path, allowance, self._check) as target:
                    member.write(target)
            except Exception as error:
                yield Note(self.number, locator, reason := self._reason(error))
                if reason != DAMAGED or not (file.path.exists() and file.path.stat().st_size):
                    return
            if member.medium:
                yield self._part(file, member.medium)
            else:
                yield from self._file(file, is_plumbing=member.is_plumbing)
        finally:
            file.path.unlink(missing_ok=True)

    def _part(self, file: _File, medium: str) -> Part:
        with file.path.open("rb") as content:
            sha256 = file.sha256 or hashlib.file_digest(content, "sha256").hexdigest()
        return Part(self.number, file.locator, medium, file.path, sha256)

    def _check(self, share: float = 0) -> None:
        """Report progress, which raises if the job is cancelled, and raise if the time is up."""
        self.share = max(self.share, min(share, 1))
        try:
            progress.report((self.number + self.share) / self.uploads)
        except Exception as error:
            self.interruption = error
            raise
        if time.monotonic() > self.deadline:
            raise UnreadableError(
                f"The limit of {limits.in_force().max_leak_seconds:g} s on one leak ran out before this was"
                " reached. Send it on its own, or raise DYETRACE_MAX_LEAK_SECONDS."
            )

    def _reason(self, error: Exception) -> str:
        """Parsers answer damage with errors of almost any type, so only the job's own are raised again."""
        if self.interruption:
            raise self.interruption
        if isinstance(error, UnreadableError | DyetraceError):
            return str(error)
        if isinstance(error, MemoryError):
            return "It takes more memory to read than there is. Send a smaller file."
        return (
            NO_ROOM if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT) else DAMAGED
        )
