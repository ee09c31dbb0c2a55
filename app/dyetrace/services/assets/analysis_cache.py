"""Caching the work that all of an asset's copies share. It is as secret as the master, and goes with it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dyetrace.services import files
from dyetrace.services.assets.source import Source
from dyetrace.services.jobs.context import JobContext
from dyetrace.store.tables import Asset, File, Role, Status


def with_analysis_cache(context: JobContext, asset: Asset, source: Source) -> Source:
    """The source with its analysis cache, if it can have one. A cache that is missing is made now."""
    path = _fetched(context, asset.job.file(Role.CACHE)) or _fetched(
        context, write_analysis_cache(context, asset, source)
    )
    return replace(source, parameters=replace(source.parameters, analysis_cache=path))


def write_analysis_cache(context: JobContext, asset: Asset, source: Source) -> File | None:
    store, path = context.store, context.scratch / "analysis"
    if asset.assembled or not source.medium.write_analysis_cache(source.master, path):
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
    """One that is lost or cut short is given up."""
    if not file:
        return None
    with suppress(FileNotFoundError):
        if (path := context.store.blobs.fetch(file.name, context.scratch)).stat().st_size == file.size:
            return path
    with context.store.database.writing() as session:
        files.release(session, File.name == file.name)
    return None
