"""The routes to get and to cancel a resource, which are the same for all that have a job."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter
from sqlalchemy import ColumnElement

from dyetrace.api.context import Call, Context, Post
from dyetrace.api.schemas import Work
from dyetrace.services import access
from dyetrace.services.jobs import jobs
from dyetrace.services.jobs.jobs import Resource
from dyetrace.store.tables import Status, Worked


def add_job_routes(
    reading: APIRouter,
    cancelling: APIRouter,
    table: type[Resource],
    model: type[Work],
    shown: Callable[[Context, Resource], Work],
) -> None:
    name = table.__name__.lower()

    @reading.get(f"/{name}s/{{id}}", name=f"get_{name}", response_model=model)
    def get(call: Call, id: str) -> Any:
        return shown(call, access.find(call.store, call.caller, table, id))

    @cancelling.post(f"/{name}s/{{id}}/cancel", name=f"cancel_{name}", response_model=model)
    def cancel(call: Post, id: str) -> Any:
        """End it if it is queued or running. Its status becomes `failed`, and its upload is deleted."""
        return shown(call, jobs.cancel(call.store, call.caller, table, id))


def in_status(table: type[Worked], status: Status | None) -> ColumnElement[bool] | None:
    return table.job.has(status=status) if status else None
