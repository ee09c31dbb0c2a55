"""A leak beside an accused's copy, as the report and the console show it."""

from pydantic import BaseModel, Field

from dyetrace.tracing.result import Accused, Result


class Exhibit(BaseModel):
    asset_id: str
    recipient: str
    copy_id: str
    file: int = Field(description="Its place among the files that were sent, from 0")
    leak_picture: str | None = Field(serialization_alias="leak", description="A data URI")
    copy_picture: str | None = Field(serialization_alias="copy", description="A data URI")
    caption: str = Field(description="Plain text")


class Exhibits(BaseModel):
    items: list[Exhibit]
    left_out: int = Field(description="How many more there would be without a limit")


def copies_of(result: Result, accused: Accused) -> list[str]:
    """The ids of the copies on which someone is accused, the most telling first."""
    alone = (each for found in result.assets for each in found.accused if each.recipient == accused.recipient)
    return accused.pooled_copy_ids or list(
        dict.fromkeys([accused.copy_id, *(each.copy_id for each in alone)])
    )
