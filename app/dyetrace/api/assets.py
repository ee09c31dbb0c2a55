"""/v1/assets: registering masters."""

from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, UploadFile
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from dyetrace.api.context import After, Call, Limit, Multipart, Wait, accepted_as, created
from dyetrace.api.schemas import AssetId, Page, Work
from dyetrace.errors import UnusableInputError
from dyetrace.services import access, assets, forecasts
from dyetrace.store import tables
from dyetrace.text.bare import LONGEST_CODE

router = APIRouter(prefix="/v1/assets", tags=["assets"])


class Forecast(BaseModel):
    """What a trace can be expected to do, nine times in ten, after everyday re-encoding and at 1e-6."""

    model_config = ConfigDict(from_attributes=True)

    recipients: int = Field(description="The present number, which the forecast is for", examples=[1000])
    largest_coalition: int = Field(description="Of which at least one member is accused", examples=[12])
    smallest_excerpt: float | None = Field(description="That names a lone leaker, in `unit`", examples=[2.0])
    smallest_share: float | None = Field(description="The same, as a share of the master", examples=[0.01])
    unit: str = Field(examples=["seconds"])
    warning: str | None = Field(description="Set if even a whole copy may not trace", examples=[None])


class Asset(Work):
    """What follows `master_sha256` is null until the asset is done."""

    id: AssetId
    title: str | None = Field(examples=["Night Drive (final mix)"])
    master_sha256: str
    medium: str | None = Field(description="audio, image, text, or code for a bare code", examples=["audio"])
    format: str | None = Field(None, description="What copies come as by default", examples=["flac"])
    formats: list[str] | None = Field(None, description="What `format=` takes", examples=[["flac", "mp3"]])
    properties: dict[str, Any] | None = Field(None, description="What was found of the master")
    code_length: int | None = Field(None, examples=[8192])
    strength: float | None = Field(None, description="Above 1 if the trial needed more", examples=[1.0])
    recipient_count: int | None = Field(None, examples=[1000])
    forecast: Forecast | None = None

    @classmethod
    def of(cls, row: tables.Asset) -> Self:
        shown = ("format", "formats", "properties", "code_length", "strength", "recipient_count")
        registered = {}
        if registration := row.registration:
            registered = {name: getattr(registration, name) for name in shown}
            registered["forecast"] = forecasts.forecast(registration.trial, registration.recipient_count)
        return cls(
            **cls.progress(row),
            title=row.title,
            master_sha256=row.master_sha256,
            medium=row.medium,
            **registered,
        )


class Submission(BaseModel, extra="forbid"):
    file: UploadFile | None = Field(None, description="The master: audio, a picture or a text")
    code_length: int | None = Field(
        None,
        ge=1,
        le=LONGEST_CODE,
        description="For a bare code, with no file",
        examples=[""],  # or the form at /docs would fill in a length, and no file could be sent with it
    )
    title: str | None = Field(None, max_length=1000, examples=["Night Drive (final mix)"])


@router.post("", status_code=201, responses=accepted_as(Asset))
async def register_asset(call: Call, wait: Wait, form: Annotated[Submission, Multipart]) -> Asset:
    """Keep a master, and check with a trial copy that its copies can be traced."""
    if form.file and not form.code_length:
        submit = partial(assets.submit, call.store, call.caller, form.file.file, title=form.title)
    elif form.code_length and not form.file:
        submit = partial(assets.submit_bare_code, call.store, call.caller, form.code_length, title=form.title)
    else:
        raise UnusableInputError(
            "Send a multipart form with either the master in `file` (with curl, `-F file=@PATH`), or"
            " `code_length` for a bare code."
        )
    return await run_in_threadpool(Asset.of, await created(call, submit, wait))


@router.get("")
def list_assets(call: Call, after: After = "", limit: Limit = 100) -> Page[Asset]:
    rows = access.page(call.store, call.caller, tables.Asset, after=after, limit=limit)
    return Page[Asset].of([Asset.of(row) for row in rows], limit)


@router.get("/{asset_id}")
def get_asset(call: Call, asset_id: str) -> Asset:
    return Asset.of(access.find(call.store, call.caller, tables.Asset, asset_id))
