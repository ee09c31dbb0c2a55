"""The SQL tables. A change here needs a migration."""

from dyetrace.store.tables.access import ApiKey, IdempotencyKey, LogEntry, Scope, Workspace, WrappedKey
from dyetrace.store.tables.base import Base, Owned, Searchable, new_id, new_ids, new_serial, now
from dyetrace.store.tables.campaigns import Campaign, Terms
from dyetrace.store.tables.jobs import FINISHED, File, Job, Kind, Notice, Role, Status, Webhook, Worked
from dyetrace.store.tables.ledger import (
    Accused,
    Asset,
    Copy,
    Erasure,
    Export,
    Finding,
    IndexEntry,
    Landmark,
    Recipient,
    Registration,
    Render,
    Trace,
    Track,
)
from dyetrace.store.tables.links import Action, Activity, DownloadWindow, Link, Wording
from dyetrace.store.tables.marks import Detection, Mark, MarkingKey
from dyetrace.store.tables.summaries import FileSummary

__all__ = [
    "FINISHED",
    "Accused",
    "Action",
    "Activity",
    "ApiKey",
    "Asset",
    "Base",
    "Campaign",
    "Copy",
    "Detection",
    "DownloadWindow",
    "Erasure",
    "Export",
    "File",
    "FileSummary",
    "Finding",
    "IdempotencyKey",
    "IndexEntry",
    "Job",
    "Kind",
    "Landmark",
    "Link",
    "LogEntry",
    "Mark",
    "MarkingKey",
    "Notice",
    "Owned",
    "Recipient",
    "Registration",
    "Render",
    "Role",
    "Scope",
    "Searchable",
    "Status",
    "Terms",
    "Trace",
    "Track",
    "Webhook",
    "Wording",
    "Worked",
    "Workspace",
    "WrappedKey",
    "new_id",
    "new_ids",
    "new_serial",
    "now",
]  # fmt: skip
