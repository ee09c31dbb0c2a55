"""Pictures as a `Marker`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dyetrace.arrays import Floats
from dyetrace.codes.payload import Detection
from dyetrace.errors import UnusableInputError
from dyetrace.image import likeness
from dyetrace.image.canvas import CANVAS_PIXELS, Canvas
from dyetrace.image.copies import ImageCopies
from dyetrace.image.marks.embedding import Scheme, embedded
from dyetrace.image.marks.moments import BLOCK_PIXELS, Moments
from dyetrace.image.marks.pilot import Pilot
from dyetrace.image.marks.search import views
from dyetrace.image.marks.tiles import Tiles
from dyetrace.image.planes import fitted
from dyetrace.marker import Mark
from dyetrace.media.image.picture import Picture
from dyetrace.media.image.reading import read_leak, read_master
from dyetrace.media.image.writing import write_marked
from dyetrace.medium import Trial

SCHEMES: Mapping[str, Callable[[bytes], Scheme]] = {"tiles": Tiles, "moments": Moments}
# Each stronger step shows more, so it is taken only for a mark that is closer to being unreadable.
LADDER = (Trial(1.0, 28), Trial(1.25, 22), Trial(1.5, 17), Trial(1.8, 0), Trial(2.0, 0), Trial(2.2, 0))
LEAST_PIXELS = 128 * 128  # one place for each symbol of a `moments` mark


class ImageMarker:
    """Marks a picture's lightness with a pilot and a payload, and reads them without the master."""

    version = 1
    schemes: Mapping[str, Sequence[Trial]] = dict.fromkeys(SCHEMES, LADDER)

    def host(self, master: Path) -> "ImageHost":
        survey = ImageCopies().survey(master)
        _check(read_master(master))
        return ImageHost(master, survey.format, survey.formats, survey.notes)

    def search(self, file: Path, schemes: Collection[str], detection: Detection) -> None:
        if detection.is_over:
            return
        readers = {name: scheme(detection.key) for name, scheme in SCHEMES.items() if name in schemes}
        for view in views(read_leak(file).grey(), Pilot.of(detection.key)):
            for name, reader in readers.items():
                detection.attempt(name, reader.correlations(view), view.alignment())
                if detection.is_over:
                    return
            if detection.finds:
                return


@dataclass(frozen=True)
class ImageHost:
    master: Path
    format: str
    formats: Sequence[str]
    notes: Sequence[str]

    def embed(self, mark: Mark, target: Path, format: str) -> Mapping[str, float]:
        """Marks every page. The measures are those of the first, which is the one that is read."""
        scheme, measures = SCHEMES[mark.scheme](mark.key), []

        def change(page: Picture) -> Floats:
            levels, measured = embedded(Canvas.of(page), scheme, mark)
            measures.append(measured)
            return levels

        write_marked(read_master(self.master), change, target, format)
        return measures[0]

    def fingerprint(self) -> bytes:
        """Empty for a file of several pages, or a later one would be said to differ from the first."""
        picture = read_master(self.master)
        return b"" if picture.further_pages else likeness.fingerprint(picture.grey())


def _check(picture: Picture) -> None:
    for width, height in (page.size for page in picture.pages):
        if min(fitted((width, height), CANVAS_PIXELS)) < BLOCK_PIXELS or width * height < LEAST_PIXELS:
            raise UnusableInputError(
                f"The picture is too small or too narrow to carry a payload, at {width} x {height} pixels. "
                "Upload a larger one: 256 pixels a side is enough."
            )
    if all(np.all(row == picture.pixels[0, 0]) for row in picture.pixels):
        raise UnusableInputError(
            "The picture is blank, so its mark would lay the keyed pattern bare. Upload one with some detail."
        )
