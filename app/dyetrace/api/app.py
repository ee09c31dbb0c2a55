"""Puts the routes together into an application."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from dyetrace.api import (
    activity,
    assets,
    campaigns,
    console,
    copies,
    docs,
    evidence,
    health,
    keys,
    links,
    log,
    mail,
    marks,
    problems,
    recipients,
    traces,
    visits,
    webhooks,
)
from dyetrace.api.observing import Observed
from dyetrace.api.openapi import DocumentedApp
from dyetrace.api.proxies import BehindProxy
from dyetrace.services.jobs.jobs import Runner
from dyetrace.services.jobs.upkeep import sweeping
from dyetrace.store.opening import Store

ROUTED = (
    assets,
    copies,
    links,
    campaigns,
    mail,
    visits,
    activity,
    recipients,
    traces,
    evidence,
    marks,
    log,
    keys,
    webhooks,
    health,
    console,
    docs,
)
DESCRIPTION = """
Register a master, issue a copy to each recipient, and trace a leak to those whose copies it was made from.
Or put a payload in a file, and read it back without the master.

A POST that starts work waits up to 30 s: it answers 201 with the finished resource, or 202 with a
`Location` to poll. Errors are `application/problem+json`.

Calls need an API key. The first is in the file `admin.key` in the service's data folder, unless the operator
set `DYETRACE_ADMIN_KEY`. `dyetrace keys create` makes more.
"""


def create_app(
    store: Store, runner: AbstractContextManager[Runner], is_stopping: Callable[[], bool]
) -> FastAPI:
    """``runner`` is entered when the server starts, and left when it stops.

    Once ``is_stopping``, calls stop waiting for their jobs, so that each gets its 202 before the exit.
    """

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with runner as app.state.runner, sweeping(store, app.state.runner.send):
            yield
        store.database.close()

    app = DocumentedApp(
        title="dyetrace",
        version=version("dyetrace"),
        description=DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.store, app.state.is_stopping = store, is_stopping
    problems.install(app)
    app.add_middleware(Observed)
    app.add_middleware(BehindProxy, store.settings.public_url)
    for module in ROUTED:
        for router in module.ROUTERS:
            app.include_router(router)
    return app
