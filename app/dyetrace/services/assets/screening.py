"""Refusing a master that was made from someone's copy. Every copy of it would hold that person's mark."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sqlalchemy import select, update

from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder
from dyetrace.core import limits
from dyetrace.errors import UnusableInputError
from dyetrace.services import verified
from dyetrace.services.assets.assets import master_of
from dyetrace.services.assets.catalogue import StoredCatalogue
from dyetrace.services.jobs.context import JobContext
from dyetrace.store import commitments
from dyetrace.store.ledger import SqlLedger
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, Registration, now
from dyetrace.tracing.decide import decide
from dyetrace.tracing.inheritance import marks_in
from dyetrace.tracing.observe import Observed
from dyetrace.tracing.plan import plan

MOST_RELATIVES = 12  # or registering the episodes of a series would take time in the square of their number


def screen(context: JobContext, master: Path) -> bool:
    """Whether the master is free of other assets' marks. If that is left open, traces look into it."""
    catalogue = StoredCatalogue.of(context)
    if not (distributed := catalogue.distributed(before=now())):
        return True
    observed = marks_in(master, catalogue, distributed, context.scratch, MOST_RELATIVES)
    with context.store.database.reading() as session:
        for test in plan(observed.observations).tests:
            for accusation in decide(test, SqlLedger(session), Decoder.JOINT, DEFAULT_BOUND).accusations:
                (asset_id, grounds), *_ = accusation.grounds.items()
                commitments.require_as_issued(session, copy := session.get_one(Copy, grounds.entry.copy_id))
                name = json.dumps(copy.recipient.name, ensure_ascii=False)
                raise UnusableInputError(
                    f"This file holds the mark of the copy {grounds.entry.copy_id} of the asset {asset_id},"
                    f" which was issued to {name}. All copies of it would hold their mark too. Make the"
                    " master from the unmarked original."
                )
    return _is_clear(observed)


def screen_the_rest(store: Store) -> Iterator[tuple[str, bool]]:
    """Screen each master that registration did not clear, and yield its asset's id and whether it is clear.

    Traces need not look into one that is, which makes them quicker.
    """
    waiting = select(Asset).filter_by(deleted_at=None).join(Registration).where(~Registration.is_screened)
    with store.database.reading() as session:
        assets = session.scalars(waiting).all()
    for asset in assets:
        with store.scratch.folder() as scratch, limits.applied(store.settings.limits):
            fetch = partial(verified.fetch, store, scratch=scratch)
            catalogue = StoredCatalogue(store, asset.workspace_id, fetch, scratch)
            earlier = catalogue.distributed(before=asset.created_at)
            is_clear = not earlier or _is_clear(
                marks_in(fetch(master_of(asset)), catalogue, earlier, scratch)
            )
        if is_clear:
            with store.database.writing() as session:
                session.execute(update(Registration).filter_by(asset_id=asset.id).values(is_screened=True))
        yield asset.id, is_clear


def _is_clear(observed: Observed) -> bool:
    return observed.is_complete and all(each.is_unmarked for each in observed.observations)
