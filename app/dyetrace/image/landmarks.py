"""Keypoints as entries of the index, and the entries that a leak's keypoints match.

A descriptor's *code* is the signs of its 50 slowest waves. The first 24 are its key, and the rest a signature
that sifts the hits (Jégou, Douze and Schmid, 2008). A leak also asks for the keys in which its least certain
signs are turned (Lv and others, 2007). Mirroring turns a known set of signs, so a code and its mirror image
are filed under one key.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from dyetrace.arrays import Bits, Floats, Integers
from dyetrace.finder import Landmarks, LookUp
from dyetrace.image.keypoints import Keypoints, frames_of, places_in_line
from dyetrace.image.planes import Size, floats
from dyetrace.image.rows import Rows

KEY_BITS = 24  # a key then has about one hit for every 1,000 assets
SIGNATURE_BITS = 26
MOST_WRONG_BITS = 6  # of the signature: nine true matches in ten have no more
MOST_OF_A_KEY = 2  # in one picture, which would otherwise file every letter e
COMMON_MATCHES = 4  # a keypoint that matches more landmarks than this counts for less

POSITION_STEPS = 1024  # across and down
SHAPE_STEPS, SHAPE_OCTAVES = 64, (-4, 4)  # of the picture's width over its height
WIDTH_STEPS, WIDTH_OCTAVES = 32, (-9, -1)  # of the keypoint's width over the root of the picture's area
TURN_STEPS = 32
VALUE = (POSITION_STEPS, POSITION_STEPS, SHAPE_STEPS, WIDTH_STEPS, TURN_STEPS, 2, 1 << SIGNATURE_BITS)


@dataclass(frozen=True)
class Matches(Rows):
    """Pairs of a landmark and a keypoint of the leak, with ``weights`` of at most 1.

    ``places`` are in shares of the master's width and height, and ``points`` in the leak's pixels. Each pair
    tells by itself how the master is shown: ``sides`` is what becomes of its top and left edge, as
    (pairs, 2, 2).
    """

    assets: Integers
    places: Floats
    points: Floats
    sides: Floats
    weights: Floats


def landmarks_of(keypoints: Keypoints, size: Size) -> Landmarks:
    """The landmarks of a picture of this size, in the order of its keypoints."""
    keys, signatures, flipped = _filed(_codes(keypoints.descriptors @ _WAVES))
    across, down = keypoints.frames[:, 0].T
    fields = (
        *_steps((keypoints.points + 0.5) / size, (0, 1), POSITION_STEPS).T,
        _steps(np.full(len(keys), np.log2(size[0] / size[1])), SHAPE_OCTAVES, SHAPE_STEPS),
        _steps(np.log2(np.hypot(across, down) / np.sqrt(np.prod(size))), WIDTH_OCTAVES, WIDTH_STEPS),
        _steps(np.arctan2(down, across), (-np.pi, np.pi), TURN_STEPS),
        flipped,
        signatures,
    )
    values = sum(field << shift for field, shift in zip(fields, _SHIFTS, strict=True))
    kept = places_in_line(keys) < MOST_OF_A_KEY
    return Landmarks(keys[kept], values[kept])


def matches(keypoints: Keypoints, look_up: LookUp, doubts: int) -> Matches:
    """What the index holds for these keypoints, asked with each one's ``doubts`` weakest signs both ways."""
    waves = keypoints.descriptors @ _WAVES
    weakest = np.argsort(np.abs(waves[:, :KEY_BITS]), axis=1)[:, :doubts]
    turns = (1 << weakest) @ (np.arange(1 << doubts) >> np.arange(doubts)[:, None] & 1)
    keys, signatures, flipped = _filed((_codes(waves)[:, None] ^ turns).ravel())
    hits = look_up(np.unique(keys))
    asked, found = equal_pairs(keys, hits.keys)
    wrong = np.bitwise_count(signatures[asked] ^ hits.values[found] % VALUE[-1])
    asked, found, wrong = (values[wrong <= MOST_WRONG_BITS] for values in (asked, found, wrong))

    x, y, shape, width, turn, was_flipped, _ = (
        hits.values[found] >> _SHIFTS[:, None] & np.array(VALUE)[:, None] - 1
    )
    chosen, mirrored = asked >> doubts, flipped[asked] != was_flipped
    # The way from shares of the master to the keypoint's frame, and from there to the leak's pixels.
    widths = 2 ** _middles(width, WIDTH_OCTAVES, WIDTH_STEPS)
    sides = frames_of(1 / widths, -_middles(turn, (-np.pi, np.pi), TURN_STEPS))
    sides *= 2 ** np.outer(_middles(shape, SHAPE_OCTAVES, SHAPE_STEPS), (0.5, -0.5))[..., None]
    sides[mirrored, :, 1] *= -1
    rarity = np.minimum(1, COMMON_MATCHES / np.bincount(chosen)[chosen]) ** 0.5
    return Matches(
        hits.assets[found],
        _middles(np.stack([x, y], axis=1), (0, 1), POSITION_STEPS),
        floats(keypoints.points[chosen]),
        floats(sides @ keypoints.frames[chosen]),
        floats(rarity * (1 - (wrong / (MOST_WRONG_BITS + 2)) ** 2)),
    )


