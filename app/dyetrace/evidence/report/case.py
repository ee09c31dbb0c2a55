"""All that a report says, as data."""

from datetime import datetime

from pydantic import BaseModel, Field

from dyetrace.evidence.chain import Head
from dyetrace.evidence.delivery import Deliveries
from dyetrace.evidence.exhibits import Exhibit
from dyetrace.tracing.result import Result


class LeakFile(BaseModel):
    name: str
    sha256: str
    size: int


class AssetRecord(BaseModel):
    title: str | None
    master_sha256: str
    format_version: int
    registered_at: datetime
    deleted_at: datetime | None
    traces: int = Field(description="How many have found it by now")


class Event(BaseModel):
    """An entry of the log about a copy."""

    sequence: int
    kind: str = Field(description="issued, fetched, played or shown")
    at: datetime
    by: str = Field(description="The id of the link that was used, or else of the API key")
    sent: int | None = Field(description="Bytes, if it is a fetch")
    size: int | None
    is_after_trace: bool


class History(BaseModel):
    """How a copy was delivered. ``first`` and ``last`` list fetches and plays. The rest are only counted."""

    accused: str
    recipient: str = Field(description="As the copy was issued, which may be another spelling")
    is_erased: bool
    copy_id: str
    asset_id: str
    issue: Event
    first: list[Event]
    last: list[Event]
    fetches: int
    plays: int
    partial_fetches: int
    fetches_before_trace: int
    fetchers: list[tuple[str, int]] = Field(description="The busiest keys and links, with their fetches")
    fetcher_count: int
    key_names: dict[str, str]


class Case(BaseModel):
    trace_id: str
    traced_at: datetime
    exported_at: datetime
    dyetrace_version: str
    result: Result = Field(description="Without leads")
    named_asset_id: str | None
    files: list[LeakFile]
    assets: dict[str, AssetRecord]
    exhibits: list[Exhibit]
    exhibits_left_out: int
    histories: list[History]
    deliveries: Deliveries
    others_left_out: int | None = Field(description="Null unless the report is about one accused alone")
    copies_without_history: int
    head: Head
    signer_fingerprint: str
