"""Registering a master: check it, find its tracks and their strengths, and index it."""

from dataclasses import asdict
from pathlib import Path, PurePosixPath

from sqlalchemy.orm import Session

from dyetrace.codes.tardos.code import pack_biases
from dyetrace.codes.tardos.words import BARE_CODE
from dyetrace.copying import asset as copying
from dyetrace.copying import registering
from dyetrace.core import progress
from dyetrace.core.names import showable
from dyetrace.evidence.chain import commitment
from dyetrace.formats import titles
from dyetrace.registry import carrier_of, newest
from dyetrace.services import files
from dyetrace.services.assets import catalogue
from dyetrace.services.assets.analysis_cache import write_analysis_cache
from dyetrace.services.assets.screening import screen
from dyetrace.services.assets.withholding import without_masters_as_covers
from dyetrace.services.jobs.context import JobContext
from dyetrace.services.jobs.leases import Record
from dyetrace.store import commitments, log
from dyetrace.store.tables import Asset, Registration, Role, Track
from dyetrace.store.vault import new_key

TITLE_READERS = {"audio": titles.of_recording, "image": titles.of_picture}


def register(context: JobContext) -> Record:
    store, master, key = context.store, context.upload(Role.MASTER), new_key()
    with store.database.reading() as session:
        asset = context.resource(session, Asset)
    carrier = newest()[asset.medium] if asset.medium else carrier_of(master)
    with progress.stage(0, 0.2):
        found = registering.register(
            carrier, master, asset.master_sha256, key, context.scratch, assembled=asset.assembled
        )
    title = asset.title or _title(master, carrier.name, asset.file_name)
    with progress.stage(0.2, 0.3):
        is_screened = carrier.name == BARE_CODE or screen(context, master)
    biases, survey = registering.biases_of(key, found.tracks), found.survey
    loaded = copying.Asset.of(
        found.tracks, key, biases, lambda: master, context.scratch, assembled=asset.assembled
    )
    write_analysis_cache(context, asset, loaded.main)
    made = []
    if asset.assembled:
        with progress.stage(0.3, 0.8):
            without_masters_as_covers(store, asset, loaded).write_variants(
                variants := context.scratch / "variants"
            )
        made.append(files.put(store, Role.VARIANTS, variants, carrier.formats[survey.format]))
    for number, track in enumerate(loaded.tracks if carrier.name != BARE_CODE else ()):
        with progress.stage(0.8 if asset.assembled else 0.3, 1):
            landmarks = track.carrier.finder.landmarks(track.master())
            catalogue.partition(store, asset.workspace_id, track.carrier.name).add(
                asset.id, number, landmarks
            )
    registration = Registration(
        asset_id=asset.id,
        tracks=[Track(number=number, **asdict(track)) for number, track in enumerate(found.tracks)],
        packed_biases=pack_biases(biases),
        salt=log.new_salts(1)[0],
        code_length=len(biases),
        trial=found.trial,
        properties=dict(survey.properties),
        notes=list(found.notes),
        format=survey.format,
        formats=list(survey.formats),
        tried_formats=[survey.format],
        is_screened=is_screened,
    )

    def record(session: Session) -> None:
        row = context.resource(session, Asset)
        row.medium, row.title = carrier.name, row.title or title
        session.add(registration)
        for file in made:
            files.give(session, context.job.id, file)
        store.vault.add(session, asset.id, key)
        context.caller.log(
            session,
            "asset.registered",
            asset_id=asset.id,
            master_sha256=asset.master_sha256,
            tracks_commitment=commitments.of_tracks(registration),
            biases_commitment=commitment(registration.salt, registration.packed_biases),
        )

    return record


def _title(master: Path, medium: str, file_name: str | None) -> str | None:
    tagged = TITLE_READERS[medium](master).split() if medium in TITLE_READERS else []
    return showable(" ".join(tagged)) or (PurePosixPath(file_name).stem if file_name else None)
