"""Registering a master: check it, draw its key and code, find a strength that traces, and index it."""

from sqlalchemy.orm import Session

from dyetrace.codes.tardos.code import draw_biases, pack_biases
from dyetrace.core import progress
from dyetrace.errors import UnusableInputError
from dyetrace.evidence.chain import commitment
from dyetrace.interfaces.carrier import Carrier
from dyetrace.registry import ASSEMBLERS, FINDERS, MEDIA, medium_of
from dyetrace.services import files
from dyetrace.services.assets import catalogue
from dyetrace.services.assets.analysis_cache import lay_groundwork
from dyetrace.services.assets.source import Source
from dyetrace.services.assets.trial import settle
from dyetrace.services.jobs.context import Bench
from dyetrace.services.jobs.leases import Record
from dyetrace.store import log
from dyetrace.store.tables import Asset, Registration, Role
from dyetrace.store.vault import new_key


def register(bench: Bench) -> Record:
    store, master = bench.store, bench.upload(Role.MASTER)
    with store.database.reading() as session:
        asset = bench.resource(session, Asset)
    medium = MEDIA[asset.medium] if asset.medium else medium_of(master)
    assembler = ASSEMBLERS.get(medium.name) if asset.assembled else None
    if asset.assembled and not assembler:
        raise UnusableInputError("Only recordings can have assembled copies. Leave `assembled` out.")
    with progress.stage(0, 0.1):
        survey = (assembler or medium).survey(master)
    with progress.stage(0.1, 0.2):
        drawn = Carrier(new_key(), draw_biases(survey.code_length), assembled=asset.assembled)
        carrier, trial = settle(Source(medium, master, drawn), survey, bench.scratch)
    lay_groundwork(bench, asset, Source(medium, master, carrier))
    made = []
    if assembler:
        with progress.stage(0.2, 0.8):
            assembler.prepare(master, carrier, variants := bench.scratch / "variants")
        made.append(files.put(store, Role.VARIANTS, variants, medium.formats[survey.format]))
    if finder := FINDERS.get(medium.name):
        with progress.stage(0.8 if assembler else 0.2, 1):
            catalogue.shelf(store, asset.workspace_id, medium.name).add(asset.id, finder.landmarks(master))
    registration = Registration(
        asset_id=asset.id,
        format_version=medium.version,
        packed_biases=pack_biases(carrier.biases),
        salt=log.new_salts(1)[0],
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
        for file in made:
            files.give(session, bench.job.id, file)
        store.vault.add(session, asset.id, carrier.key)
        bench.caller.log(
            session,
            "asset.registered",
            asset_id=asset.id,
            master_sha256=asset.master_sha256,
            biases_commitment=commitment(registration.salt, registration.packed_biases),
        )

    return record
