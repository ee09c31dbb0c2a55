"""The plugins that dyetrace has. A new carrier, version or scheme is listed here, and nowhere else."""

from pathlib import Path

from dyetrace.audio.blind.marker import AudioMarker
from dyetrace.audio.blind.spread import Spread
from dyetrace.audio.blind.wavelet import Wavelet
from dyetrace.audio.plugin import AudioCarrier
from dyetrace.errors import ConflictError, UnsupportedMediaError
from dyetrace.image.blind.marker import ImageMarker
from dyetrace.image.plugin import ImageCarrier
from dyetrace.interfaces.carrier import Carrier
from dyetrace.interfaces.finder import Finder
from dyetrace.interfaces.marker import Marker
from dyetrace.text.bare import BareCarrier
from dyetrace.text.plugin import TextCarrier

CARRIERS: dict[tuple[str, int], Carrier] = {
    (carrier.name, carrier.version): carrier
    for carrier in (ImageCarrier(), AudioCarrier(), TextCarrier(), BareCarrier())
}
"""Every version that was ever released, the older ones first. None may be taken out."""
MARKERS: dict[str, Marker] = {
    "audio": AudioMarker({"spread": Spread(), "wavelet": Wavelet()}),
    "image": ImageMarker(),
}


def newest() -> dict[str, Carrier]:
    """By name, the carriers that new assets get."""
    return {carrier.name: carrier for carrier in CARRIERS.values()}


def finders() -> dict[str, Finder]:
    """By medium. A bare code has no content, so no finder looks for one."""
    return {name: carrier.finder for name, carrier in newest().items() if carrier.finder.medium == name}


def carrier_for(name: str, version: int) -> Carrier:
    if (name, version) not in CARRIERS:
        raise ConflictError(
            f"The asset was registered by a later dyetrace, with version {version} of the {name} carrier."
            " Upgrade this one."
        )
    return CARRIERS[name, version]


def carrier_of(file: Path) -> Carrier:
    """The newest carrier that takes this file as a master."""
    for carrier in newest().values():
        if carrier.recognises(file):
            return carrier
    raise UnsupportedMediaError(
        "The file is not audio, a picture or plain text in a format that dyetrace reads. Its content"
        " decides, not its name. Send WAV, FLAC, MP3, PNG or JPEG, for example."
    )
