"""Keypoints as entries of the index, and the entries that a leak's keypoints match."""

from dataclasses import dataclass

import cv2
import numpy as np

from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.image.common.keypoints import Keypoints, frames_of
from dyetrace.image.common.planes import Size, floats
from dyetrace.image.common.rows import Rows, places_in_line
from dyetrace.image.identify.hashing import CODE_BITS, Hashing, Kind, packed
from dyetrace.interfaces.finder import Landmarks, LookUp

MOST_OF_A_KEY = 2  # in one picture, which would otherwise file every letter e
COMMON_MATCHES = 4  # a keypoint that matches more landmarks than this counts for less
# What is noted of a keypoint, each from a least to a greatest value in so many steps.
_NOTED = (
    (0, 1, 1024),  # across, as a share of the picture's width
    (0, 1, 1024),  # down
    (-4, 4, 64),  # the picture's width over its height, in octaves
    (-9, -1, 32),  # the keypoint's width over the root of the picture's area, in octaves
    (-np.pi, np.pi, 32),  # the way that it points
)
_LEAST = np.array([least for least, _, _ in _NOTED])
_STRIDES = np.array([(greatest - least) / steps for least, greatest, steps in _NOTED])
_STEPS = [steps for _, _, steps in _NOTED]


@dataclass(frozen=True)
class Matches(Rows):
    """Pairs of a landmark and a keypoint of the leak, with ``weights`` of at most 1.

    ``places`` are in shares of the master's width and height, and ``points`` in the leak's pixels. Each pair
    tells by itself how the master is shown: its ``sides`` are what becomes of the top and the left edge.
    """

    assets: Integers
    places: Floats
    points: Floats
    sides: Floats
    weights: Floats


def landmarks_of(keypoints: Keypoints, size: Size) -> Landmarks:
    """The landmarks of a picture of this size, in the order of its keypoints."""
    across, down = keypoints.frames[:, 0].T
    shapes = np.full(len(keypoints), np.log2(size[0] / size[1]))
    widths = np.log2(np.hypot(across, down) / np.sqrt(np.prod(size)))
    noted = np.column_stack([(keypoints.points + 0.5) / size, shapes, widths, np.arctan2(down, across)])
    notes = np.ravel_multi_index(((noted - _LEAST) / _STRIDES).astype(int).T, _STEPS, mode="clip")
    landmarks = _HASHING.landmarks(keypoints.descriptors @ _WAVES, notes)
    kept = places_in_line(landmarks.keys) < MOST_OF_A_KEY
    return Landmarks(landmarks.keys[kept], landmarks.values[kept])


def matches(keypoints: Keypoints, look_up: LookUp, doubts: int) -> Matches:
    """What the index holds for these keypoints, asked with each one's ``doubts`` weakest signs both ways."""
    near = _HASHING.neighbours(keypoints.descriptors @ _WAVES, look_up, doubts)
    noted = floats(_LEAST + (np.column_stack(np.unravel_index(near.notes, _STEPS)) + 0.5) * _STRIDES)
    shapes, widths, angles = noted[:, 2:].T
    # From shares of the master to the keypoint's own frame, which then leads on to the leak's pixels.
    to_frames = frames_of(2**-widths, -angles) * 2 ** np.outer(shapes, (0.5, -0.5))[..., None]
    to_frames[near.mirrored, :, 1] *= -1
    sides = floats(to_frames @ keypoints.frames[near.asked])
    rarity = np.minimum(1, COMMON_MATCHES / np.bincount(near.asked)[near.asked]) ** 0.5
    return Matches(
        near.assets, noted[:, :2], floats(keypoints.points[near.asked]), sides, rarity * near.closeness
    )


def _slowest_waves() -> tuple[Floats, Bits]:
    """Cosines over a descriptor's 4 x 4 cells times harmonics of its 8 directions, and which a mirror turns.

    Slow waves outlive damage best, and are nearly uncorrelated. One that is the same in the mirror image and
    in the negative has a usual sign, which tells nothing, and is left out.
    """
    down, across, term = np.indices((4, 4, 8)).reshape(3, -1)
    harmonic, is_sine = (term + 1) // 2, (term > 0) & (term % 2 == 0)
    cosines = cv2.dct(np.eye(4), flags=cv2.DCT_ROWS).T
    circle = np.cos(np.outer(np.arange(8), harmonic) * np.pi / 4 - is_sine * np.pi / 2)
    circle /= np.linalg.norm(circle, axis=0)
    waves = cosines[down][:, down].T * cosines[across][:, across].T * circle[term]
    turned = (down % 2 == 1) ^ is_sine
    order = np.lexsort((-harmonic, down + across + harmonic))
    slowest = order[(turned | ((down + across) % 2 == 1))[order]][:CODE_BITS]
    return floats(waves[:, slowest]), turned[slowest]


_WAVES, _TURNED = _slowest_waves()
_HASHING = Hashing(Kind.KEYPOINT, int(packed(_TURNED)))
