"""Pictures as a `Finder`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from dyetrace.formats.image.reading import read_master
from dyetrace.image.common.keypoints import Keypoints
from dyetrace.image.common.views import Views
from dyetrace.image.identify import landmarks, shades, wholes
from dyetrace.image.leak import ImageLeak, examine
from dyetrace.interfaces.finder import Landmarks

INDEXED_PIXELS = 400_000  # fine enough that a tenth of a drawing still has some landmarks
MOST_KEYPOINTS = 2500
AMPLE_KEYPOINTS = 500  # with so many firm ones, a picture needs no landmark of its whole


class ImageFinder:
    """Indexes a picture by its keypoints, the shades of its smooth areas, and a hash of the whole."""

    medium = "image"
    version = 1
    fingerprint_version = 1

    def landmarks(self, master: Path) -> Iterator[Landmarks]:
        for views in map(Views.of, read_master(master).pages):
            keypoints = Keypoints.of(views.grey, INDEXED_PIXELS)[:MOST_KEYPOINTS]
            yield landmarks.landmarks_of(keypoints, views.size)
            if len(keypoints.firm()) < AMPLE_KEYPOINTS:
                yield wholes.landmarks_of(views.thumbnail)
            yield shades.landmarks_of(views.thumbnail)

    def examine(self, leak: Path) -> AbstractContextManager[ImageLeak]:
        return examine(leak)
