"""The first step of a trace or a detection: from uploaded files to the parts that can be examined."""

import hashlib
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from dyetrace.core import limits, progress
from dyetrace.errors import DyetraceError, UnsupportedMediaError, UnusableInputError
from dyetrace.formats.containers import kinds
from dyetrace.formats.containers.contents import TRUNCATED, Itself, Omitted, Request
from dyetrace.text.common import plain
from dyetrace.tracing.parts import Note, Part, Upload

MEDIA = ("audio", "image", "text")


def unpack(uploads: Sequence[Upload], scratch: Path, media: Collection[str] = MEDIA) -> Iterator[Part | Note]:
    """A part's file is valid until the generator is advanced."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for place, upload in enumerate(uploads):
            progress.report(place / len(uploads))
            yield from _walk(place, upload.path, upload.name, upload.sha256, Path(folder), media, 0)


def _walk(
    place: int, file: Path, locator: str, sha256: str, folder: Path, media: Collection[str], depth: int
) -> Iterator[Part | Note]:
    refusal: DyetraceError
    if not file.stat().st_size:
        refusal = UnusableInputError("The file is empty. With curl, send its content as `-F file=@PATH`.")
        yield Note(place, locator, str(refusal), None if depth else refusal)
        return
    if not (reader := kinds.reader_of(file)) and not plain.is_text(file):
        refusal = UnsupportedMediaError(
            "The file is not audio, a picture or plain text in a format that dyetrace reads. Its content"
            " decides, not its name. Send WAV, FLAC, MP3, PNG or JPEG, for example."
        )
        yield Note(place, locator, str(refusal), None if depth else refusal)
        return
    try:
        for item in reader(file, Request(media, lambda share: None)) if reader else [Itself("text")]:
            if isinstance(item, Omitted):
                yield Note(place, locator + item.place, item.reason)
            elif isinstance(item, Itself):
                if item.medium in media:
                    yield Part(place, locator + item.place, item.medium, file, sha256)
            elif depth >= limits.in_force().max_leak_depth:
                yield Note(place, locator + item.place, "It is nested too deeply. Unpack it yourself.")
            else:
                with (member := folder / str(depth)).open("w+b") as target:
                    item.write(target)
                    target.seek(0)
                    digest = hashlib.file_digest(target, "sha256").hexdigest()
                yield from _walk(place, member, locator + item.place, digest, folder, media, depth + 1)
                member.unlink()
    except Exception:
        yield Note(place, locator, TRUNCATED)
