"""Putting blind marks in files and arrays, and reading them."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from PIL import Image

from dyetrace import marking
from dyetrace.codes.payload.spelling import parse
from dyetrace.core.arrays import Bytes, Floats
from dyetrace.errors import UnusableInputError
from dyetrace.library.arguments import StrPath, checked_key, drafted, format_asked
from dyetrace.marking import Marked


@dataclass(frozen=True)
class Found:
    payload: str
    scheme: str
    false_positive_bound: float
    parts: tuple[str, ...]
    """The locators of the parts that it was read in."""


def mark_file(
    source: StrPath,
    target: StrPath,
    *,
    key: bytes,
    payload: str | None = None,
    scheme: str | None = None,
    strength: float | None = None,
) -> Marked:
    """Write a marked file, in the format that ``target``'s suffix names, if its mark reads back.

    ``payload`` is 16 or 32 hex digits, and random if absent.
    """
    source, target = Path(source), Path(target)
    with drafted(source, target) as draft:
        master = marking.Master.of(source, scheme)
        return marking.mark_file(
            master,
            draft,
            checked_key(key),
            parse(payload),
            strength=strength,
            format=format_asked(source, target),
        )


def detect_file(source: StrPath, *, key: bytes, scheme: str | None = None) -> list[Found]:
    """The marks that this key made in the file, the clearest first. What was not examined gives a warning."""
    detected = marking.detect_file(Path(source), [checked_key(key)], scheme=scheme)
    for note in detected.notes:
        warnings.warn(f"{note.locator}: {note.reason}", stacklevel=2)
    return [
        Found(
            find.payload.hex(),
            find.scheme,
            detected.false_positive_bound,
            tuple(part.locator for part in detected.parts[find.scheme, find.payload]),
        )
        for find in detected.clearest_first
    ]


def mark_audio(
    samples: Floats,
    rate: int,
    *,
    key: bytes,
    payload: str | None = None,
    scheme: str | None = None,
    strength: float | None = None,
) -> tuple[Floats, Marked]:
    """``samples`` are floats with full scale at 1, shaped (frames,) or (frames, channels)."""
    with TemporaryDirectory() as folder:
        marked = mark_file(
            _sound(samples, rate, folder),
            Path(folder, "marked.wav"),
            key=key,
            payload=payload,
            scheme=scheme,
            strength=strength,
        )
        return soundfile.read(Path(folder, "marked.wav"), dtype=samples.dtype.name)[0].reshape(
            samples.shape
        ), marked


def detect_audio(samples: Floats, rate: int, *, key: bytes, scheme: str | None = None) -> list[Found]:
    with TemporaryDirectory() as folder:
        return detect_file(_sound(samples, rate, folder), key=key, scheme=scheme)


def mark_picture(
    pixels: Bytes,
    *,
    key: bytes,
    payload: str | None = None,
    scheme: str | None = None,
    strength: float | None = None,
) -> tuple[Bytes, Marked]:
    """``pixels`` are uint8, shaped (rows, columns) for grey, or (rows, columns, 3 or 4) for RGB or RGBA."""
    with TemporaryDirectory() as folder:
        marked = mark_file(
            _picture(pixels, folder),
            Path(folder, "marked.tiff"),
            key=key,
            payload=payload,
            scheme=scheme,
            strength=strength,
        )
        with Image.open(Path(folder, "marked.tiff")) as image:
            return np.array(image), marked


def detect_picture(pixels: Bytes, *, key: bytes, scheme: str | None = None) -> list[Found]:
    with TemporaryDirectory() as folder:
        return detect_file(_picture(pixels, folder), key=key, scheme=scheme)


def _sound(samples: Floats, rate: int, folder: str) -> Path:
    if not (
        isinstance(samples, np.ndarray)
        and samples.dtype in (np.float32, np.float64)
        and (samples.ndim == 1 or (samples.ndim == 2 and 0 < samples.shape[1] <= len(samples)))
    ):
        raise UnusableInputError(
            "Samples must be an array of float32 or float64, shaped (frames,) or (frames, channels)."
        )
    soundfile.write(file := Path(folder, "sound.wav"), samples, rate, "FLOAT")
    return file


def _picture(pixels: Bytes, folder: str) -> Path:
    if (
        not isinstance(pixels, np.ndarray)
        or pixels.dtype != np.uint8
        or pixels.ndim < 2
        or not pixels.size
        or pixels.shape[2:] not in ((), (3,), (4,))
    ):
        raise UnusableInputError(
            "Pixels must be an array of uint8, shaped (rows, columns) or (rows, columns, 3 or 4)."
        )
    Image.fromarray(pixels).save(file := Path(folder, "picture.tiff"))
    return file
