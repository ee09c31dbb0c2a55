"""/v1/marks and /v1/detections: payloads that are read without the master."""

from functools import partial
from typing import Annotated, Any, Literal, Self

from fastapi import Response, UploadFile
from pydantic import BaseModel, Field, computed_field
from starlette.concurrency import run_in_threadpool

from dyetrace.api.context import ONE_FILE, Call, Multipart, Paged, Post, Wait, accepted_as, created
from dyetrace.api.download import download
from dyetrace.api.filters import Search, found
from dyetrace.api.gate import guarded
from dyetrace.api.resources import add_job_routes, in_status
from dyetrace.api.schemas import Page, Text, Time, Work
from dyetrace.core.odds import odds
from dyetrace.interfaces.embedding import STRENGTHS
from dyetrace.interfaces.finder import Content
from dyetrace.services import access
from dyetrace.services.delivery import deliveries
from dyetrace.services.marks import marks
from dyetrace.store import tables
from dyetrace.store.tables import Role, Scope, Status

marking = guarded("marks", Scope.MARK)
detecting = guarded("marks", Scope.DETECT)
ROUTERS = (marking, detecting)

Payload = Annotated[str, Field(examples=["0123456789abcdef"])]
Locator = Annotated[str, Field(examples=["album.zip/kit.pdf, page 3"])]
Scheme = Literal["spread", "wavelet", "tiles", "moments"]
EMPTY = [""]  # as the example, or the form at /docs would fill in a value


class Mark(Work):
    """What follows `payload` is settled once the mark is done."""

    id: str = Field(examples=["mrk_0657d1f3a2c4e89b1f60c27d54aa13"])
    file_name: str | None = Field(description="As it was sent", examples=["night-drive.flac"])
    payload: Payload
    scheme: str | None = Field(examples=["spread"])
    strength: float | None = Field(
        description="More than was asked for, if that did not read back", examples=[1.0]
    )
    format: str | None = Field(examples=["flac"])
    medium: str | None = Field(None, examples=["audio"])
    clarity: float | None = Field(
        None, description="As read back; 14 is the least that reads", examples=[61.2]
    )
    quality: dict[str, float] | None = Field(
        None, description="How faint the mark is", examples=[{"snr_db": 27.4}]
    )
    notes: list[str] | None = Field(None, description="What the file could not keep", examples=[[]])
    file_url: str
    file_expires_at: Time | None = Field(description="Null if there is no file, yet or any more")

    @classmethod
    def of(cls, row: tables.Mark) -> Self:
        file = row.job.file(Role.MARKED)
        return cls(
            **cls.state(row),
            **{name: getattr(row, name) for name in ("file_name", "payload", "scheme", "strength", "format")},
            **row.outcome or {},
            file_url=f"/v1/marks/{row.id}/file",
            file_expires_at=file.expires_at if file else None,
        )


class MarkedPart(BaseModel):
    """A recording or picture in the file, in which the mark was read."""

    locator: Locator
    sha256: str
    content: Content = Field(description="Whether this part is what was marked")


class DetectionNote(BaseModel):
    """Something in the file that was not searched, or not in full."""

    locator: Locator
    reason: str


class DetectedMark(BaseModel):
    payload: Payload
    scheme: str = Field(examples=["spread"])
    false_positive_bound: float = Field(
        description="Counts every guess that this detection made", examples=[2e-10]
    )
    content: Content = Field(
        description="Whether any of its parts is what was marked. A mark can be pasted on other content"
    )
    mark_id: str | None = Field(description="The mark that it stems from, if that is clear")
    clarity: float = Field(examples=[38.5])
    alignment: dict[str, Any] = Field(description="Where it was found, and what was undone")
    parts: list[MarkedPart] = Field([], description="In the file's order")

    @computed_field(description="The bound in words", examples=["1 in 5 billion"])  # type: ignore[prop-decorator]
    @property
    def odds(self) -> str:
        return odds(self.false_positive_bound)


