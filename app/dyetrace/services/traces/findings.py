"""Puts names, titles and advice to a trace's stored result."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.core.grouping import grouped
from dyetrace.store import commitments, log
from dyetrace.store.tables import Asset, Copy, Recipient, Trace
from dyetrace.tracing.advice import advice
from dyetrace.tracing.result import Result


def result(session: Session, trace: Trace, stored: dict[str, Any] | None = None) -> Result:
    """From ``stored`` if that is given, in place of the trace's whole result."""
    asked = {name: getattr(trace, name) for name in ("decoder", "false_accusation_bound", "leak_sha256s")}
    found = Result.model_validate(asked | ((trace.result or {}) if stored is None else stored))
    issued_to: dict[str, str] = {}
    for accused in found.accused:  # a damaged row must never be shown as the name of an accused
        for id in accused.pooled_copy_ids or [accused.copy_id]:
            if copy := session.get(Copy, id):
                commitments.require_as_issued(session, copy)
                issued_to.setdefault(accused.recipient, copy.recipient.name)
    for each in found.assets:  # someone with two copies is one lead
        each.leads = [own[0] for own in grouped(each.leads, lambda lead: lead.recipient).values()]
    mentions, asset_ids = found.mentions(), [each.asset_id for each in found.assets]
    named = select(Recipient.id, Recipient.name).where(
        Recipient.id.in_({each.recipient for each in mentions})
    )
    # An accused goes by the spelling that the log has for their copy, which the evidence opens.
    names = dict(session.execute(named).all()) | issued_to
    registered = select(Asset.id, Asset.title, Asset.created_at).where(Asset.id.in_(asset_ids))
    assets = {id: (title, at) for id, title, at in session.execute(registered)}
    for mention in mentions:
        mention.recipient = names.get(mention.recipient, mention.copy_id)
    for each in found.assets:
        each.title, each.registered_at = assets[each.asset_id]
    restored = log.last_restore(session, trace.workspace_id)
    found.advice = advice(found, is_named=bool(trace.asset_id), restored=restored)
    return found.headed()


def people_of(session: Session, found: Result) -> dict[str, str]:
    """The recipient id of each accused, by their `copy_id`."""
    held = select(Copy.id, Recipient.person_id).join(Recipient)
    return dict(session.execute(held.where(Copy.id.in_([each.copy_id for each in found.accused]))).all())
