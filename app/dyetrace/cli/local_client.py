"""The services as a command uses them: with no server, and each job run in this process."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from dyetrace.errors import DyetraceError
from dyetrace.services import access, files
from dyetrace.services.admin import keys
from dyetrace.services.assets import assets
from dyetrace.services.delivery import deliveries
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.services.exports import exports
from dyetrace.services.jobs import jobs, leases
from dyetrace.services.jobs.jobs import Resource
from dyetrace.services.jobs.run import run_job
from dyetrace.services.marks import marks
from dyetrace.services.traces import findings
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, Asset, Mark, Trace
from dyetrace.tracing.result import Result

PAUSE_SECONDS = 0.5  # while a running service's worker has the job


class LocalClient:
    def __init__(self, store: Store, workspace: str | None = None) -> None:
        self.store, self.caller = store, keys.operator(store, workspace)

    def done(self, resource: Resource) -> Resource:
        """Run the resource's job to its end. If it fails, raise its error, and delete a refused resource."""
        while resource.job.status not in FINISHED:
            run_job(self.store, resource.job_id)
            resource = access.find(self.store, self.caller, type(resource), resource.id)
            if resource.job.status not in FINISHED:
                if troubles := self.store.troubles():
                    raise DyetraceError(" ".join(troubles))
                time.sleep(PAUSE_SECONDS)
                leases.sweep(self.store, lambda job_id: None)
        if resource.job.error:
            jobs.forget(self.store, resource.job_id)
            error = DyetraceError(resource.job.error)
            error.status = resource.job.error_status or error.status
            raise error
        return resource

    def known_asset(self, master: Path) -> Asset | None:
        with master.open("rb") as content:
            same = Asset.master_sha256 == files.digest(content)
        usable = Asset.deleted_at.is_(None), Asset.registration.has()
        return next(
            iter(access.page(self.store, self.caller, Asset, access.Paging(limit=1), same, *usable)), None
        )

    def asset(self, master: Path) -> Asset:
        """The asset that has this master, registered now if there is none."""
        if known := self.known_asset(master):
            return known
        with master.open("rb") as content:
            return self.done(assets.submit(self.store, self.caller, content, file_name=master.name))

    def copy(self, copy_id: str, format: str | None = None) -> Delivery:
        ask = partial(deliveries.request, self.store, self.caller, copy_id, format, finished=True)
        while not isinstance(found := ask(), Delivery):
            self.done(found)
        return self._logged("copy.fetched", found, copy_id=copy_id)

    def marked(self, mark: Mark) -> Delivery:
        return self._logged(
            "mark.fetched", deliveries.of_file(self.store, marks.file_of(mark), mark.id), mark_id=mark.id
        )

    def result(self, trace: Trace) -> Result:
        with self.store.database.reading() as session:
            return findings.result(session, trace)

    def export(self, trace: Trace, form: exports.Form) -> Delivery:
        made = self.done(exports.request(self.store, self.caller, trace.id, form))
        return self._logged("trace.exported", exports.file_of(self.store, made), trace_id=trace.id)

    def _logged(self, event: str, file: Delivery, **subject: str) -> Delivery:
        """The same file, whose fetch is logged only when its bytes are read."""

        def chunks(start: int, stop: int) -> Iterator[bytes]:
            deliveries.log(self.store, self.caller, event, file, range(start, stop), **subject)
            return file.chunks(start, stop)

        return replace(file, chunks=chunks)