class Detection(Work):
    id: str = Field(examples=["det_0657d2a91c30f4d7be52086a1c9e47"])
    file_name: str | None = Field(None, description="As it was sent", examples=["album.zip"])
    file_sha256: str
    marks: list[DetectedMark] = Field([], description="The clearest first; empty if there is none")
    notes: list[DetectionNote] = Field([], description="What could not be searched, and why")

    @classmethod
    def of(cls, row: tables.Detection) -> Self:
        return cls(**cls.state(row), file_sha256=row.file_sha256, **row.outcome or {})


class Marking(BaseModel, extra="forbid"):
    file: UploadFile = Field(description="Audio or a picture")
    payload: Text | None = Field(None, description="16 or 32 hex digits; random if absent", examples=EMPTY)
    scheme: Scheme | None = Field(
        None, description="By default `spread` for audio and `tiles` for pictures", examples=EMPTY
    )
    strength: float | None = Field(
        None, ge=STRENGTHS[0], le=STRENGTHS[1], description="1 is the usual", examples=EMPTY
    )
    format: Text | None = Field(None, description="By default the file's own", examples=EMPTY)


class DetectionRequest(BaseModel, extra="forbid"):
    file: UploadFile = Field(
        description="As it was found: audio, a picture, or a video, document, mail or archive"
    )
    scheme: Scheme | None = Field(None, description="Look for this one only", examples=EMPTY)


@marking.post("/marks", status_code=201, responses=accepted_as(Mark), dependencies=ONE_FILE)
async def mark_file(call: Post, wait: Wait, form: Annotated[Marking, Multipart]) -> Mark:
    """Put a payload in a file. It is read back from the very bytes that `file_url` gives."""
    options: dict[str, Any] = form.model_dump(exclude={"file"}) | {"name": form.file.filename}
    return Mark.of(
        await created(call, partial(marks.submit, call.store, call.caller, form.file.file, **options), wait)
    )


@marking.get("/marks")
def list_marks(
    call: Call,
    paging: Paged,
    status: Status | None = None,
    search: Search = None,
    payload: str | None = None,
    scheme: Scheme | None = None,
) -> Page[Mark]:
    table = tables.Mark
    filters = (
        found(table, search),
        table.payload == payload.lower() if payload else None,
        table.scheme == scheme if scheme else None,
    )
    rows = access.page(call.store, call.caller, table, paging, in_status(table, status), *filters)
    return Page[Mark].of([Mark.of(row) for row in rows], paging.limit)


add_job_routes(marking, marking, tables.Mark, Mark, lambda call, row: Mark.of(row))


@marking.get("/marks/{id}/file", response_class=Response)
async def fetch_marked_file(call: Call, id: str) -> Response:
    mark = await run_in_threadpool(access.find, call.store, call.caller, tables.Mark, id)
    file = deliveries.of_file(call.store, marks.file_of(mark), mark.id)
    return await download(
        call.request, file, partial(deliveries.log, call.store, call.caller, "mark.fetched", file, mark_id=id)
    )


@detecting.post("/detections", status_code=201, responses=accepted_as(Detection), dependencies=ONE_FILE)
async def detect_marks(call: Post, wait: Wait, form: Annotated[DetectionRequest, Multipart]) -> Detection:
    """Read the payloads of this workspace's marks from a file, which is not kept."""
    content, name = form.file.file, form.file.filename or "file"
    submit = partial(marks.submit_detection, call.store, call.caller, content, name=name, scheme=form.scheme)
    return Detection.of(await created(call, submit, wait))


@detecting.get("/detections")
def list_detections(
    call: Call, paging: Paged, status: Status | None = None, search: Search = None
) -> Page[Detection]:
    table = tables.Detection
    rows = access.page(call.store, call.caller, table, paging, in_status(table, status), found(table, search))
    return Page[Detection].of([Detection.of(row) for row in rows], paging.limit)


add_job_routes(detecting, detecting, tables.Detection, Detection, lambda call, row: Detection.of(row))
