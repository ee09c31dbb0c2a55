"""A part of a leak beside an accused's copy, as the report and the console show it."""

from pydantic import BaseModel, Field


class Exhibit(BaseModel):
    asset_id: str
    track: int = Field(description="0 for the master itself, and from 1 for its covers")
    recipient: str
    copy_id: str
    file: int = Field(description="The place of the part's file among those that were sent, from 0")
    part: int = Field(description="The place of the part in the trace's `parts`")
    locator: str
    leak_picture: str | None = Field(serialization_alias="leak", description="A data URI")
    copy_picture: str | None = Field(serialization_alias="copy", description="A data URI")
    caption: str = Field(description="Plain text")


class Exhibits(BaseModel):
    items: list[Exhibit]
    left_out: int = Field(description="How many more there would be without a limit")
