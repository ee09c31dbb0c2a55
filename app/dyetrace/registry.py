"""The media that dyetrace knows. A new medium or scheme is listed here, and nowhere else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dyetrace.audio.blind.marker import AudioMarker
from dyetrace.audio.blind.spread import Spread
from dyetrace.audio.blind.wavelet import Wavelet
from dyetrace.audio.carrier import assembling, streaming
from dyetrace.audio.comparison import exhibit as exhibit_audio
from dyetrace.audio.identify.finder import AudioFinder
from dyetrace.audio.plugin import AudioCarrier
from dyetrace.errors import UnsupportedMediaError
from dyetrace.image.blind.marker import ImageMarker
from dyetrace.image.comparison import exhibit as exhibit_image
from dyetrace.image.identify.finder import ImageFinder
from dyetrace.image.plugin import ImageCarrier
from dyetrace.interfaces.carrier import Carrier, EmbeddingParameters, Survey
from dyetrace.interfaces.comparison import ComparisonRenderer
from dyetrace.interfaces.finder import Finder
from dyetrace.interfaces.marker import Marker
from dyetrace.text.bare import BareCarrier
from dyetrace.text.comparison import exhibit as exhibit_text
from dyetrace.text.identify.finder import TextFinder
from dyetrace.text.plugin import TextCarrier


@dataclass(frozen=True)
class Assembler:
    """What a medium adds if its copies can be put together from stored pieces. See `media.assembly`."""

    survey: Callable[[Path], Survey]
    prepare: Callable[[Path, EmbeddingParameters, Path], None]


_KNOWN: tuple[Carrier, ...] = (ImageCarrier(), AudioCarrier(), TextCarrier(), BareCarrier())
MEDIA = {medium.name: medium for medium in _KNOWN}
FINDERS: dict[str, Finder] = {"audio": AudioFinder(), "image": ImageFinder(), "text": TextFinder()}
MARKERS: dict[str, Marker] = {
    "audio": AudioMarker({"spread": Spread(), "wavelet": Wavelet()}),
    "image": ImageMarker(),
}
EXHIBITORS: dict[str, ComparisonRenderer] = {
    "audio": exhibit_audio,
    "image": exhibit_image,
    "text": exhibit_text,
}
ASSEMBLERS = {"audio": Assembler(partial(AudioCarrier().survey, assembled=True), assembling.prepare)}
GROUNDWORKERS = {"audio": streaming.write_analysis_cache}
STREAMERS = {"audio": streaming.stream}


def medium_of(file: Path) -> Carrier:
    for medium in MEDIA.values():
        if medium.recognises(file):
            return medium
    raise UnsupportedMediaError(
        "The file is not audio, a picture or plain text in a format that dyetrace reads. Its content"
        " decides, not its name. Send WAV, FLAC, MP3, PNG or JPEG, for example."
    )
