"""Request and response models that several routes share."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from dyetrace.services.people.members import LONGEST_NAME
from dyetrace.store.tables import Status, Worked

MOST_RECIPIENTS_PER_CALL = 10_000
LONGEST_PROSE = 20_000
YEARS = range(1970, 9000)

Item = TypeVar("Item", bound=BaseModel)


def _storable(text: str) -> str:
    if text.isspace() or "\0" in text:
        raise ValueError("it cannot be blank or hold a NUL character")
    return text


def _in_utc(time: datetime) -> datetime:
    if time.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return time.astimezone(UTC)


Text = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME), AfterValidator(_storable)]
Prose = Annotated[str, Field(min_length=1, max_length=LONGEST_PROSE), AfterValidator(_storable)]
Time = Annotated[AwareDatetime, AfterValidator(_in_utc)]
AssetId = Annotated[Text, Field(examples=["ast_0657d1f3a2c4e89b1f60c27d54aa13"])]
CopyId = Annotated[str, Field(examples=["cpy_0657d1f4107b52e03a9c41d8f27b65"])]
RecipientName = Annotated[str, Field(examples=["ana@example.com"])]
Recipients = Annotated[
    list[Text],
    Field(max_length=MOST_RECIPIENTS_PER_CALL, examples=[["ana@example.com", "ben@example.com"]]),
]


TypedList = Annotated[
    str | None,
    AfterValidator(lambda text: text and _storable(text)),
    Field(description="In place of `recipients`: a list as it was typed or pasted", examples=[None]),
]


class LeftOut(BaseModel):
    recipient: RecipientName
    reason: Literal["revoked", "erased"]

    @classmethod
    def each_of(cls, reasons: Mapping[str, str]) -> list[Self]:
        return [cls.model_validate({"recipient": name, "reason": str(why)}) for name, why in reasons.items()]


class Work(BaseModel):
    """A resource that takes time to finish."""

    id: str
    status: Status
    progress: float = Field(description="From 0 to 1", examples=[1.0])
    error: str | None = Field(description="Why it failed, if it did", examples=[None])
    created_at: datetime

    @staticmethod
    def state(row: Worked) -> dict[str, Any]:
        job = {"status": row.job.status, "progress": round(row.job.progress, 3), "error": row.job.error}
        return {"id": row.id, "created_at": row.created_at, **job}


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass it as `after` for the next page; null on the last")

    @classmethod
    def of(cls, items: Sequence[Item], limit: int, cursor: str = "id") -> Self:
        return cls(items=list(items), next=str(getattr(items[-1], cursor)) if len(items) == limit else None)
