"""Keypoints as entries of the index, and the entries that a leak's keypoints match."""

from dataclasses import dataclass

import cv2
import numpy as np

from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.image.common.keypoints import Keypoints, frames_of
from dyetrace.image.common.planes import Size, floats
from dyetrace.image.common.rows import Rows, occurrence_numbers
from dyetrace.image.identify.hashing import CODE_BITS, Hashing, Kind, packed
from dyetrace.interfaces.finder import Landmarks, LookUp

MOST_OF_A_KEY = 2  # in one picture; a page of print would otherwise index every letter e
COMMON_MATCHES = 4  # a keypoint that matches more landmarks than this counts for less
# The geometry that is stored with a keypoint, quantised: least value, greatest value, number of steps.
_GEOMETRY = (
    (0, 1, 1024),  # across, as a share of the picture's width
    (0, 1, 1024),  # down
    (-4, 4, 64),  # the picture's width over its height, in octaves
    (-9, -1, 32),  # the keypoint's width over the root of the picture's area, in octaves
    (-np.pi, np.pi, 32),  # its orientation
)
_LEAST = np.array([least for least, _, _ in _GEOMETRY])
_STRIDES = np.array([(greatest - least) / steps for least, greatest, steps in _GEOMETRY])
_STEPS = [steps for _, _, steps in _GEOMETRY]


@dataclass(frozen=True)
class Matches(Rows):
    """Pairs of a landmark and a keypoint of the leak, with ``weights`` of at most 1.

    ``places`` are in shares of the master's width and height, and ``points`` in the leak's pixels. Each pair
    implies an affine map by itself: ``sides`` are the master's top and left edges as vectors in the leak.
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
    geometry = np.column_stack([(keypoints.points + 0.5) / size, shapes, widths, np.arctan2(down, across)])
    payloads = np.ravel_multi_index(((geometry - _LEAST) / _STRIDES).astype(int).T, _STEPS, mode="clip")
    landmarks = _HASHING.landmarks(keypoints.descriptors @ _BASIS, payloads)
    kept = occurrence_numbers(landmarks.keys) < MOST_OF_A_KEY
    return Landmarks(landmarks.keys[kept], landmarks.values[kept])


def matches(keypoints: Keypoints, look_up: LookUp, flipped_bits: int) -> Matches:
    """The index's near neighbours of these keypoints, with ``flipped_bits`` hash bits tried both ways."""
    near = _HASHING.neighbours(keypoints.descriptors @ _BASIS, look_up, flipped_bits)
    geometry = floats(_LEAST + (np.column_stack(np.unravel_index(near.payloads, _STEPS)) + 0.5) * _STRIDES)
    shapes, widths, angles = geometry[:, 2:].T
    # From shares of the master to the keypoint's own frame, which then leads on to the leak's pixels.
    to_frames = frames_of(2**-widths, -angles) * 2 ** np.outer(shapes, (0.5, -0.5))[..., None]
    to_frames[near.mirrored, :, 1] *= -1
    sides = floats(to_frames @ keypoints.frames[near.queries])
    rarity = np.minimum(1, COMMON_MATCHES / np.bincount(near.queries)[near.queries]) ** 0.5
    return Matches(
        near.assets, geometry[:, :2], floats(keypoints.points[near.queries]), sides, rarity * near.closeness
    )


def _projection_basis() -> tuple[Floats, Bits]:
    """The low-frequency basis onto which descriptors are projected, and which terms a mirror negates.

    Each term is a cosine over the descriptor's 4 x 4 cells times a harmonic of its 8 orientations. Low
    frequencies survive damage best, and are nearly uncorrelated. A term that is unchanged by both mirroring
    and negating the picture nearly always has one sign, so it is left out.
    """
    down, across, term = np.indices((4, 4, 8)).reshape(3, -1)
    harmonic, is_sine = (term + 1) // 2, (term > 0) & (term % 2 == 0)
    cosines = cv2.dct(np.eye(4), flags=cv2.DCT_ROWS).T
    circle = np.cos(np.outer(np.arange(8), harmonic) * np.pi / 4 - is_sine * np.pi / 2)
    circle /= np.linalg.norm(circle, axis=0)
    waves = cosines[down][:, down].T * cosines[across][:, across].T * circle[term]
    negated = (down % 2 == 1) ^ is_sine
    order = np.lexsort((-harmonic, down + across + harmonic))
    lowest = order[(negated | ((down + across) % 2 == 1))[order]][:CODE_BITS]
    return floats(waves[:, lowest]), negated[lowest]


_BASIS, _NEGATED = _projection_basis()
_HASHING = Hashing(Kind.KEYPOINT, int(packed(_NEGATED)))
