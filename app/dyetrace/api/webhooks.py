"""/v1/webhooks: being told of finished jobs, plays and downloads."""

from datetime import datetime
from typing import get_args

from pydantic import BaseModel, ConfigDict, Field

from dyetrace.api.context import Call, Paged, Post
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import Page, Text
from dyetrace.services import access
from dyetrace.services.jobs import webhooks
from dyetrace.store import tables

router = guarded("webhooks", tables.Scope.ADMIN)
ROUTERS = (router,)


class Events(BaseModel, extra="forbid"):
    events: list[webhooks.Event]


class Subscription(BaseModel, extra="forbid"):
    url: Text = Field(examples=["https://example.com/hooks/dyetrace"])
    events: list[webhooks.Event] = Field(list(get_args(webhooks.Event)), description="What it is to hear of")


class Webhook(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    url: str
    events: list[webhooks.Event]
    created_at: datetime
    last_error: str | None = Field(description="Null if the last notice arrived")


class NewWebhook(Webhook):
    secret: str = Field(description="What its notices are signed with, as Standard Webhooks lays down")


@router.post("/webhooks", status_code=201)
def create_webhook(call: Post, subscription: Subscription) -> NewWebhook:
    """Have this URL told when a job is done or has failed, and when a play or a download by link starts."""
    row, secret = webhooks.create(call.store, call.caller, subscription.url, subscription.events)
    return NewWebhook(**dict(Webhook.model_validate(row)), secret=secret)


@router.get("/webhooks")
def list_webhooks(call: Call, paging: Paged) -> Page[Webhook]:
    rows = access.page(call.store, call.caller, tables.Webhook, paging)
    return Page[Webhook].of([Webhook.model_validate(row) for row in rows], paging.limit)


@router.patch("/webhooks/{id}")
def amend_webhook(call: Call, id: str, change: Events) -> Webhook:
    return Webhook.model_validate(webhooks.subscribe(call.store, call.caller, id, change.events))


@router.delete("/webhooks/{id}", status_code=204)
def delete_webhook(call: Call, id: str) -> None:
    webhooks.remove(call.store, call.caller, id)
