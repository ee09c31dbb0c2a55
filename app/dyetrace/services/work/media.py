"""The media that the service knows. A new one is added to `MEDIA`, and nowhere else."""

from dataclasses import dataclass
from pathlib import Path

from dyetrace.audio.copies import AudioCopies
from dyetrace.errors import ConflictError, UnsupportedMediaError
from dyetrace.image.copies import ImageCopies
from dyetrace.medium import Carrier, Medium
from dyetrace.services.assets import registered
from dyetrace.store.ledger import unpack_biases
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset
from dyetrace.text.bare import BareCodes
from dyetrace.text.copies import TextCopies

_KNOWN: tuple[Medium, ...] = (ImageCopies(), AudioCopies(), TextCopies(), BareCodes())
MEDIA = {medium.name: medium for medium in _KNOWN}


@dataclass(frozen=True)
class Source:
    """All that it takes to render an asset's copies and to read its leaks."""

    medium: Medium
    master: Path
    carrier: Carrier


def medium_of(file: Path) -> Medium:
    for medium in MEDIA.values():
        if medium.recognises(file):
            return medium
    raise UnsupportedMediaError(
        "The file is not audio, a picture or plain text in a format that dyetrace reads. Its content"
        " decides, not its name. Send WAV, FLAC, MP3, PNG or JPEG, for example."
    )


def source_of(store: Store, asset: Asset) -> Source:
    registration = registered(asset)
    medium = MEDIA[str(asset.medium)]
    if registration.format_version != medium.version:
        raise ConflictError(
            f"The asset's marks are of format version {registration.format_version}, and this dyetrace has"
            f" version {medium.version}. Use the release that registered it."
        )
    key = store.vault.unwrap(registration.wrapped_key, asset.id)
    carrier = Carrier(key, unpack_biases(registration.packed_biases), registration.strength)
    return Source(medium, store.blobs.path(asset.master), carrier)
