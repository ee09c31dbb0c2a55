"""Blind marks from Python, with no service and no database. You keep the key: without it nothing reads."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypedDict, Unpack

import numpy as np
import soundfile
from PIL import Image

from dyetrace import marking
from dyetrace.codes.payload.spelling import parse
from dyetrace.core.arrays import Bytes, Floats
from dyetrace.errors import UnusableInputError
from dyetrace.marking import Marked

KEY_BYTES = range(16, 256)

StrPath = str | PathLike[str]


class Options(TypedDict, total=False):
    """``payload`` is 16 or 32 hex digits, and random if absent."""

    payload: str
    scheme: str
    strength: float


@dataclass(frozen=True)
class Found:
    payload: str
    scheme: str
    false_positive_bound: float


def mark_file(source: StrPath, target: StrPath, *, key: bytes, **options: Unpack[Options]) -> Marked:
    """Write a marked file, in the format that ``target``'s suffix names, if its mark reads back."""
    source, target = Path(source), Path(target)
    if target.exists() and target.samefile(source):
        raise UnusableInputError("The target is the source, which would be lost. Name another file.")
    format = target.suffix if target.suffix.lower() != source.suffix.lower() else None
    with TemporaryDirectory(dir=target.parent) as folder:
        marked = marking.mark_file(
            marking.Master.of(source, options.get("scheme")),
            Path(folder, "marked"),
            _checked(key),
            parse(options.get("payload")),
            strength=options.get("strength"),
            format=format,
        )
        Path(folder, "marked").replace(target)
    return marked


def detect_file(source: StrPath, *, key: bytes, scheme: str | None = None) -> list[Found]:
    """The marks that this key made in the file, the clearest first."""
    detection = marking.detect_file(Path(source), [_checked(key)], scheme=scheme)
    return [
        Found(find.payload.hex(), find.scheme, detection.false_positive_bound)
        for find in detection.clearest_first
    ]


def mark_audio(
    samples: Floats, rate: int, *, key: bytes, **options: Unpack[Options]
) -> tuple[Floats, Marked]:
    """``samples`` are floats with full scale at 1, shaped (frames,) or (frames, channels)."""
    with TemporaryDirectory() as folder:
        marked = mark_file(_sound(samples, rate, folder), Path(folder, "marked.wav"), key=key, **options)
        return soundfile.read(Path(folder, "marked.wav"), dtype=samples.dtype.name)[0].reshape(
            samples.shape
        ), marked


def detect_audio(samples: Floats, rate: int, *, key: bytes, scheme: str | None = None) -> list[Found]:
    with TemporaryDirectory() as folder:
        return detect_file(_sound(samples, rate, folder), key=key, scheme=scheme)


def mark_picture(pixels: Bytes, *, key: bytes, **options: Unpack[Options]) -> tuple[Bytes, Marked]:
    """``pixels`` are uint8, shaped (rows, columns) for grey, or (rows, columns, 3 or 4) for RGB or RGBA."""
    with TemporaryDirectory() as folder:
        marked = mark_file(_picture(pixels, folder), Path(folder, "marked.tiff"), key=key, **options)
        with Image.open(Path(folder, "marked.tiff")) as image:
            return np.array(image), marked


def detect_picture(pixels: Bytes, *, key: bytes, scheme: str | None = None) -> list[Found]:
    with TemporaryDirectory() as folder:
        return detect_file(_picture(pixels, folder), key=key, scheme=scheme)


def _checked(key: bytes) -> bytes:
    if not isinstance(key, bytes) or len(key) not in KEY_BYTES:
        raise UnusableInputError(
            "A key is 16 to 255 secret bytes. Make one with os.urandom(32), and keep it."
        )
    return key


def _sound(samples: Floats, rate: int, folder: str) -> Path:
    is_shaped = samples.ndim == 1 or (samples.ndim == 2 and 0 < samples.shape[1] <= len(samples))
    if samples.dtype not in (np.float32, np.float64) or not is_shaped:
        raise UnusableInputError(
            "Samples must be float32 or float64, shaped (frames,) or (frames, channels)."
        )
    soundfile.write(file := Path(folder, "sound.wav"), samples, rate, "FLOAT")
    return file


def _picture(pixels: Bytes, folder: str) -> Path:
    if (
        pixels.dtype != np.uint8
        or pixels.ndim < 2
        or not pixels.size
        or pixels.shape[2:] not in ((), (3,), (4,))
    ):
        raise UnusableInputError("Pixels must be uint8, shaped (rows, columns) or (rows, columns, 3 or 4).")
    Image.fromarray(pixels).save(file := Path(folder, "picture.tiff"))
    return file
