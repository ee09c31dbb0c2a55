"""The media that dyetrace knows. A new medium or scheme is listed here, and nowhere else."""

from pathlib import Path

from dyetrace.audio.copies import AudioCopies
from dyetrace.audio.finder import AudioFinder
from dyetrace.audio.marks import AudioMarker
from dyetrace.audio.spread import Spread
from dyetrace.audio.wavelet import Wavelet
from dyetrace.errors import UnsupportedMediaError
from dyetrace.finder import Finder
from dyetrace.image.copies import ImageCopies
from dyetrace.image.finder import ImageFinder
from dyetrace.image.marks.marker import ImageMarker
from dyetrace.marker import Marker
from dyetrace.medium import Medium
from dyetrace.text.bare import BareCodes
from dyetrace.text.copies import TextCopies
from dyetrace.text.finder import TextFinder

_KNOWN: tuple[Medium, ...] = (ImageCopies(), AudioCopies(), TextCopies(), BareCodes())
MEDIA = {medium.name: medium for medium in _KNOWN}
FINDERS: dict[str, Finder] = {"audio": AudioFinder(), "image": ImageFinder(), "text": TextFinder()}
MARKERS: dict[str, Marker] = {
    "audio": AudioMarker({"spread": Spread(), "wavelet": Wavelet()}),
    "image": ImageMarker(),
}


def medium_of(file: Path) -> Medium:
    for medium in MEDIA.values():
        if medium.recognises(file):
            return medium
    raise UnsupportedMediaError(
        "The file is not audio, a picture or plain text in a format that dyetrace reads. Its content"
        " decides, not its name. Send WAV, FLAC, MP3, PNG or JPEG, for example."
    )
