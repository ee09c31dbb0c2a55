"""Pictures as a `Finder`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from PIL import Image

from dyetrace.finder import Landmarks
from dyetrace.image import likeness
from dyetrace.image.keypoints import Keypoints
from dyetrace.image.landmarks import landmarks_of
from dyetrace.image.leak import ImageLeak, examine
from dyetrace.media.image.picture import on_white
from dyetrace.media.image.reading import read_master

INDEXED_PIXELS = 400_000  # fine enough that a tenth of a drawing still has some landmarks
MOST_LANDMARKS = 2500


class ImageFinder:
    """Indexes a picture by its keypoints."""

    version = 0

    def landmarks(self, master: Path) -> Iterator[Landmarks]:
        grey = _grey(master)
        yield landmarks_of(Keypoints.of(grey, INDEXED_PIXELS)[:MOST_LANDMARKS], grey.size)

    def fingerprint(self, master: Path) -> bytes:
        return likeness.fingerprint(_grey(master))

    def examine(self, leak: Path) -> AbstractContextManager[ImageLeak]:
        return examine(leak)


def _grey(master: Path) -> Image.Image:
    return on_white(read_master(master).image(), "L")
