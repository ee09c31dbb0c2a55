"""/v1/webhooks: being told when a job has finished."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from dyetrace.api.context import Call, Paged, Post
from dyetrace.api.gate import guarded
from dyetrace.api.schemas import Page, Text
from dyetrace.services import access
from dyetrace.services.jobs import webhooks
from dyetrace.store import tables

router = guarded("webhooks", tables.Scope.ADMIN)
ROUTERS = (router,)


class Subscription(BaseModel, extra="forbid"):
    url: Text = Field(examples=["https://example.com/hooks/dyetrace"])


class Webhook(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    url: str
    created_at: datetime
    last_error: str | None = Field(description="Null if the last notice arrived")


class NewWebhook(Webhook):
    secret: str = Field(description="What its notices are signed with, as Standard Webhooks lays down")


@router.post("/webhooks", status_code=201)
def create_webhook(call: Post, subscription: Subscription) -> NewWebhook:
    """Have each asset, trace, mark and detection announced to this URL when it is done or has failed."""
    row, secret = webhooks.create(call.store, call.caller, subscription.url)
    return NewWebhook(**dict(Webhook.model_validate(row)), secret=secret)


@router.get("/webhooks")
def list_webhooks(call: Call, paging: Paged) -> Page[Webhook]:
    rows = access.page(call.store, call.caller, tables.Webhook, paging)
    return Page[Webhook].of([Webhook.model_validate(row) for row in rows], paging.limit)


@router.delete("/webhooks/{id}", status_code=204)
def delete_webhook(call: Call, id: str) -> None:
    webhooks.remove(call.store, call.caller, id)
