"""Registering a master: check it, draw its key and code, find a strength that traces, and index it."""

from sqlalchemy.orm import Session

from dyetrace.codes.tardos.code import draw_biases, pack_biases
from dyetrace.core import progress
from dyetrace.evidence.chain import commitment
from dyetrace.interfaces.embedding import EmbeddingParameters
from dyetrace.registry import carrier_of, newest
from dyetrace.services import files
from dyetrace.services.assets import catalogue
from dyetrace.services.assets.analysis_cache import write_analysis_cache
from dyetrace.services.assets.source import Source
from dyetrace.services.assets.trial import settle
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.jobs.leases import Record
from dyetrace.store import log
from dyetrace.store.tables import Asset, Registration, Role
from dyetrace.store.vault import new_key


def register(context: JobContext) -> Record:
    store, master = context.store, context.upload(Role.MASTER)
    with store.database.reading() as session:
        asset = context.resource(session, Asset)
    medium = newest()[asset.medium] if asset.medium else carrier_of(master)
    with progress.stage(0, 0.1):
        survey = medium.survey_for_assembly(master) if asset.assembled else medium.survey(master)
    with progress.stage(0.1, 0.2):
        drawn = EmbeddingParameters(new_key(), draw_biases(survey.code_length), assembled=asset.assembled)
        parameters, trial = settle(Source(medium, master, drawn), survey, context.scratch)
    write_analysis_cache(context, asset, Source(medium, master, parameters))
    made = []
    if asset.assembled:
        with progress.stage(0.2, 0.8):
            medium.write_variants(master, parameters, variants := context.scratch / "variants")
        made.append(files.put(store, Role.VARIANTS, variants, medium.formats[survey.format]))
    if finder := medium.finder:
        with progress.stage(0.8 if asset.assembled else 0.2, 1):
            catalogue.partition(store, asset.workspace_id, medium.name).add(
                asset.id, finder.landmarks(master)
            )
    registration = Registration(
        asset_id=asset.id,
        format_version=medium.version,
        packed_biases=pack_biases(parameters.biases),
        salt=log.new_salts(1)[0],
        code_length=survey.code_length,
        strength=parameters.strength,
        trial=trial,
        properties=dict(survey.properties),
        notes=list(survey.notes),
        format=survey.format,
        formats=list(survey.formats),
        tried_formats=[survey.format],
    )

    def record(session: Session) -> None:
        context.resource(session, Asset).medium = medium.name
        session.add(registration)
        for file in made:
            files.give(session, context.job.id, file)
        store.vault.add(session, asset.id, parameters.key)
        context.caller.log(
            session,
            "asset.registered",
            asset_id=asset.id,
            master_sha256=asset.master_sha256,
            biases_commitment=commitment(registration.salt, registration.packed_biases),
        )

    return record
