"""Pictures as a `Marker`."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from dyetrace.codes.payload import Detection
from dyetrace.errors import UnusableInputError
from dyetrace.image.canvas import Canvas
from dyetrace.image.marks.mask import mask
from dyetrace.image.marks.pilot import Pilot
from dyetrace.image.marks.search import views
from dyetrace.image.marks.tile import repeated
from dyetrace.image.marks.tiles import Tiles
from dyetrace.marker import Mark
from dyetrace.media.image.picture import on_white
from dyetrace.media.image.reading import read_leak, read_master
from dyetrace.media.image.writing import write_changed
from dyetrace.medium import Trial

SCHEMES = {"tiles": Tiles}
LEAST_SIDE_PIXELS = 64
LEAST_PIXELS = 128 * 128  # one place for each symbol of a `moments` mark


class ImageMarker:
    """Marks a picture's lightness with a pilot and a payload, and reads them without the master."""

    version = 0
    schemes: Mapping[str, Sequence[Trial]] = {
        "tiles": (
            Trial(1.0, clarity=36),
            Trial(1.3, clarity=30),
            Trial(1.8, clarity=22),
            Trial(2.6, clarity=0),
        ),
    }

    def embed(self, master: Path, mark: Mark, target: Path, format: str) -> Mapping[str, float]:
        picture = read_master(master)
        canvas = Canvas.of(picture)
        _check(canvas)
        scheme = SCHEMES[mark.scheme](mark.key)
        levels = mark.strength * mask(canvas)
        change = scheme.pilot_share**0.5 * levels * repeated(Pilot.of(mark.key).tile(), canvas.size)
        change += scheme.change(canvas.luma + change, (1 - scheme.pilot_share) ** 0.5 * levels, mark.symbols)
        shown = (canvas.luma + change * canvas.opacity()).clip(0, 255) - canvas.luma
        write_changed(picture, change, target, format)
        return {"psnr_db": round(float(10 * np.log10(255**2 / (np.mean(shown**2) + 1 / 12))), 1)}

    def search(self, file: Path, schemes: Collection[str], detection: Detection) -> None:
        if detection.is_over:
            return
        readers = {name: scheme(detection.key) for name, scheme in SCHEMES.items() if name in schemes}
        for view in views(on_white(read_leak(file).image(), "L"), Pilot.of(detection.key)):
            for name, reader in readers.items():
                detection.attempt(name, reader.correlations(view), view.alignment())
                if detection.is_over:
                    return
            if detection.finds:
                return


def _check(canvas: Canvas) -> None:
    width, height = canvas.master.size
    if min(width, height) < LEAST_SIDE_PIXELS or width * height < LEAST_PIXELS:
        raise UnusableInputError(
            f"The picture is too small or too narrow to carry a payload, at {width} x {height} pixels. "
            "Upload a larger one: 256 pixels a side is enough."
        )
    if not np.ptp(canvas.luma) and not any(np.ptp(band.getextrema()) for band in canvas.master.split()):
        raise UnusableInputError(
            "The picture is blank, so a mark on it would be the bare keyed pattern. Upload one with some detail."
        )
