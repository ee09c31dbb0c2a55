"""How often a leaked picture's asset is found in a catalogue, by attack, and what is asked of the index."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from numpy.random import Generator
from PIL import Image, ImageOps

from benchmarks.filler_pictures import filler
from benchmarks.gauntlet import image_attacks as attacks
from benchmarks.gauntlet.image_attacks import Attack, crop, fit, jpeg, noise, scale
from dyetrace.codes.tardos import code
from dyetrace.core.arrays import Bits, Integers
from dyetrace.image.identify.finder import ImageFinder
from dyetrace.image.leak import ImageLeak
from dyetrace.image.plugin import ImageCarrier
from dyetrace.interfaces.candidates import MemoryIndex
from dyetrace.interfaces.embedding import EmbeddingParameters
from dyetrace.interfaces.finder import Candidate, Content, Hits, Landmarks
from dyetrace.registry import MARKERS

SIZES = (200, 2000)
CROPS_OF_A_DISTRACTOR = 3
STRANGERS = 20
FINDER = ImageFinder()


def spun(picture: Image.Image, rng: Generator) -> Image.Image:
    return picture.rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC, expand=True, fillcolor="grey")


def mirrored(picture: Image.Image, rng: Generator) -> Image.Image:
    return ImageOps.mirror(picture)


stretched = attacks.ATTACKS["stretch"].steps[0]
CHAINS = {
    "spun_fifth": (crop(0.2), spun, scale(0.7, 1.3)),
    "spun_and_stretched": (fit(1000), spun, stretched, noise(4)),
    "mirrored_stretched_cut": (mirrored, stretched, crop(0.4), attacks.captioned),
    "shared_screenshot": (crop(0.4), attacks.screenshot, fit(1280)),
    "photo_of_a_feed": (attacks.screenshot, *attacks.ATTACKS["screen_photo"].steps),
    "icon_200": (fit(200),),
}
ATTACKS = attacks.ATTACKS | {name: Attack("chained", steps, jpeg(75)) for name, steps in CHAINS.items()}


@dataclass
class CountingIndex:
    index: MemoryIndex
    keys: int = 0
    hits: int = 0

    def __call__(self, keys: Integers) -> Hits:
        hits = self.index(keys)
        self.keys, self.hits = self.keys + len(keys), self.hits + len(hits.keys)
        return hits


@dataclass(frozen=True)
class Asset:
    number: int
    master: Path
    parameters: EmbeddingParameters
    codeword: Bits
    fingerprint: bytes

    def is_read(self, leak: ImageLeak, candidates: list[Candidate]) -> bool:
        """Whether it is among the candidates, and aligns from there."""
        hints = [candidate.hint for candidate in candidates if candidate.asset == self.number]
        return any(ImageCarrier().read(leak, self.master, self.parameters, hint) for hint in hints)


def main(
    masters: Path, distractors: Path | None = None, every: int = 1, lossy: bool = False, seed: int = 0
) -> None:
    """Attack a copy of each picture in MASTERS, with every n-th attack. --lossy makes JPEGs of them first."""
    rng = np.random.default_rng(seed)
    rows, lost = defaultdict(list), defaultdict(list)
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        files = [attacks.master(file, scratch / f"{file.stem}.png") for file in pictures_in(masters)]
        assets = [register(n, attacks.lossy(file) if lossy else file, rng) for n, file in enumerate(files)]
        real = [asset.master for asset in assets]
        real += [saved(picture, scratch / str(n)) for n, picture in enumerate(crops_of(distractors, rng))]
        entries = [list(FINDER.landmarks(file)) for file in real] + fillers(max(SIZES) - len(real), scratch)
        indexes = [MemoryIndex(entries[:size]) for size in SIZES]
        print(f"{indexes[-1].table.shape[1] / max(SIZES):.0f} landmarks to an asset")
        compare_others(assets)
        trace_strangers(indexes[-1], real, assets[0].parameters, scratch)
        for asset in assets:
            copy, format = scratch / "copy", "jpeg" if lossy else "png"
            ImageCarrier().render(asset.master, asset.parameters, asset.codeword, copy, format)
            for name, attack in list(ATTACKS.items())[asset.number % every :: every]:
                row = trace(asset, attack.apply(copy, scratch, int(rng.integers(1 << 32))), indexes)
                for group in (name, attack.tier.upper(), "ALL"):
                    rows[group].append(row)
                lost[name] += [] if row[-1] else [asset.master.stem]
    columns = [f"{name} {size}" for size, name in product(SIZES, ("found", "others", "keys", "hits"))]
    print(" " * 24, *(f"{name:>11}" for name in (*columns, "matches", "differs", "seconds", "aligned")))
    for name in sorted(rows, key=lambda name: (name.isupper(), name)):
        print(f"{name:24}", *(f"{mean:11.5g}" for mean in np.mean(rows[name], axis=0).round(3)), *lost[name])


def trace(asset: Asset, file: Path, indexes: list[MemoryIndex]) -> list[float]:
    """A row of the table. The time is that of the first search, which also finds the leak's keypoints."""
    row, times = [], []
    with FINDER.examine(file) as leak:
        for index in map(CountingIndex, indexes):
            started = time.process_time()
            candidates = leak.candidates(index)
            times.append(time.process_time() - started)
            found = any(candidate.asset == asset.number for candidate in candidates)
            row += [found, len(candidates) - found, index.keys, index.hits]
        content = leak.resembles(asset.fingerprint)
        row += [content == Content.MATCHES, content == Content.DIFFERS]
        return [*row, times[0], asset.is_read(leak, candidates)]


