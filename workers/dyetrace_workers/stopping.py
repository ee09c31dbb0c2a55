"""What a runner does with its running jobs when it is told to stop."""

from dyetrace.services.jobs import leases
from dyetrace.store.opening import Store
from dyetrace.store.tables import Job, Status


def hand_back(store: Store, job_id: str) -> bool:
    """Queue a running job again, without counting the attempt. False if it is not running.

    The supervising process does this, because the child may be deep in native code, and be killed before it
    can react. A child that lives on finds its lease gone and drops the work.
    """
    with store.database.reading() as session:
        job = session.get(Job, job_id)
    if job is None or job.status != Status.RUNNING:
        return False
    leases.put_off(store, job)
    return True
