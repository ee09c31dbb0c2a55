"""Registering a master: check it, draw its key and code, and find a strength at which copies trace."""

import os
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.codes.tardos import draw_biases
from dyetrace.medium import Carrier
from dyetrace.services.jobs import Record
from dyetrace.services.work.media import MEDIA, Source, medium_of
from dyetrace.services.work.trial import settle
from dyetrace.store import ledger, log
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Job, Registration

KEY_BYTES = 32


def register(store: Store, job: Job, scratch: Path) -> Record:
    with store.database.reading() as session:
        asset = session.scalars(select(Asset).filter_by(job_id=job.id)).one()
    master = store.blobs.path(asset.master)
    medium = MEDIA[asset.medium] if asset.medium else medium_of(master)
    survey = medium.survey(master)
    drawn = Carrier(os.urandom(KEY_BYTES), draw_biases(survey.code_length))
    carrier, trial = settle(Source(medium, master, drawn), survey, scratch)
    registration = Registration(
        asset_id=asset.id,
        format_version=medium.version,
        wrapped_key=store.vault.wrap(carrier.key, asset.id),
        packed_biases=ledger.pack_biases(carrier.biases),
        salt=os.urandom(log.SALT_BYTES),
        code_length=survey.code_length,
        strength=carrier.strength,
        trial=trial,
        properties=dict(survey.properties),
        format=survey.format,
        formats=list(survey.formats),
        tried_formats=[survey.format],
    )
    entry = {
        "asset_id": asset.id,
        "master_sha256": asset.master_sha256,
        "biases_commitment": log.commitment(registration.salt, registration.packed_biases),
    }

    def record(session: Session) -> None:
        session.get_one(Asset, asset.id).medium = medium.name
        session.add(registration)
        log.append(session, job.workspace_id, job.key_id, "asset.registered", [entry])

    return record
