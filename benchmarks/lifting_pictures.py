"""What someone who knows the method, but not the key, can do with one marked picture.

Stripping takes the mark off. Lifting pastes it on another picture, here the next one in the folder.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import typer
from scipy import fft

from dyetrace.codes.payload.detection import SYMBOLS
from dyetrace.core.arrays import Floats
from dyetrace.formats.image.reading import read_master
from dyetrace.formats.image.writing import write_marked
from dyetrace.image.blind.marker import SCHEMES
from dyetrace.image.blind.mask import mask
from dyetrace.image.blind.pilot import CYCLES, summed
from dyetrace.image.blind.tile import folded, repeated
from dyetrace.image.blind.whitening import whitened
from dyetrace.image.common.canvas import Canvas
from dyetrace.image.common.planes import blurred, size_of
from dyetrace.marking import Master, detect_file, mark_file

KEY, PAYLOAD = b"lifting", bytes.fromhex("0123456789abcdef")
BAND_PIXELS = (0.8, 3.0)  # the two blurs whose difference is about the marks' band
CUT_PIXELS = 5


def main(folder: Path) -> None:
    """Attack each scheme's mark on every picture in the folder."""
    masters = sorted(folder.iterdir())
    for scheme in SCHEMES:
        outcomes: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for master, other in zip(masters, [*masters[1:], masters[0]], strict=True):
            with tempfile.TemporaryDirectory() as scratch:
                marked, victim, forged = (Path(scratch) / f"{name}.png" for name in range(3))
                mark_file(Master.of(master, scheme), marked, KEY, PAYLOAD, format="png")
                read_master(other).image().resize(read_master(marked).size).save(victim, compress_level=1)
                for name, base, change in attacks(marked, victim, scheme):
                    write_marked(read_master(base), lambda _, change=change: change, forged, "png")
                    psnr_db = cv2.PSNR(cv2.imread(str(base)), cv2.imread(str(forged)))
                    outcomes[name].append((clarity(forged, scheme), psnr_db))
                    if "pilot" in name:
                        cv2.imwrite(str(forged), cv2.imread(str(forged))[CUT_PIXELS:, CUT_PIXELS:])
                        outcomes[f"{name}, and crop"].append((clarity(forged, scheme), psnr_db))
        for name, results in outcomes.items():
            clarities, psnrs_db = np.array(results).T
            print(
                f"{scheme:8} {name:32} read in {np.count_nonzero(clarities):2} of {len(masters)},"
                f" median clarity {np.median(clarities):3.0f}, attack's PSNR {psnrs_db.mean():.1f} dB"
            )


def attacks(marked: Path, victim: Path, scheme: str) -> Iterator[tuple[str, Path, Floats]]:
    """Each attack's name, the picture that it changes, and the change. Depths are in the mark's own."""
    canvas, design = Canvas.of(read_master(marked)), SCHEMES[scheme](b"another key")
    levels, victims = (design.depth * mask(each, 1.0) for each in (canvas, Canvas.of(read_master(victim))))
    estimate = whitened(canvas.luma)
    estimate = blurred(estimate, BAND_PIXELS[0]) - blurred(estimate, BAND_PIXELS[1])
    tile = folded(estimate)
    waves = fft.fft2(tile)[CYCLES[:, 1], CYCLES[:, 0]]
    pilot, fold = (repeated(each, size_of(estimate)) for each in (summed(waves / np.abs(waves)), tile))
    yield "strip the pilot", marked, -(design.pilot_share**0.5) * levels * pilot / pilot.std()
    for depth in (1, 2):
        ones = np.ones(SYMBOLS, np.float32)
        yield f"overwrite at depth {depth}", marked, design.change(canvas.luma, depth * levels, ones)[0]
    for name, pattern in (("fold", fold), ("estimate", estimate)):
        for depth in (1, 1.4, 2):
            yield f"strip the {name} at depth {depth}", marked, -depth * levels * pattern / pattern.std()
        yield f"lift the {name}", victim, victims * pattern / pattern.std()


def clarity(file: Path, scheme: str) -> float:
    find = detect_file(file, [KEY], scheme=scheme).finds.get((scheme, PAYLOAD))
    return find.clarity if find else 0.0


if __name__ == "__main__":
    typer.run(main)
