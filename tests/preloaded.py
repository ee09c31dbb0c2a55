"""What the fork server does once, so that its forks need not."""

import gc
from importlib import import_module

from sqlalchemy.orm import configure_mappers

from dyetrace.core.process import collect_seldom
from dyetrace.store.database import latest_revision

collect_seldom()
for name in (
    "dyetrace.api.app",
    "dyetrace.services.admin.restoring",
    "dyetrace_workers.celery_app",
    "dyetrace_workers.embedded",
    "psycopg",
    "tests.upkeep",
    "uvicorn",
):
    import_module(name)
configure_mappers()
latest_revision()
gc.freeze()
