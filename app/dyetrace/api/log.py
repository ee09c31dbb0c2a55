"""/v1/log: the workspace's hash-chained record."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from dyetrace.api.context import Call, Limit
from dyetrace.api.schemas import Page
from dyetrace.services import audit

router = APIRouter(prefix="/v1/log", tags=["log"])


class LogEntry(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    sequence: int = Field(examples=[1002])
    body: str = Field(
        description="The entry as JSON, in the very text that was hashed",
        examples=['{"at":"2027-01-02T10:00:00+00:00","copy_id":"cpy_...","event":"copy.fetched"}'],
    )
    hash: str = Field(description="SHA-256 of the previous entry's hash followed by `body`")


@router.get("")
def read_log(
    call: Call,
    after: Annotated[int, Query(ge=0, lt=2**63, description="The `next` of the page before")] = 0,
    limit: Limit = 100,
) -> Page[LogEntry]:
    """What was registered, issued, fetched and traced, and by which key, oldest first."""
    rows = audit.entries(call.store, call.caller, after=after, limit=limit)
    return Page[LogEntry].of([LogEntry.model_validate(row) for row in rows], limit, "sequence")
