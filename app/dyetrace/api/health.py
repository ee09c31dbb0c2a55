"""Probes for supervisors. They need no key."""

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel

from dyetrace.store.opening import Store

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str = "ok"


@router.get("/healthz")
async def is_alive() -> Health:
    return Health()


@router.get("/readyz")
def is_ready(request: Request) -> Health:
    """Whether work can be accepted, which takes the database."""
    store: Store = request.app.state.store
    if not store.database.answers():
        raise HTTPException(503, "The database does not answer.")
    return Health()
