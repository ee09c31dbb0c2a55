"""/v1/log: the workspace's hash-chained record."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import CompoundSelect

from dyetrace.api.context import Call, Limit, Order
from dyetrace.api.filters import Person
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import Page
from dyetrace.services.admin import audit
from dyetrace.services.people import history
from dyetrace.store.tables import Scope

router = guarded("log", Scope.ADMIN)
ROUTERS = (router,)


class LogEntry(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    sequence: int = Field(examples=[1002])
    body: str = Field(
        description="The entry as JSON, in the very text that was hashed",
        examples=['{"at":"2027-01-02T10:00:00+00:00","copy_id":"cpy_...","event":"copy.fetched"}'],
    )
    hash: str = Field(description="SHA-256 of the previous entry's hash followed by the SHA-256 of `body`")


@router.get("/log")
def read_log(
    call: Call,
    person: Person,
    after: Annotated[int, Query(ge=0, lt=2**63, description="The `next` of the page before")] = 0,
    limit: Limit = 100,
    order: Order = "oldest",
    about: Annotated[str | None, Query(description="The id of an asset, copy, trace or the like")] = None,
) -> Page[LogEntry]:
    """What was registered, issued, fetched and traced, and by which key."""
    subjects: list[list[str] | CompoundSelect[str]] = [[about]] if about else []
    subjects += [] if person is None else [history.subjects(person)]
    rows = audit.entries(
        call.store, call.caller, after=after, limit=limit, newest_first=order == "newest", about=subjects
    )
    return Page[LogEntry].of([LogEntry.model_validate(row) for row in rows], limit, "sequence")
