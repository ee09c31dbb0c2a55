"""/v1/assets: registering masters."""

from functools import partial
from typing import Annotated, Any, Self

from fastapi import Query, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from dyetrace.api.context import ONE_FILE, Call, Multipart, Paged, Post, Wait, accepted_as, created
from dyetrace.api.download import download
from dyetrace.api.filters import Search, found
from dyetrace.api.gate import guarded
from dyetrace.api.resources import add_job_routes, in_status
from dyetrace.api.schemas import AssetId, Page, Text, Work
from dyetrace.codes.tardos.words import LONGEST_CODE
from dyetrace.errors import UnusableInputError
from dyetrace.services import access
from dyetrace.services.assets import assets, forecasts
from dyetrace.services.delivery import deliveries
from dyetrace.store import tables
from dyetrace.store.tables import Scope, Status

registering = guarded("assets", Scope.DISTRIBUTE)
reading = guarded("assets", Scope.DISTRIBUTE, Scope.TRACE, Scope.MASTERS, Scope.ADMIN)
unmarked = guarded("assets", Scope.MASTERS)
deleting = guarded("assets", Scope.ADMIN)
ROUTERS = (registering, reading, unmarked, deleting)


class Forecast(BaseModel):
    """What a trace can be expected to do, nine times in ten, after everyday re-encoding and at 1e-6."""

    model_config = ConfigDict(from_attributes=True)

    recipients: int = Field(description="The present number, which the forecast is for", examples=[1000])
    largest_coalition: int = Field(description="Of which at least one member is accused", examples=[12])
    smallest_excerpt: float | None = Field(description="That names a lone leaker, in `unit`", examples=[2.0])
    smallest_share: float | None = Field(description="The same, as a share of the master", examples=[0.01])
    unit: str = Field(examples=["seconds"])
    warning: str | None = Field(description="Set if even a whole copy may not trace", examples=[None])


class Track(BaseModel):
    """A part of an asset that carries a mark of its own."""

    model_config = ConfigDict(from_attributes=True)

    carrier: str = Field(examples=["audio"])
    version: int = Field(description="Of the carrier's format", examples=[1])
    length: int = Field(description="Its share of the code, in symbols", examples=[8192])
    strength: float = Field(examples=[1.0])


class Asset(Work):
    """What follows `assembled` is null until the asset is done."""

    id: AssetId
    title: str | None = Field(examples=["Night Drive (final mix)"])
    file_name: str | None = Field(description="As it was sent", examples=["night-drive.flac"])
    master_sha256: str
    assembled: bool
    medium: str | None = Field(description="audio, image, text, or code for a bare code", examples=["audio"])
    format: str | None = Field(None, description="What copies come as by default", examples=["flac"])
    formats: list[str] | None = Field(None, description="What `format=` takes", examples=[["flac", "mp3"]])
    properties: dict[str, Any] | None = Field(None, description="What was found of the master")
    notes: list[str] | None = Field(None, description="What a copy cannot keep of its master", examples=[[]])
    code_length: int | None = Field(None, examples=[8192])
    strength: float | None = Field(None, description="Above 1 if the trial needed more", examples=[1.0])
    tracks: list[Track] | None = Field(None, description="The master itself, and then its covers")
    recipient_count: int | None = Field(None, examples=[1000])
    forecast: Forecast | None = None

    @classmethod
    def of(cls, row: tables.Asset) -> Self:
        shown = ("format", "formats", "properties", "notes", "code_length", "recipient_count")
        known = {
            name: getattr(row, name)
            for name in ("title", "file_name", "master_sha256", "assembled", "medium")
        }
        if registration := row.registration:
            known |= {name: getattr(registration, name) for name in shown}
            known |= {"strength": registration.tracks[0].strength, "tracks": registration.tracks}
            known["forecast"] = forecasts.forecast(registration.trial, registration.recipient_count)
        return cls(**cls.state(row), **known)


class Submission(BaseModel, extra="forbid"):
    file: UploadFile | None = Field(None, description="The master: audio, a picture or a text")
    code_length: int | None = Field(
        None,
        ge=1,
        le=LONGEST_CODE,
        description="For a bare code, with no file",
        examples=[""],  # or the form at /docs would fill in a length, and no file could be sent with it
    )
    title: Text | None = Field(
        None, description="By default its title tag, or its file's name", examples=[""]
    )
    assembled: bool = Field(
        False, description="For a long recording: encode it once, and serve copies at once"
    )


class Retitling(BaseModel, extra="forbid"):
    title: Text | None = Field(
        None, description="Recipients' files and reports go by it", examples=["Night Drive"]
    )


@registering.post("/assets", status_code=201, responses=accepted_as(Asset), dependencies=ONE_FILE)
async def register_asset(call: Post, wait: Wait, form: Annotated[Submission, Multipart]) -> Asset:
    """Keep a master, and check with a trial copy that its copies can be traced."""
    if form.file and not form.code_length:
        submit = partial(
            assets.submit,
            call.store,
            call.caller,
            form.file.file,
            title=form.title,
            file_name=form.file.filename,
            assembled=form.assembled,
        )
    elif form.code_length and not form.file:
        submit = partial(assets.submit_bare_code, call.store, call.caller, form.code_length, title=form.title)
    else:
        raise UnusableInputError(
            "Send a multipart form with either the master in `file` (with curl, `-F file=@PATH`), or"
            " `code_length` for a bare code."
        )
    return await run_in_threadpool(Asset.of, await created(call, submit, wait))


@reading.get("/assets")
def list_assets(
    call: Call,
    paging: Paged,
    status: Status | None = None,
    medium: str | None = None,
    search: Search = None,
    title: Annotated[str | None, Query(description="The same as `search`")] = None,
    master_sha256: str | None = None,
) -> Page[Asset]:
    table = tables.Asset
    rows = access.page(
        call.store,
        call.caller,
        table,
        paging,
        table.deleted_at.is_(None),
        in_status(table, status),
        table.medium == medium if medium else None,
        found(table, search, title),
        table.master_sha256 == master_sha256 if master_sha256 else None,
    )
    return Page[Asset].of([Asset.of(row) for row in rows], paging.limit)


@registering.patch("/assets/{id}")
def retitle_asset(call: Call, id: str, retitling: Retitling) -> Asset:
    return Asset.of(assets.retitle(call.store, call.caller, id, retitling.title))


add_job_routes(reading, registering, tables.Asset, Asset, lambda call, row: Asset.of(row))


@unmarked.get("/assets/{id}/master", response_class=Response)
async def read_master(call: Call, id: str) -> Response:
    """The master as it was uploaded, with no mark. Each reading is logged."""
    asset = await run_in_threadpool(access.find, call.store, call.caller, tables.Asset, id)
    master = deliveries.of_file(call.store, assets.master_of(asset), asset.id)
    return await download(
        call.request,
        master,
        partial(deliveries.log, call.store, call.caller, "asset.read", master, asset_id=id),
    )


@deleting.delete("/assets/{id}", status_code=204)
def delete_asset(
    call: Call,
    id: str,
    confirm: Annotated[str | None, Query(description="The asset's id again, if it has copies")] = None,
) -> None:
    """Destroy the master and its key. Its copies can never be fetched or traced again."""
    assets.delete(call.store, call.caller, id, confirmed=confirm == id)
