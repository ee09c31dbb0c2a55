"""The disk budget, which caches and the scratch space of running jobs share.

Caches are evicted, least recently used first, to stay within the budget and to keep part of the disk free.
Only files whose role is `Role.CACHE` are ever evicted, and all of those can be made again.
"""

from collections import defaultdict
from datetime import timedelta

from pydantic import ByteSize
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from dyetrace.core.scratch_space import LEAST_FREE_BYTES, NoRoomError, require_free
from dyetrace.services import files
from dyetrace.store.opening import Store
from dyetrace.store.tables import FINISHED, Asset, Copy, File, Job, Render, Role, Status, now

# Of the room that caches could take, this share is kept free for work whose size is not known beforehand.
SPARE_SHARE, LEAST_SPARE_BYTES, MOST_SPARE_BYTES = 0.25, 2**25, 2**31
SMALL_SHARE = 0.1  # a job that needs less of the free space does not wait for other jobs
GRACE = timedelta(seconds=2)  # for the request that waits for a new file to open it


def make_room(store: Store, incoming: int = 0, reserved: int = 0) -> None:
    """Evict caches until ``incoming`` bytes fit on the disk, and ``reserved`` more fit in the budget."""
    with store.database.reading() as session:
        cached = _total(session, select(File.size).filter_by(role=Role.CACHE).where(File.job_id.is_not(None)))
        excess = cached + _total(session, _reservations()) + reserved - store.settings.disk_budget
    if not store.settings.s3_url:
        free = store.scratch.free_bytes()
        spare = min(max(LEAST_SPARE_BYTES, int(SPARE_SHARE * (free + cached))), MOST_SPARE_BYTES)
        excess = max(excess, incoming + spare - free)
    if cached and excess > 0:
        evict(store, excess)


def evict(store: Store, size: float) -> None:
    """Remove at least ``size`` bytes of caches, or as many as can go now."""
    groups = defaultdict[str | None, list[File]](list)  # the pieces of a render go together
    with store.database.reading() as session:
        for file in session.scalars(_evictable().order_by(File.used_at.desc())):
            groups[file.job_id].append(file)
    names = []
    for group in reversed(groups.values()):
        if size <= 0 or group[0].used_at > now() - GRACE:
            break
        names += [file.name for file in group]
        size -= sum(file.size for file in group)
    for first in range(0, len(names), files.FILES_PER_PURGE):
        for name in (some := names[first : first + files.FILES_PER_PURGE]):
            store.blobs.remove(name)  # before the rows, since a full disk refuses any transaction
        with store.database.writing() as session:
            files.release(session, File.name.in_(some))


def reserve(store: Store, attempt: Job, size: int, held: int) -> bool:
    """Reserve ``size`` bytes of scratch space for a running job that has already reserved ``held``.

    Returns False if the job should wait for others to finish, and raises if that would not help.
    """
    budget, total = store.settings.disk_budget, held + size
    if total > budget:
        raise NoRoomError(
            f"This needs {ByteSize(total).human_readable()} of scratch space, and the budget is"
            f" {ByteSize(budget).human_readable()}. The operator can raise DYETRACE_DISK_BUDGET."
        )
    make_room(store, incoming=size, reserved=size)
    with store.database.writing() as session:
        others, free = (
            _total(session, _reservations().where(Job.id != attempt.id)),
            store.scratch.free_bytes(),
        )
        usable = free - LEAST_FREE_BYTES
        if size + others > usable and size > SMALL_SHARE * usable:
            evictable = (
                0 if store.settings.s3_url else _total(session, _evictable().with_only_columns(File.size))
            )
            require_free(size, free + others + evictable)
            return False
        if total + others > budget:
            return False
        if job := session.scalar(select(Job).filter_by(id=attempt.id, token=attempt.token)):
            job.scratch_bytes = max(job.scratch_bytes, total)
    return True


def _reservations() -> Select[int]:
    return select(Job.scratch_bytes).filter_by(status=Status.RUNNING)


def _evictable() -> Select[File]:
    """The caches of finished jobs, except the analysis caches that running renders use."""
    running = select(Job.id).filter_by(status=Status.RUNNING).correlate(None)
    in_use = select(Asset.job_id).join(Copy).join(Render).where(Render.job_id.in_(running))
    cached = select(File).join(Job).where(File.role == Role.CACHE)
    return cached.where(Job.status.in_(FINISHED), Job.id.not_in(in_use))


def _total(session: Session, sizes: Select[int]) -> int:
    return int(session.scalar(select(func.sum(sizes.subquery().c[0]))) or 0)
