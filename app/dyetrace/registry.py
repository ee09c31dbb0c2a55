"""The media that dyetrace knows. A new medium or scheme is listed here, and nowhere else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dyetrace.audio import assembling, delivering
from dyetrace.audio.copies import AudioCopies
from dyetrace.audio.exhibit import exhibit as exhibit_audio
from dyetrace.audio.finder import AudioFinder
from dyetrace.audio.marks import AudioMarker
from dyetrace.audio.spread import Spread
from dyetrace.audio.wavelet import Wavelet
from dyetrace.errors import UnsupportedMediaError
from dyetrace.exhibitor import Exhibitor
from dyetrace.finder import Finder
from dyetrace.image.copies import ImageCopies
from dyetrace.image.exhibit import exhibit as exhibit_image
from dyetrace.image.finder import ImageFinder
from dyetrace.image.marks.marker import ImageMarker
from dyetrace.marker import Marker
from dyetrace.medium import Carrier, Medium, Survey
from dyetrace.text.bare import BareCodes
from dyetrace.text.copies import TextCopies
from dyetrace.text.exhibit import exhibit as exhibit_text
from dyetrace.text.finder import TextFinder


@dataclass(frozen=True)
class Assembler:
    """What a medium adds if its copies can be put together from stored pieces. See `media.assembly`."""

    survey: Callable[[Path], Survey]
    prepare: Callable[[Path, Carrier, Path], None]


_KNOWN: tuple[Medium, ...] = (ImageCopies(), AudioCopies(), TextCopies(), BareCodes())
MEDIA = {medium.name: medium for medium in _KNOWN}
FINDERS: dict[str, Finder] = {"audio": AudioFinder(), "image": ImageFinder(), "text": TextFinder()}
MARKERS: dict[str, Marker] = {
    "audio": AudioMarker({"spread": Spread(), "wavelet": Wavelet()}),
    "image": ImageMarker(),
}
EXHIBITORS: dict[str, Exhibitor] = {"audio": exhibit_audio, "image": exhibit_image, "text": exhibit_text}
ASSEMBLERS = {"audio": Assembler(partial(AudioCopies().survey, assembled=True), assembling.prepare)}
GROUNDWORKERS = {"audio": delivering.lay_groundwork}
STREAMERS = {"audio": delivering.stream}


def medium_of(file: Path) -> Medium:
    for medium in MEDIA.values():
        if medium.recognises(file):
            return medium
    raise UnsupportedMediaError(
        "The file is not audio, a picture or plain text in a format that dyetrace reads. Its content"
        " decides, not its name. Send WAV, FLAC, MP3, PNG or JPEG, for example."
    )
