"""Registering a master: check it, draw its key and code, find a strength that traces, and index it."""

import os

from sqlalchemy.orm import Session

from dyetrace import progress
from dyetrace.codes.tardos import draw_biases
from dyetrace.evidence.chain import commitment
from dyetrace.medium import Carrier
from dyetrace.registry import FINDERS, MEDIA, medium_of
from dyetrace.services.leases import Record
from dyetrace.services.work import catalogue
from dyetrace.services.work.bench import Bench
from dyetrace.services.work.media import Source
from dyetrace.services.work.trial import settle
from dyetrace.store import ledger, log
from dyetrace.store.tables import Asset, Registration, Role
from dyetrace.store.vault import new_key


def register(bench: Bench) -> Record:
    store, master = bench.store, bench.upload(Role.MASTER)
    with store.database.reading() as session:
        asset = bench.resource(session, Asset)
    medium = MEDIA[asset.medium] if asset.medium else medium_of(master)
    with progress.stage(0, 0.25):
        survey = medium.survey(master)
    with progress.stage(0.25, 0.5):
        drawn = Carrier(new_key(), draw_biases(survey.code_length), assembled=asset.assembled)
        carrier, trial = settle(Source(medium, master, drawn), survey, bench.scratch)
    if finder := FINDERS.get(medium.name):
        with progress.stage(0.5, 1):
            catalogue.shelf(store, asset.workspace_id, medium.name).add(asset.id, finder.landmarks(master))
    registration = Registration(
        asset_id=asset.id,
        format_version=medium.version,
        packed_biases=ledger.pack_biases(carrier.biases),
        salt=os.urandom(log.SALT_BYTES),
        code_length=survey.code_length,
        strength=carrier.strength,
        trial=trial,
        properties=dict(survey.properties),
        notes=list(survey.notes),
        format=survey.format,
        formats=list(survey.formats),
        tried_formats=[survey.format],
    )

    def record(session: Session) -> None:
        bench.resource(session, Asset).medium = medium.name
        session.add(registration)
        store.vault.add(session, asset.id, carrier.key)
        bench.caller.log(
            session,
            "asset.registered",
            asset_id=asset.id,
            master_sha256=asset.master_sha256,
            biases_commitment=commitment(registration.salt, registration.packed_biases),
        )

    return record
