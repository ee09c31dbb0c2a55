"""/v1/keys: a workspace's API keys."""

from datetime import datetime

from pydantic import BaseModel, Field

from dyetrace.api.context import Call, Context, Paged, Post
from dyetrace.api.filters import Search, found
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import Page, Text
from dyetrace.services import access
from dyetrace.services.admin import keys
from dyetrace.store.tables import ApiKey, Scope

anyones = guarded("keys", *Scope)
router = guarded("keys", Scope.ADMIN)
ROUTERS = (anyones, router)


class Grant(BaseModel, extra="forbid"):
    name: Text = Field(description="Who or what will use it", examples=["the shop"])
    scopes: list[Scope] = Field(min_length=1, examples=[[Scope.DISTRIBUTE]])
    calls_per_minute: int | None = Field(
        None, ge=1, le=10**9, description="No limit if absent", examples=[600]
    )


class Key(BaseModel):
    id: str
    name: str
    scopes: list[Scope]
    calls_per_minute: int | None
    created_at: datetime
    revoked_at: datetime | None
    last_used_at: datetime | None = Field(description="To within a minute")
    is_command_line: bool = Field(description="It only names commands in the log, and is no key to call with")
    is_revocable: bool = Field(description="Not the first key, the command line, or the last admin key")


class NewKey(Key):
    key: str = Field(description="It is not stored, so it cannot be shown again")


def _shown(call: Context, *rows: ApiKey) -> list[Key]:
    objections, own = keys.objections(call.store, rows), Key.model_fields.keys() - {"is_revocable"}
    return [
        Key(
            **{name: getattr(row, name) for name in own},
            is_revocable=not (row.revoked_at or objections[row.id]),
        )
        for row in rows
    ]


@anyones.get("/me")
def get_own_key(call: Call) -> Key:
    return _shown(call, access.find(call.store, call.caller, ApiKey, call.caller.key_id))[0]


@router.post("/keys", status_code=201)
def create_key(call: Post, grant: Grant) -> NewKey:
    """Make a key for this workspace, with no scope that your own lacks."""
    row, key = keys.grant(call.store, call.caller, grant.name, grant.scopes, grant.calls_per_minute)
    return NewKey(**dict(*_shown(call, row)), key=key)


@router.get("/keys")
def list_keys(call: Call, paging: Paged, revoked: bool | None = None, search: Search = None) -> Page[Key]:
    state = None if revoked is None else ApiKey.revoked_at.is_not(None) == revoked
    rows = access.page(call.store, call.caller, ApiKey, paging, state, found(ApiKey, search))
    return Page[Key].of(_shown(call, *rows), paging.limit)


@router.delete("/keys/{id}", status_code=204)
def revoke_key(call: Call, id: str) -> None:
    keys.withdraw(call.store, call.caller, id)