def compare_others(assets: list[Asset]) -> None:
    verdicts = Counter()
    for asset in assets:
        with FINDER.examine(asset.master) as leak:
            verdicts.update(leak.resembles(assets[asset.number - step].fingerprint).value for step in (1, 2))
    print(f"Each master against the fingerprints of two others: {dict(verdicts)}")


def trace_strangers(
    index: MemoryIndex, real: list[Path], parameters: EmbeddingParameters, scratch: Path
) -> None:
    """Pictures that are not in the catalogue, though hundreds of their kind are."""
    counted, started, readings = CountingIndex(index), time.process_time(), []
    for number in range(max(SIZES), max(SIZES) + STRANGERS):
        with FINDER.examine(saved(filler(number), scratch / "stranger")) as leak:
            for found in leak.candidates(counted):
                beyond = found.asset - len(real)
                master = real[found.asset] if beyond < 0 else saved(filler(beyond), scratch / "filler")
                readings.append(bool(ImageCarrier().read(leak, master, parameters, found.hint)))
    print(
        f"{STRANGERS} strangers: {len(readings)} candidates, {sum(readings)} of them aligned. Each took"
        f" {counted.keys // STRANGERS} keys, {counted.hits // STRANGERS} hits"
        f" and {(time.process_time() - started) / STRANGERS:.2f} s."
    )


def register(number: int, master: Path, rng: Generator) -> Asset:
    biases = code.draw_biases(ImageCarrier().survey(master).code_length, rng.bytes)
    parameters, codeword = EmbeddingParameters(rng.bytes(32), biases), rng.random(len(biases)) < biases
    return Asset(number, master, parameters, codeword, MARKERS["image"].host(master).fingerprint())


def pictures_in(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.iterdir()) if file.is_file() and ImageCarrier().recognises(file)]


def crops_of(folder: Path | None, rng: Generator) -> Iterator[Image.Image]:
    for file in pictures_in(folder) if folder else ():
        picture = attacks.flattened(file)
        yield picture
        yield from (crop(rng.uniform(0.2, 0.6))(picture, rng) for _ in range(CROPS_OF_A_DISTRACTOR))


def fillers(count: int, scratch: Path) -> list[list[Landmarks]]:
    return [list(FINDER.landmarks(saved(filler(number), scratch / "filler"))) for number in range(count)]


def saved(picture: Image.Image, file: Path) -> Path:
    picture.save(file, "bmp")
    return file


if __name__ == "__main__":
    typer.run(main)
