"""Time and peak memory of registering, copying and tracing a large picture.

The picture is a mosaic of those in a folder. Each step runs in a fresh process, so its peak is its own.
"""

import itertools
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from PIL import Image

from dyetrace.codes.tardos import code
from dyetrace.copying.asset import Track
from dyetrace.copying.trial import settle
from dyetrace.formats.image.picture import Encoding, Picture
from dyetrace.formats.image.reading import format_of, read_leak
from dyetrace.formats.image.writing import write_marked
from dyetrace.image.common.resampling import reduced_image
from dyetrace.image.identify.finder import ImageFinder
from dyetrace.image.plugin import ImageCarrier
from dyetrace.interfaces.embedding import EmbeddingParameters
from dyetrace.registry import MARKERS

PIECES_A_SIDE = 4
CODE_LENGTH = 8192
RANDOM = np.random.default_rng(0)
PARAMETERS = EmbeddingParameters(RANDOM.bytes(32), code.draw_biases(CODE_LENGTH, RANDOM.bytes))
CODEWORD = RANDOM.random(CODE_LENGTH) < PARAMETERS.biases


def compose(pictures: Path, megapixels: float, master: Path, format: str, bits: int) -> None:
    unit = round((megapixels * 10**6 / 12) ** 0.5 / PIECES_A_SIDE)
    width, height = 4 * unit, 3 * unit
    mosaic = Image.new("RGB", (PIECES_A_SIDE * width, PIECES_A_SIDE * height))
    files = itertools.cycle(file for file in sorted(pictures.iterdir()) if format_of(file))
    for row, column in itertools.product(range(PIECES_A_SIDE), repeat=2):
        piece = reduced_image(read_leak(next(files)).colours(), (width, height))
        mosaic.paste(piece, (column * width, row * height))
    pixels = np.array(mosaic) if bits == 8 else np.asarray(mosaic) * np.uint16(257)
    write_marked(
        Picture(pixels, "RGB", Encoding("png")), lambda _: np.zeros((1, 1), np.float32), master, format
    )


def register(master: Path) -> str:
    survey, finder = ImageCarrier().survey(master), ImageFinder()
    settled = settle(Track(ImageCarrier(), PARAMETERS, lambda: master, survey.format), survey, master.parent)
    list(finder.landmarks(master))
    MARKERS["image"].host(master).fingerprint()
    return f"strength {settled.strength}"


def copy(master: Path) -> str:
    target = master.with_name("copy")
    ImageCarrier().render(master, PARAMETERS, CODEWORD, target, str(format_of(master)))
    return f"{target.stat().st_size / master.stat().st_size:.2f} times the master's size"


def trace(master: Path) -> str:
    reading, *_ = ImageCarrier().read_file(master.with_name("copy"), master, PARAMETERS)
    return f"clarity {reading.symbols.clarity(CODEWORD):.0f}" if reading else "not found"


def measured(step: Callable[[Path], str], master: Path) -> str:
    start = time.process_time()
    outcome = step(master)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return f"{step.__name__} | {seconds:.2f} s | {peak / 10**9:.2f} GB | {outcome}"


def main(pictures: Path, megapixels: list[float] | None = None, format: str = "jpeg", bits: int = 8) -> None:
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        master = Path(folder) / "master"
        for size in megapixels or (12, 120):
            pool.submit(compose, pictures, size, master, format, bits).result()
            for step in (register, copy, trace):
                print(f"{size:g} MP | {pool.submit(measured, step, master).result()}", flush=True)


if __name__ == "__main__":
    typer.run(main)
