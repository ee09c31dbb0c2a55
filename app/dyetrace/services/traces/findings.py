"""Puts names, titles and advice to a trace's stored result."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.store import log
from dyetrace.store.tables import Asset, Recipient, Trace
from dyetrace.tracing.advice import advice
from dyetrace.tracing.result import Result


def result(session: Session, trace: Trace) -> Result:
    asked = {name: getattr(trace, name) for name in ("decoder", "false_accusation_bound", "leak_sha256s")}
    found = Result.model_validate(asked | (trace.result or {}))
    mentions, asset_ids = found.mentions(), [each.asset_id for each in found.assets]
    named = select(Recipient.id, Recipient.name).where(
        Recipient.id.in_({each.recipient for each in mentions})
    )
    names = dict(session.execute(named).all())
    titles = dict(session.execute(select(Asset.id, Asset.title).where(Asset.id.in_(asset_ids))).all())
    for mention in mentions:
        mention.recipient = names.get(mention.recipient, mention.copy_id)
    for each in found.assets:
        each.title = titles[each.asset_id]
    restored = log.last_restore(session, trace.workspace_id)
    found.advice = advice(found, is_named=bool(trace.asset_id), restored=restored)
    return found.headed()
