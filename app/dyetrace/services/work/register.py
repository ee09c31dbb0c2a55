"""Registering a master: check it, draw its key and code, and find a strength at which copies trace."""

import os
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from dyetrace.codes.tardos import draw_biases, draw_codewords
from dyetrace.medium import Carrier
from dyetrace.services.forecasts import trial_record
from dyetrace.services.jobs import Record
from dyetrace.services.work.media import MEDIA, Source, medium_of
from dyetrace.services.work.trial import read_worn, require_traceable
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
    key, biases = os.urandom(KEY_BYTES), draw_biases(survey.code_length)
    nobodys = ledger.unpack_codeword(draw_codewords(biases, 1).tobytes(), len(biases))

    for strength in medium.trial.strengths:
        source = Source(medium, master, Carrier(key, biases, strength))
        medium.render(master, source.carrier, nobodys, scratch / "trial", survey.format)
        symbols = read_worn(source, scratch / "trial")
        if symbols.clarity(nobodys) >= medium.trial.wanted:
            break
    require_traceable(source, symbols, nobodys, survey.format)

    registration = Registration(
        asset_id=asset.id,
        format_version=medium.version,
        wrapped_key=store.vault.wrap(key, asset.id),
        packed_biases=ledger.pack_biases(biases),
        salt=os.urandom(log.SALT_BYTES),
        code_length=survey.code_length,
        strength=strength,
        trial=trial_record(symbols, nobodys, survey.extent),
        properties=dict(survey.properties),
        format=survey.format,
        formats=list(medium.formats),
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
