"""What a job's work is handed: its files, a folder to work in, and a place for its results."""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.orm import Session

from dyetrace.audio.common.duration import is_lengthy
from dyetrace.errors import DyetraceError, TooLargeError, UnsupportedMediaError, UnusableInputError
from dyetrace.services.access import Caller
from dyetrace.services.jobs import events, leases
from dyetrace.services.jobs.jobs import Resource
from dyetrace.store.opening import Store
from dyetrace.store.tables import File, Job, Role


class NoPlaceError(Exception):
    """The job is a long one, and its pool already runs as many of those as it may."""


@dataclass(frozen=True)
class JobContext:
    store: Store
    job: Job
    scratch: Path
    announce: events.Announce

    @property
    def caller(self) -> Caller:
        return Caller(self.job.workspace_id, self.job.key_id)

    def resource(self, session: Session, table: type[Resource]) -> Resource:
        return session.get_one(table, self.job.resource_id)

    def upload(self, role: Role) -> Path:
        """The file that came with the job."""
        file = self.job.file(role)
        assert file
        return self.fetch(file)

    def fetch(self, file: File) -> Path:
        try:
            path = self.store.blobs.fetch(file.name, self.scratch)
        except FileNotFoundError:
            raise DyetraceError(f"The blob {file.name} is missing. Restore it from a backup.") from None
        with suppress(
            UnusableInputError, UnsupportedMediaError, TooLargeError
        ):  # the work says what is wrong
            if is_lengthy(path):
                self.take_long_place()
        return path

    def take_long_place(self) -> None:
        pool = f"{socket.gethostname()}/{os.getppid()}"
        if not leases.take_long_place(self.store, self.job, pool):
            raise NoPlaceError
