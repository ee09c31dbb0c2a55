"""Masters of the sizes that are timed, made from whatever a folder holds."""

import io
import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image, ImageOps

from benchmarks.gauntlet.audio_attacks import run_ffmpeg
from benchmarks.gauntlet.image_attacks import flattened

RATE = 44_100
GRAIN_LEVELS = 2  # gives an enlarged picture the noise of a camera, which is most of a JPEG's bytes
JPEG_QUALITY = 92
SPEED = 1.1


def recording(originals: Sequence[Path], seconds: int, target: Path) -> Path:
    """The recordings end to end, as 16-bit stereo."""
    with soundfile.SoundFile(target, "w", RATE, 2, "PCM_16") as joined:
        for original in itertools.cycle(originals):
            run_ffmpeg("-i", original, "-vn", "-ar", RATE, "-ac", 2, piece := target.with_stem("piece"))
            joined.write(soundfile.read(piece, seconds * RATE - joined.frames, dtype="int16")[0])
            if joined.frames == seconds * RATE:
                break
    return target


def sped_up(file: Path) -> Path:
    run_ffmpeg(
        "-i",
        file,
        "-af",
        f"asetrate={RATE * SPEED},aresample={RATE}",
        faster := file.with_stem(f"{file.stem}-faster"),
    )
    return faster


def photograph(originals: Sequence[Path], size: tuple[int, int], target: Path) -> Path:
    """The first of the pictures that are richer than most, at this size."""
    weights = [_weight(original) for original in originals]
    picture = flattened(originals[np.argmax(weights >= np.quantile(weights, 0.75))])
    pixels = np.asarray(ImageOps.fit(picture, size, Image.Resampling.LANCZOS), np.float32)
    if math.prod(picture.size) < math.prod(size):
        pixels += np.random.default_rng(0).normal(0, GRAIN_LEVELS, (*pixels.shape[:2], 1))
    Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8)).save(target, quality=JPEG_QUALITY)
    return target


def _weight(picture: Path) -> int:
    flattened(picture).save(saved := io.BytesIO(), "jpeg")
    return saved.tell()
