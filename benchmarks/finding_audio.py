"""How often a leaked recording's asset is found in a catalogue, by attack, and what is asked of the index."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import typer
from numpy.random import Generator

from benchmarks.finding_pictures import SIZES, CountingIndex
from benchmarks.gauntlet import audio_attacks as attacks
from benchmarks.gauntlet.audio_attacks import MASTER_SECONDS, Attack, clip, edited, speed, voice_over
from dyetrace.audio.identify.finder import AudioFinder
from dyetrace.audio.plugin import AudioCarrier
from dyetrace.audio.synthetic import filler
from dyetrace.codes.tardos import code
from dyetrace.core.arrays import Bits
from dyetrace.interfaces.candidates import MemoryIndex
from dyetrace.interfaces.embedding import EmbeddingParameters, Reading
from dyetrace.interfaces.finder import Content
from dyetrace.registry import MARKERS

STRANGERS = 20
NAMING_CLARITY = 10  # names one recipient of 1,000 at a bound of 1e-6
CARRIER, FINDER = AudioCarrier(), AudioFinder()
CHAINS = {
    "faster_room": (clip(15), speed(1.05, 1.2), edited(attacks.room)),
    "slower_voice": (clip(15), speed(0.82, 0.95), voice_over),
    "higher_and_slower": (clip(10), attacks.pitch, attacks.filtered("atempo=0.87")),
    "faster_3s": (clip(3), speed(1.05, 1.2)),
    "faster_cuts": (edited(attacks.jump_cuts), speed(1.05, 1.2), attacks.encoded(".mp3", "-b:a 64k")),
}
ATTACKS = attacks.ATTACKS | {name: Attack("chained", steps) for name, steps in CHAINS.items()}


@dataclass(frozen=True)
class Original:
    """A master, and what its one copy was made with."""

    master: Path
    parameters: EmbeddingParameters
    codeword: Bits
    fingerprint: bytes

    def is_named(self, readings: list[Reading]) -> bool:
        return any(reading.symbols.clarity(self.codeword) >= NAMING_CLARITY for reading in readings)


def main(recordings: Path, every: int = 1, lossy: bool = False, seed: int = 0) -> None:
    """Attack a copy of the middle of each recording, with every n-th attack. The rest are distractors."""
    rng = np.random.default_rng(seed)
    rows, lost, contents = defaultdict(list), defaultdict(list), Counter[Content]()
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        files = sorted(recordings.iterdir())
        masters = [attacks.excerpt(file, scratch / f"{file.stem}.wav") for file in files]
        originals = [issued(attacks.lossy(master) if lossy else master, rng) for master in masters]
        real = [original.master for original in originals]
        real += [piece for file in files for piece in other_pieces(file, scratch)]
        entries = [list(FINDER.landmarks(master_of(number, real, scratch))) for number in range(max(SIZES))]
        indexes = [MemoryIndex(entries[:size]) for size in SIZES]
        print(f"{len(real)} real assets, {indexes[-1].table.shape[1] / max(SIZES):.0f} landmarks to an asset")
        trace_unregistered(indexes[-1], real, originals[0].parameters, scratch)
        for number, original in enumerate(originals):
            copy = scratch / f"copy{original.master.suffix}"
            CARRIER.render(original.master, original.parameters, original.codeword, copy, copy.suffix[1:])
            for name, attack in list(ATTACKS.items())[number % every :: every]:
                file = attack.apply(copy, scratch, int(rng.integers(1 << 32)))
                row, content = traced(number, original, file, indexes)
                contents[content] += 1
                for group in (name, attack.tier.upper(), "ALL"):
                    rows[group].append(row)
                lost[name] += [] if row[-2] else [original.master.stem]
    columns = [f"{name} {size}" for size, name in product(SIZES, ("found", "others", "keys", "hits", "s"))]
    print(" " * 18, *(f"{name:>11}" for name in (*columns, "named", "told asset")))
    for name in sorted(rows, key=lambda name: (name.isupper(), name)):
        print(f"{name:18}", *(f"{mean:11.5g}" for mean in np.mean(rows[name], axis=0).round(3)), *lost[name])
    print("Against their fingerprints:", *(f"{count} {content}" for content, count in contents.items()))


def traced(
    number: int, original: Original, file: Path, indexes: list[MemoryIndex]
) -> tuple[list[float], Content]:
    """A row of the table. Its last column also counts the misses that are named when the asset is given."""
    row: list[float] = []
    with FINDER.examine(file) as leak:
        for index in map(CountingIndex, indexes):
            started = time.process_time()
            candidates = leak.candidates(index)
            own = [candidate for candidate in candidates if candidate.asset == number]
            row += [
                len(own),
                len(candidates) - len(own),
                index.keys,
                index.hits,
                time.process_time() - started,
            ]
        named = any(
            original.is_named(CARRIER.read(leak, original.master, original.parameters, each.hint))
            for each in own
        )
        told = named or original.is_named(CARRIER.read(leak, original.master, original.parameters))
        return [*row, named, told], leak.resembles(original.fingerprint)


def trace_unregistered(
    index: MemoryIndex, real: list[Path], parameters: EmbeddingParameters, scratch: Path
) -> None:
    """Fillers that are not in the catalogue, each read against the most similar of those that are."""
    counted, tried, aligned, stranger = CountingIndex(index), 0, 0, scratch / "stranger"
    for number in range(max(SIZES), max(SIZES) + STRANGERS):
        filler(stranger, number)
        with FINDER.examine(stranger) as leak:
            for found in leak.candidates(counted):
                tried += 1
                aligned += bool(
                    CARRIER.read(leak, master_of(found.asset, real, scratch), parameters, found.hint)
                )
    keys, hits = counted.keys // STRANGERS, counted.hits // STRANGERS
    print(f"{STRANGERS} strangers: {keys} keys and {hits} hits each, {tried} candidates, {aligned} aligned")


def issued(master: Path, rng: Generator) -> Original:
    biases = code.draw_biases(CARRIER.survey(master).code_length, rng.bytes)
    codeword = rng.random(len(biases)) < biases
    return Original(
        master,
        EmbeddingParameters(rng.bytes(32), biases),
        codeword,
        MARKERS["audio"].host(master).fingerprint(),
    )


def master_of(number: int, real: list[Path], scratch: Path) -> Path:
    if number < len(real):
        return real[number]
    filler(scratch / "filler", number)
    return scratch / "filler"


def other_pieces(recording: Path, scratch: Path) -> Iterator[Path]:
    """What lies before and after the master, in pieces of its length."""
    samples, rate = soundfile.read(attacks.excerpt(recording, scratch / "whole.wav", 3600), dtype="int16")
    length = MASTER_SECONDS * rate
    middle = (len(samples) - length) // 2
    for start in range(middle % length, len(samples) - length + 1, length):
        if start != middle:
            soundfile.write(
                piece := scratch / f"{recording.stem}-{start}.wav", samples[start:][:length], rate
            )
            yield piece


if __name__ == "__main__":
    typer.run(main)
