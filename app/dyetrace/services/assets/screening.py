"""Refusing a master that was made from someone's copy. Every copy of it would hold that person's mark."""

import json
from pathlib import Path

from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder
from dyetrace.errors import UnusableInputError
from dyetrace.services.assets.catalogue import StoredCatalogue
from dyetrace.services.jobs.context import JobContext
from dyetrace.store import commitments
from dyetrace.store.ledger import SqlLedger
from dyetrace.store.tables import Copy
from dyetrace.tracing.decide import decide
from dyetrace.tracing.inheritance import marks_in
from dyetrace.tracing.plan import plan

MOST_RELATIVES = 12  # or registering the episodes of a series would take time in the square of their number


def screen(context: JobContext, master: Path) -> bool:
    """Whether the master is free of other assets' marks. If that is left open, traces look into it."""
    catalogue = StoredCatalogue(context)
    if not (distributed := catalogue.distributed()):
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
    return observed.is_complete and all(each.is_unmarked for each in observed.observations)
