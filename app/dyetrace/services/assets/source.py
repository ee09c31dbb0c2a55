"""An asset as its medium needs it. The media themselves are listed in `dyetrace.registry`."""

from dataclasses import dataclass
from pathlib import Path

from dyetrace.codes.tardos.code import unpack_biases
from dyetrace.interfaces.carrier import Carrier
from dyetrace.interfaces.embedding import EmbeddingParameters
from dyetrace.registry import carrier_for
from dyetrace.services.assets.assets import master_of, registered
from dyetrace.services.jobs.context import JobContext
from dyetrace.store.tables import Asset


@dataclass(frozen=True)
class Source:
    """All that it takes to render an asset's copies and to read its leaks."""

    medium: Carrier
    master: Path
    parameters: EmbeddingParameters


def source_of(context: JobContext, asset_id: str) -> Source:
    with context.store.database.reading() as session:
        asset = session.get_one(Asset, asset_id)
        registration, medium = (
            registered(asset),
            carrier_for(str(asset.medium), registered(asset).format_version),
        )
        key = context.store.vault.key(session, asset.id)
    parameters = EmbeddingParameters(
        key, unpack_biases(registration.packed_biases), registration.strength, asset.assembled
    )
    return Source(medium, context.fetch(master_of(asset)), parameters)
