"""Looking for blind marks in each part of a file, under one count of guesses."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from dyetrace.codes.payload.detection import Detection, Find
from dyetrace.core import progress
from dyetrace.errors import UnsupportedMediaError, UnusableInputError
from dyetrace.marking.mark import marker_for
from dyetrace.registry import MARKERS, newest
from dyetrace.tracing.parts import Note, Part, Upload, noting
from dyetrace.tracing.unpack import unpack

OUT_OF_GUESSES = (
    "The detection made as many guesses as its false-positive bound allows, so the search ended here."
    " Send the rest in another detection."
)

OnFinds = Callable[[Part, Sequence[Find]], None]


@dataclass
class Detected(Detection):
    """All parts' guesses, and the clearest find of each mark. ``parts`` lists where each mark was read."""

    key: bytes = b""
    parts: dict[tuple[str, bytes], list[Part]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


def detect_file(file: Path, keys: Sequence[bytes], *, scheme: str | None = None) -> Detected:
    with TemporaryDirectory() as scratch:
        return detect_upload(Upload(file, file.name), keys, Path(scratch), scheme=scheme)


def detect_upload(
    upload: Upload,
    keys: Sequence[bytes],
    scratch: Path,
    *,
    scheme: str | None = None,
    on_finds: OnFinds = lambda part, finds: None,
) -> Detected:
    """Look for the marks of any of these keys. It raises only if the whole upload is of no use.

    ``on_finds`` is called once for each content that holds marks, while its part's file still exists.
    """
    media = [medium for medium, marker in MARKERS.items() if scheme in (None, *marker.schemes)]
    if not media:
        schemes = ", ".join(name for marker in MARKERS.values() for name in marker.schemes)
        raise UnusableInputError(f"There is no scheme {scheme!r}. Choose one of {schemes}.")
    detected, searched = Detected(), dict[str, tuple[Detection, list[Note]]]()
    for item in unpack([upload], scratch, media):
        if isinstance(item, Note):
            detected.notes.append(item)
            continue
        if item.sha256 not in searched:
            detection, notes = searched[item.sha256] = Detection(b"", guesses=detected.guesses), []
            # Only a part that is the whole upload tells how far the work has come.
            with noting(item, notes), progress.stage(0, item.path == upload.path):
                _search(item, keys, scheme, detection, on_finds)
        _add(detected, item, *searched[item.sha256])
        if detected.is_over:
            detected.notes.append(Note(item.file, f"{item.locator}, and all after it", OUT_OF_GUESSES))
            break
    if all(notes for _, notes in searched.values()) and not detected.finds:
        _refuse_if_useless(upload, detected.notes, scheme, media)
    return detected


def _search(
    part: Part, keys: Sequence[bytes], scheme: str | None, detection: Detection, on_finds: OnFinds
) -> None:
    """Each part has a `Detection` of its own, since a scheme spares its costly passes after a find."""
    marker = MARKERS[part.medium]
    with progress.stage(0, 0.8):
        for detection.key in keys:
            marker.search(part.path, [scheme] if scheme else list(marker.schemes), detection)
    if detection.finds:
        with progress.stage(0.8, 1):
            on_finds(part, detection.clearest_first)


def _add(detected: Detected, part: Part, detection: Detection, notes: Iterable[Note]) -> None:
    detected.guesses = max(detected.guesses, detection.guesses)
    detected.notes += (Note(part.file, part.locator, note.reason, note.refusal) for note in notes)
    for mark, find in detection.finds.items():
        detected.parts.setdefault(mark, []).append(part)
        detected.finds[mark] = max(detected.finds.get(mark, find), find, key=lambda each: each.clarity)


def _refuse_if_useless(upload: Upload, notes: list[Note], scheme: str | None, media: Sequence[str]) -> None:
    """Nothing could be searched. That is an error, unless there are notes on members to pass on."""
    refusals = [note.refusal for note in notes if note.refusal and note.locator == upload.name]
    if refusals:
        raise refusals[0]
    if not notes:
        for carrier in newest().values():
            if carrier.recognises(upload.path):
                marker_for(carrier.name, scheme)
                break
        raise UnsupportedMediaError(f"The file holds no {' or '.join(media)} in which to look for marks.")