def equal_pairs(first: Integers, second: Integers) -> tuple[Integers, Integers]:
    """Every pair of indices at which the two hold the same number."""
    order = np.argsort(first, kind="stable")
    starts, ends = (np.searchsorted(first[order], second, side) for side in ("left", "right"))
    counts = ends - starts
    within = np.repeat(ends - counts.cumsum(), counts) + np.arange(counts.sum())
    return order[within], np.repeat(np.arange(len(second)), counts)


def _codes(waves: Floats) -> Integers:
    return (waves > 0) @ _BITS


def _filed(codes: Integers) -> tuple[Integers, Integers, Integers]:
    """Keys and signatures, and 1 where they are the mirror image's. The first sign that it turns decides."""
    flipped = (codes & _MIRRORED & -_MIRRORED > 0).astype(np.int64)
    signatures, keys = np.divmod(codes ^ flipped * _MIRRORED, 1 << KEY_BITS)
    return keys, signatures, flipped


def _steps(values: Floats, span: tuple[float, float], steps: int) -> Integers:
    return np.clip((values - span[0]) / (span[1] - span[0]) * steps, 0, steps - 1).astype(np.int64)


def _middles(steps: Integers, span: tuple[float, float], count: int) -> Floats:
    return floats(span[0] + (steps + 0.5) / count * (span[1] - span[0]))


def _slowest_waves() -> tuple[Floats, Bits]:
    """Cosines over a descriptor's 4 x 4 cells times harmonics of its 8 directions, and which mirroring turns.

    A wave that neither mirroring nor a negative turns has a usual sign, which tells nothing, and is left out.
    """
    down, across, term = np.indices((4, 4, 8)).reshape(3, -1)
    harmonic, is_sine = (term + 1) // 2, (term > 0) & (term % 2 == 0)
    cosines = dct(np.eye(4), norm="ortho", axis=0)
    circle = np.cos(np.outer(np.arange(8), harmonic) * np.pi / 4 - is_sine * np.pi / 2)
    waves = (
        cosines[down][:, down].T
        * cosines[across][:, across].T
        * (circle / np.linalg.norm(circle, axis=0))[term]
    )
    mirrored = (down % 2 == 1) ^ is_sine
    order = np.lexsort((-harmonic, down + across + harmonic))
    slowest = order[(mirrored | ((down + across) % 2 == 1))[order]][: KEY_BITS + SIGNATURE_BITS]
    return floats(waves[:, slowest]), mirrored[slowest]


_BITS = 1 << np.arange(KEY_BITS + SIGNATURE_BITS)
_WAVES, _TURNED = _slowest_waves()
_MIRRORED = int(_TURNED @ _BITS)
_SHIFTS = 63 - np.log2(VALUE).astype(int).cumsum()
