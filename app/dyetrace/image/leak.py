"""A picture that is being examined. It is decoded once, however many masters it is compared with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dyetrace.formats.image.reading import read_leak
from dyetrace.image.common.views import Views
from dyetrace.image.identify import likeness
from dyetrace.image.identify.candidates import candidates
from dyetrace.interfaces.finder import Candidate, Content, LookUp


@dataclass(frozen=True)
class ImageLeak:
    views: Views

    def candidates(self, look_up: LookUp) -> list[Candidate]:
        return candidates(self.views, look_up)

    def resembles(self, fingerprint: bytes) -> Content:
        return likeness.judge(self.views, fingerprint) if fingerprint else Content.UNKNOWN


@contextmanager
def examine(leak: Path) -> Iterator[ImageLeak]:
    yield ImageLeak(Views.of(read_leak(leak)))
