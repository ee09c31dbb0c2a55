"""Landmarks for a picture's smooth areas. A *shade* is a colour with the direction of its gradient.

Shades find a crop of clear sky or of a studio wall at any size, but not after rotation or colour grading.
"""

from itertools import product

import cv2
import numpy as np
from PIL import Image

from dyetrace.core.arrays import Floats, Integers
from dyetrace.image.common.planes import averaged, blurred, fitted, floats, slopes
from dyetrace.image.identify.hashing import Kind, joined_hits
from dyetrace.interfaces.finder import Landmarks, LookUp

MASTER_CELLS, LEAK_CELLS = 20_000, 4_000  # about alike in size when the leak is a fifth of the master
BLUR_CELLS = 2.0
ROUGH_LEVELS = 1.0
LEAST_SLOPE_LEVELS = 0.02  # per cell; a flat colour occurs in too many pictures to identify one
STEPS = (128, 128, 128, 12)  # of lightness, the two colour differences, and the direction
MOST_SHADES = 400  # only the commonest are indexed or looked up
LEAST_SHADES = 8

_NEIGHBOURS = np.array(list(product((0,), (0, 1), (0, 1), (0, 1))))


def landmarks_of(thumbnail: Image.Image) -> Landmarks:
    shades, _ = _commonest(_shades(thumbnail, MASTER_CELLS))
    return Landmarks(_keys(shades), np.zeros(len(shades), np.int64))


def likenesses(thumbnail: Image.Image, look_up: LookUp) -> dict[int, float]:
    """For each asset, the share of the leak's smooth area whose shades it has. Rare shades count for more."""
    shades, areas = _commonest(_shades(thumbnail, LEAK_CELLS) - _NEIGHBOURS.mean(axis=0))
    if len(shades) < LEAST_SHADES:
        return {}
    keys = _keys((shades[:, None] + _NEIGHBOURS).reshape(-1, len(STEPS)))
    queries, hits = joined_hits(keys, look_up)
    pairs = np.unique(hits.assets * len(shades) + queries // len(_NEIGHBOURS))
    assets, held = np.divmod(pairs, len(shades))
    weights = areas / np.bincount(held, minlength=len(shades)).clip(1) ** 0.25
    assets, owners = np.unique(assets, return_inverse=True)
    shares = np.bincount(owners, weights[held] / weights.sum())
    return dict(zip(assets.tolist(), shares.tolist(), strict=True))


def _shades(thumbnail: Image.Image, cells: int) -> Floats:
    """The shade of each smooth, sloping cell, as (cells, 4) in units of `STEPS`."""
    colours = averaged(floats(thumbnail) / 255, fitted(thumbnail.size, cells))
    colours = floats(cv2.cvtColor(colours, cv2.COLOR_RGB2YCrCb)) * 255
    smooth = blurred(colours, BLUR_CELLS)
    across, down = slopes(smooth[..., 0])
    roughness = blurred((colours - smooth)[..., 0] ** 2, BLUR_CELLS)
    shades = np.dstack([smooth / 256, np.arctan2(down, across) / (2 * np.pi)]) * STEPS
    # Half a step is added, so that grey and a vertical gradient lie in the middle of their bins.
    return floats(shades[(roughness < ROUGH_LEVELS**2) & (np.hypot(across, down) > LEAST_SLOPE_LEVELS)] + 0.5)


def _commonest(shades: Floats) -> tuple[Integers, Integers]:
    """The commonest shades, quantised, and the number of cells that have each."""
    numbers, counts = np.unique(_keys(np.floor(shades).astype(int)) - Kind.SHADE, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:MOST_SHADES]
    return np.column_stack(np.unravel_index(numbers[kept], STEPS)), counts[kept]


def _keys(shades: Integers) -> Integers:
    numbers: Integers = np.ravel_multi_index(tuple(shades.T), STEPS, mode="wrap")
    return numbers + Kind.SHADE.value
