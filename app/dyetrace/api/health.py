"""Probes for supervisors, which need no key, and metrics, which do."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from pydantic import BaseModel

from dyetrace.api.context import Call
from dyetrace.api.gate import guarded
from dyetrace.errors import UnavailableError
from dyetrace.services.admin.metrics import job_counts
from dyetrace.store.opening import Store
from dyetrace.store.tables import Scope

probes = APIRouter(tags=["health"])
metrics = guarded("health", Scope.ADMIN, prefix="")
ROUTERS = (probes, metrics)


class Health(BaseModel):
    status: str = "ok"


@probes.get("/healthz")
async def is_alive() -> Health:
    return Health()


@probes.get("/readyz")
def is_ready(request: Request) -> Health:
    """Whether the database, the blob store and the broker answer, and the disk has room."""
    store: Store = request.app.state.store
    if troubles := store.troubles() + request.app.state.runner.troubles():
        raise UnavailableError(" ".join(troubles))
    return Health()


@metrics.get("/metrics", response_class=Response)
def read_metrics(call: Call) -> Response:
    """For Prometheus: this process's requests, and the whole deployment's jobs."""
    counted, shared = job_counts(call.store, call.caller), CollectorRegistry()
    jobs = Gauge("dyetrace_jobs", "Jobs on record", ["kind", "status"], registry=shared)
    for labels, count in counted.jobs.items():
        jobs.labels(*labels).set(count)
    Gauge("dyetrace_longest_wait_seconds", "Age of the oldest queued job", registry=shared).set(
        counted.longest_wait_seconds
    )
    Gauge("dyetrace_notices_pending", "Webhook notices not yet taken", registry=shared).set(counted.notices)
    return Response(generate_latest() + generate_latest(shared), media_type=CONTENT_TYPE_LATEST)
