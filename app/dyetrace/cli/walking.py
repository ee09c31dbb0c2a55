"""Finding the files in the folders that a command was given, and telling media from what lies beside it."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

HIDDEN = re.compile(r"\.[^.\d\s]")  # "...and justice" and ".38 Special" are titles
EVIDENCE = re.compile(r"trc_[0-9a-f]{30}\b")
DATABASE = "dyetrace.sqlite"
DEPLOYMENT_FILES = (
    *("blobs", "scratch", f"{DATABASE}*", "secret", "secret.new", "admin.key"),
    *("deployment.txt", "service.lock", "manifest.json"),
)
MEDIA_SUFFIXES = re.compile(
    r"\.(wav|w64|rf64|aif[fc]?|flac|mp[234]|m4[abv]|aac|og[gav]|opus|webm|mk[av]|wma|caf|ape|wv|mov|avi"
    r"|jpe?g|jfif|png|tiff?|webp|avif|hei[cf]|gif|bmp|jxl|jp2|psd|dng|cr[23]|nef|arw|raf|orf|rw2)",
    re.IGNORECASE,
)
SIDECAR_SUFFIXES = re.compile(
    r"\.(xmp|aae|pp3|dop|on1|thm|xml|json|cue|log|m3u8?|pls|lrc|srt|nfo|sfv|md5|sha\d*|ffp|accurip|asd|pkf"
    r"|reapeaks|csv|ini|db|url)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Walk:
    """``outputs`` are never entered, and ``say`` is told of each thing that is passed over, and why."""

    data_folder: Path
    outputs: Collection[Path]
    say: Callable[[Path, str], None]

    def files(self, named: Path) -> Iterator[Path]:
        """In order, following links. A broken link or an unreadable folder is given too, so that it fails."""
        if reason := self._reason_to_avoid(named.resolve()):
            self.say(named, reason)
        elif named.is_dir():
            yield from self._inside(named, {named.resolve()})
        else:
            yield named

    def _inside(self, folder: Path, ancestors: set[Path]) -> Iterator[Path]:
        try:
            entries = sorted(folder.iterdir())
        except OSError:
            yield folder
            return
        for path in entries:
            if HIDDEN.match(path.name):
                if not path.name.startswith("._") and (
                    path.is_dir() or MEDIA_SUFFIXES.fullmatch(path.suffix)
                ):
                    self.say(path, "It is hidden. Name it to have it taken.")
            elif not path.exists():
                yield path
            elif reason := self._reason_to_avoid(real := path.resolve()):
                self.say(path, reason)
            elif path.is_file():
                yield path
            elif self._is_data_folder(real):
                self.say(path, "It is a data folder or a backup.")
            elif path.is_dir() and real not in ancestors:
                yield from self._inside(path, ancestors | {real})

    def _reason_to_avoid(self, real: Path) -> str | None:
        for path in (real, *real.parents):
            if path in self.outputs:
                return "It is where results are written."
            if any(fnmatch(path.name, own) for own in DEPLOYMENT_FILES) and self._is_data_folder(path.parent):
                return "It is part of a data folder."
        return None

    def _is_data_folder(self, real: Path) -> bool:
        with suppress(OSError):
            return real == self.data_folder or (real / DATABASE).exists()
        return False


def is_sidecar(file: Path) -> bool:
    """Whether its name says that it only describes other files."""
    return bool(SIDECAR_SUFFIXES.fullmatch(file.suffix))


def is_meant_as_media(file: Path) -> bool:
    """Whether its name or its first bytes say that it is sound, a picture or a video."""
    import filetype

    kinds = filetype.is_audio, filetype.is_image, filetype.is_video
    return bool(MEDIA_SUFFIXES.fullmatch(file.suffix)) or any(is_kind(file) for is_kind in kinds)
