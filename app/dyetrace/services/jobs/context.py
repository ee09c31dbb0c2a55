"""What a job's work is handed: its files, a folder to work in, and a place for its results."""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy.orm import Session

from dyetrace.audio.common.duration import is_lengthy
from dyetrace.core import scratch_space
from dyetrace.errors import TooLargeError, UnsupportedMediaError, UnusableInputError
from dyetrace.services import disk, verified
from dyetrace.services.access import Caller
from dyetrace.services.jobs import events, leases
from dyetrace.services.jobs.jobs import Resource
from dyetrace.store.opening import Store
from dyetrace.store.tables import File, Job, Kind, Role

LONG_JOB_BYTES = 2**28  # of uploads


class NoPlaceError(Exception):
    """The job must wait for others to finish: they hold the scratch space, or the places for long jobs."""


@dataclass(frozen=True)
class JobContext:
    store: Store
    job: Job
    scratch: Path
    announce: events.Announce
    _fetched: dict[str, Path] = field(default_factory=dict)

    @property
    def caller(self) -> Caller:
        return Caller(self.job.workspace_id, self.job.key_id)

    def begin(self) -> None:
        """Claim what the job is known to need, before any work is done."""
        size = sum(file.size for file in self.job.files if file.role != Role.CACHE)
        if self.job.is_long or size > LONG_JOB_BYTES:
            self.take_long_place()
        if self.job.kind in (Kind.ASSET, Kind.MARK):  # each writes a marked file like its upload
            scratch_space.reserve(size)

    def resource(self, session: Session, table: type[Resource]) -> Resource:
        return session.get_one(table, self.job.resource_id)

    def upload(self, role: Role) -> Path:
        """The file that came with the job."""
        file = self.job.file(role)
        assert file
        return self.fetch(file)

    def fetch(self, file: File) -> Path:
        """A blob as a local file, verified against its checksums."""
        if file.name not in self._fetched:
            if self.store.settings.s3_url:
                scratch_space.reserve(file.size)
            path = verified.fetch(self.store, file, self.scratch)
            # If the file is refused, the work itself says why.
            with suppress(UnusableInputError, UnsupportedMediaError, TooLargeError):
                if is_lengthy(path):
                    self.take_long_place()
            self._fetched[file.name] = path
        return self._fetched[file.name]

    def make_room(self, size: int, held: int) -> None:
        """What `scratch_space` calls for this job's reservations."""
        if not disk.reserve(self.store, self.job, size, held):
            raise NoPlaceError("no scratch space is free")

    def take_long_place(self) -> None:
        pool = f"{socket.gethostname()}/{os.getppid()}"
        if not leases.take_long_place(self.store, self.job, pool):
            raise NoPlaceError("no place for a long job is free")
