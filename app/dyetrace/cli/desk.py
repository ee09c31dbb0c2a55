"""The services as a command uses them: with no server, and each job done on the spot."""

import time
from functools import partial

from dyetrace.errors import DyetraceError
from dyetrace.services import access, deliveries, findings, jobs, keys, leases
from dyetrace.services.deliveries import Delivery
from dyetrace.services.jobs import Resource
from dyetrace.services.work.run import run_job
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, Trace

PAUSE_SECONDS = 0.5  # while a running service's worker has the job


class Desk:
    def __init__(self, store: Store, workspace: str | None = None) -> None:
        self.store, self.caller = store, keys.operator(store, workspace)

    def done(self, resource: Resource) -> Resource:
        """The resource once its job is done. A refused one is not kept."""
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
            raise DyetraceError(resource.job.error)
        return resource

    def copy(self, copy_id: str, format: str | None = None) -> Delivery:
        """A copy's file. Its fetch is logged."""
        request = partial(deliveries.request, self.store, self.caller, copy_id, format)
        while not isinstance(found := request(), Delivery):
            self.done(found)
        deliveries.log(self.store, self.caller, "copy.fetched", found, range(found.size), copy_id=copy_id)
        return found

    def result(self, trace: Trace) -> findings.Result:
        with self.store.database.reading() as session:
            return findings.result(session, trace)
