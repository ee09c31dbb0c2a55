"""Pictures as a `Marker`."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from dyetrace.codes.payload import Detection
from dyetrace.errors import UnusableInputError
from dyetrace.image.canvas import LEAST_OPACITY, Canvas
from dyetrace.image.marks.mask import mask
from dyetrace.image.marks.moments import Moments
from dyetrace.image.marks.pilot import Pilot
from dyetrace.image.marks.search import views
from dyetrace.image.marks.tile import repeated
from dyetrace.image.marks.tiles import Tiles
from dyetrace.marker import Mark
from dyetrace.media.image.picture import on_white
from dyetrace.media.image.reading import read_leak, read_master
from dyetrace.media.image.writing import write_changed
from dyetrace.medium import Trial

SCHEMES: Mapping[str, type[Tiles | Moments]] = {"tiles": Tiles, "moments": Moments}
ROUNDING_VARIANCE = 1 / 12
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
        "moments": (
            Trial(1.0, clarity=36),
            Trial(1.3, clarity=28),
            Trial(1.7, clarity=22),
            Trial(2.3, clarity=0),
        ),
    }

    def embed(self, master: Path, mark: Mark, target: Path, format: str) -> Mapping[str, float]:
        picture = read_master(master)
        canvas = Canvas.of(picture)
        _check(canvas)
        scheme = SCHEMES[mark.scheme](mark.key)
        levels = mark.strength * scheme.strength * mask(canvas)
        pilot = scheme.pilot_share**0.5 * levels * repeated(Pilot.of(mark.key).tile(), canvas.size)
        payload, measures = scheme.change(
            canvas.luma + pilot, (1 - scheme.pilot_share) ** 0.5 * levels, mark.symbols
        )
        opacity = canvas.opacity()
        change = (pilot + payload) / np.maximum(opacity, LEAST_OPACITY)
        shown = (canvas.luma + change * opacity).clip(0, 255) - canvas.luma
        write_changed(picture, change, target, format)
        error = np.mean(shown**2) + ROUNDING_VARIANCE
        return {"psnr_db": round(float(10 * np.log10(255**2 / error)), 1), **measures}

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
            "The picture is blank, so its mark would lay the keyed pattern bare. Upload one with some detail."
        )
