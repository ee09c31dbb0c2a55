"""Caching the analysis that an asset's copies share. It is as secret as the master, and deleted with it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dyetrace.copying import asset as copying
from dyetrace.core import scratch_space
from dyetrace.services import files, verified
from dyetrace.services.jobs.context import JobContext
from dyetrace.store.tables import Asset, File, Role, Status


def with_analysis_cache(context: JobContext, asset: Asset, loaded: copying.Asset) -> copying.Asset:
    """The asset with its analysis cache, if it can have one. A cache that is missing is made now."""
    main, *covers = loaded.tracks
    path = _fetched(context, asset.job.file(Role.CACHE)) or _fetched(
        context, write_analysis_cache(context, asset, main)
    )
    return replace(
        loaded, tracks=[replace(main, parameters=replace(main.parameters, analysis_cache=path)), *covers]
    )


def write_analysis_cache(context: JobContext, asset: Asset, main: copying.Track) -> File | None:
    store, path = context.store, context.scratch / "analysis"
    if asset.assembled or not main.carrier.write_analysis_cache(main.master(), path):
        return None
    file = files.put(store, Role.CACHE, path)
    with store.database.writing() as session:
        still = session.get(Asset, asset.id)
        if still and not still.deleted_at and still.job.status != Status.FAILED:
            files.give(session, asset.job_id, file, store.settings.render_cache_seconds)
            return file
        files.release(session, File.name == file.name)
    return None


def _fetched(context: JobContext, file: File | None) -> Path | None:
    """None if the cache is missing or damaged."""
    if not file:
        return None
    if context.store.settings.s3_url:
        scratch_space.reserve(file.size)
    with suppress(verified.CacheLostError):
        path = verified.fetch(context.store, file, context.scratch)
        files.touch(context.store, [file])
        return path
    return None
