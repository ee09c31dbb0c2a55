"""Pieces of masters as they are passed on, for the benchmarks of blind marks."""

from pathlib import Path

import soundfile
from numpy.random import Generator
from PIL import Image

from benchmarks.gauntlet import audio_attacks, image_attacks


def cut(file: Path, size: float, rng: Generator, target: Path) -> Path:
    """So many seconds, or a square of so many pixels a side, from anywhere in the file."""
    if file.suffix == ".wav":
        info = soundfile.info(file)
        frames = round(size * info.samplerate)
        samples, rate = soundfile.read(
            file, frames, int(rng.integers(max(1, info.frames - frames))), dtype="int16"
        )
        soundfile.write(target := target.with_suffix(".wav"), samples, rate)
    else:
        picture = Image.open(file)
        side = min(round(size), *picture.size)
        left, top = (int(rng.integers(whole - side + 1)) for whole in picture.size)
        picture.crop((left, top, left + side, top + side)).save(
            target := target.with_suffix(".png"), compress_level=0
        )
    return target


def passed_on(file: Path) -> Path:
    """As MP3 at 128 kbit/s, or JPEG at quality 75."""
    attacks, name = (audio_attacks, "mp3_128k") if file.suffix == ".wav" else (image_attacks, "jpeg_75")
    return attacks.ATTACKS[name].apply(file, file.parent)
