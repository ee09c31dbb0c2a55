"""Shapes that several routes share."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import BaseModel, Field

from dyetrace.store.tables import Status, Worked

Item = TypeVar("Item", bound=BaseModel)

AssetId = Annotated[str, Field(examples=["ast_0657d1f3a2c4e89b1f60c27d54aa13"])]
CopyId = Annotated[str, Field(examples=["cpy_0657d1f4107b52e03a9c41d8f27b65"])]
RecipientName = Annotated[str, Field(examples=["ana@example.com"])]


class Work(BaseModel):
    """A resource that takes time to finish."""

    id: str
    status: Status
    error: str | None = Field(description="Why it failed, if it did", examples=[None])
    created_at: datetime

    @staticmethod
    def progress(row: Worked) -> dict[str, Any]:
        return {"id": row.id, "status": row.job.status, "error": row.job.error, "created_at": row.created_at}


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass it as `after` for the next page; null on the last")

    @classmethod
    def of(cls, items: Sequence[Item], limit: int, cursor: str = "id") -> Self:
        return cls(items=list(items), next=str(getattr(items[-1], cursor)) if len(items) == limit else None)
