"""How often a 64-bit payload reads, against the length of a clip and the size of a picture."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from numpy.random import Generator
from PIL import Image, ImageOps

from benchmarks import pieces
from benchmarks.corpus import masters_in
from dyetrace import marking
from dyetrace.errors import UnusableInputError
from dyetrace.registry import MARKERS

CUTS = {"audio": (1, 2, 4, 8, 16), "image": (128, 192, 256, 384, 512)}  # seconds, and pixels a side
SMALL_MASTERS = {"audio": (3, 5, 8), "image": (160, 256, 512)}


def main(corpus: Path, seed: int = 0) -> None:
    """Each piece is passed on as MP3 or JPEG. It is cut from a marked master, or else marked at that size."""
    rng = np.random.default_rng(seed)
    for medium, marker in MARKERS.items():
        with TemporaryDirectory() as folder:
            masters = masters_in(corpus, medium, Path(folder))
            for scheme in marker.schemes:
                counts = Counter[tuple[str, int]]()
                for master in masters:
                    counts.update(outcomes(master, medium, scheme, rng))
                for row, sizes in (
                    ("cut, read", CUTS),
                    ("small, accepted", SMALL_MASTERS),
                    ("small, read", SMALL_MASTERS),
                ):
                    cells = (f"{size}: {counts[row, size]}" for size in sizes[medium])
                    print(f"{scheme}, of {len(masters)}, {row} |", " | ".join(cells), flush=True)


def outcomes(master: Path, medium: str, scheme: str, rng: Generator) -> list[tuple[str, int]]:
    key, payload, marked, piece = (
        rng.bytes(32),
        rng.bytes(8),
        master.with_stem("marked"),
        master.with_stem("piece"),
    )

    def reads(file: Path) -> bool:
        return (scheme, payload) in marking.detect_file(pieces.passed_on(file), [key], scheme=scheme).finds

    marking.mark_file(marking.Master.of(master, scheme), marked, key, payload)
    found = [("cut, read", size) for size in CUTS[medium] if reads(pieces.cut(marked, size, rng, piece))]
    for size in SMALL_MASTERS[medium]:
        if medium == "audio":
            pieces.cut(master, size, rng, piece)
        else:
            ImageOps.fit(Image.open(master), (size, size)).save(piece)
        try:
            marking.mark_file(marking.Master.of(piece, scheme), marked, key, payload)
        except UnusableInputError:
            continue
        found += [("small, accepted", size), *[("small, read", size)] * reads(marked)]
    return found


if __name__ == "__main__":
    typer.run(main)
