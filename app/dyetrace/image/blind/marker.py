"""Pictures as a `Marker`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from dyetrace.codes.payload.detection import Detection
from dyetrace.core.arrays import Floats
from dyetrace.formats.image.picture import Picture
from dyetrace.formats.image.reading import read_leak, read_master
from dyetrace.formats.image.writing import formats_for, notes_on, write_marked
from dyetrace.image.blind.embedding import Scheme, embedded
from dyetrace.image.blind.moments import Moments
from dyetrace.image.blind.pilot import Pilot
from dyetrace.image.blind.search import views
from dyetrace.image.blind.tiles import Tiles
from dyetrace.image.common.canvas import Canvas
from dyetrace.image.identify import likeness
from dyetrace.image.plugin import checked_canvas
from dyetrace.interfaces.embedding import Trial
from dyetrace.interfaces.marker import Mark

SCHEMES: Mapping[str, Callable[[bytes], Scheme]] = {"tiles": Tiles, "moments": Moments}
# A stronger mark is more visible, so each step up is taken only at a lower clarity than the one before.
TRIALS = (Trial(1.0, 28), Trial(1.25, 22), Trial(1.5, 17), Trial(1.8, 0), Trial(2.0, 0), Trial(2.2, 0))


class ImageMarker:
    """Marks a picture's lightness with a pilot and a payload, and reads them without the master."""

    version = 1
    schemes: Mapping[str, Sequence[Trial]] = dict.fromkeys(SCHEMES, TRIALS)

    def host(self, master: Path, *, fingerprinted: bool = False) -> "ImageHost":
        return ImageHost(master)

    def search(self, file: Path, schemes: Collection[str], detection: Detection) -> None:
        if detection.is_over:
            return
        readers = {name: scheme(detection.key) for name, scheme in SCHEMES.items() if name in schemes}
        for view in views(read_leak(file, needs_colour=False).grey(), Pilot.of(detection.key)):
            for name, reader in readers.items():
                detection.attempt(name, reader.correlations(view), view.alignment())
                if detection.is_over:
                    return
            if detection.finds:
                return


class ImageHost:
    """Decodes the master once. Only a further trial decodes it again, since marking changes it in place."""

    def __init__(self, master: Path) -> None:
        picture = read_master(master)
        self.format, self.formats = picture.encoding.format, formats_for(picture)
        self.notes = notes_on(picture)
        self._master, self._unmarked = master, [picture]
        self._luma, self._is_one_page = checked_canvas(picture).luma, not picture.further_pages

    def embed(self, mark: Mark, target: Path, format: str) -> Mapping[str, float]:
        """Marks every page. The measures are those of the first, which is the one that is read."""
        scheme = SCHEMES[mark.scheme](mark.key)
        measures: list[Mapping[str, float]] = []

        def change(page: Picture) -> Floats:
            levels, measured = embedded(
                Canvas.of(page) if measures else Canvas(self._luma, page), scheme, mark
            )
            measures.append(measured)
            return levels

        write_marked(
            self._unmarked.pop() if self._unmarked else read_master(self._master), change, target, format
        )
        return measures[0]

    def fingerprint(self) -> bytes:
        """Empty for a file of several pages, or a later one would be said to differ from the first."""
        return likeness.fingerprint(self._luma) if self._is_one_page else b""
