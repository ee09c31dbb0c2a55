"""A faint change to a picture of at most 256 colours, which leaves it with at most 256.

The nearest colour of the old palette would undo the change. So the palette is chosen anew from the changed
colours, which gives a common colour lighter and darker neighbours. Where no entry is close enough, a pixel
takes a lighter or a darker one, in the proportion that makes the lightness right on average.
"""

import numpy as np

from dyetrace.core.arrays import Floats, Integers
from dyetrace.formats.image.picture import Change, Picture, strips

ENTRIES = 256
MOST_LEVELS = 16  # of change: four deviations of the strongest mark
CHANNELS = {"L": [0], "LA": [0, 3], "RGB": [0, 1, 2], "RGBA": [0, 1, 2, 3]}
LUMA = np.array([0.299, 0.587, 0.114, 0])
ALPHA_WEIGHT = 1e12  # so that no entry stands in for a colour of another opacity
DITHER_DISTANCES = (3 * 7**2, 3 * 32**2)
"""Squared distances in colour. Dithering within the first is invisible, and beyond the second it speckles."""
DITHERED_SHARE = 0.65  # the limit lies between those two, where this share of the pixels can be dithered
GOLDEN_STEPS = (0.7548776662, 0.5698402910)  # thresholds that step by these are spread evenly, without a grid


def changed(picture: Picture, change: Change) -> tuple[Integers, Integers]:
    """Lighten the picture in place.

    Gives an index for each pixel as (rows, columns, 1), and the palette as (entries, RGBA), by opacity.
    """
    colours, targets = _targets(picture, change)
    counts = np.zeros(len(colours), int)
    for rows in strips(len(targets)):
        counts += np.bincount(targets[rows].ravel(), minlength=len(colours))
    wanted, places, counts = colours[counts > 0], np.cumsum(counts > 0) - 1, counts[counts > 0]
    palette = _chosen(wanted, counts)
    nearest, other, share = (each[places] for each in _neighbours(wanted, counts, palette))
    indices = np.empty(targets.shape, np.uint8)
    for rows in strips(len(targets)):
        down, across = np.ogrid[rows, : targets.shape[1]]
        thresholds = (GOLDEN_STEPS[0] * across + GOLDEN_STEPS[1] * down) % 1
        indices[rows] = np.where(
            thresholds < share[targets[rows]], other[targets[rows]], nearest[targets[rows]]
        )
        picture.pixels[rows] = palette[:, CHANNELS[picture.mode]][indices[rows]]
    return indices[..., None], palette.astype(np.uint8)


def _targets(picture: Picture, change: Change) -> tuple[Integers, Integers]:
    """Each of the picture's colours at each change in lightness, and each pixel's index among those."""
    image = picture.image().convert("RGBA")
    present = np.array([colour for _, colour in image.getcolors(ENTRIES) or ()], np.uint8)
    codes = np.sort(present.view(np.uint32).ravel())
    levels = np.arange(-MOST_LEVELS, MOST_LEVELS + 1)
    colours = np.clip(codes.view(np.uint8).reshape(-1, 1, 4) + np.outer(levels, [1, 1, 1, 0]), 0, 255)
    colours[colours[..., 3] == 0] = 0
    targets = np.empty(picture.pixels.shape[:2], np.uint16)
    for rows in strips(len(targets)):
        strip = np.asarray(image.crop((0, rows.start, image.width, rows.stop))).view(np.uint32)[..., 0]
        steps = np.rint(change[rows]).clip(-MOST_LEVELS, MOST_LEVELS) + MOST_LEVELS
        targets[rows] = np.searchsorted(codes, strip) * len(levels) + steps
    return colours.reshape(-1, 4), targets


def _chosen(colours: Integers, counts: Integers) -> Integers:
    """A palette by farthest-point selection, weighted by the counts, and then one step of k-means."""
    errors, served_by = _distances(colours, colours[counts.argmax()]), np.zeros(len(colours), int)
    for entry in range(1, ENTRIES):
        distances = _distances(colours, colours[np.argmax(counts * errors**2)])
        served_by[distances < errors] = entry
        errors = np.minimum(errors, distances)
    _, served_by = np.unique(served_by, return_inverse=True)
    sums = [np.bincount(served_by, counts * channel) for channel in colours.T]
    palette = np.rint(sums / np.bincount(served_by, counts)).astype(int).T
    return palette[np.lexsort((palette @ LUMA, palette[:, 3]))]


def _neighbours(colours: Integers, counts: Integers, palette: Integers) -> tuple[Integers, Integers, Floats]:
    """For each colour: the nearest entry, the nearest on its other side in lightness, and its share."""
    distances = np.stack([_distances(colours, entry) for entry in palette], axis=1)
    offsets = palette @ LUMA - (colours @ LUMA)[:, None]
    each, nearest = np.arange(len(colours)), distances.argmin(axis=1)
    missed = offsets[each, nearest]
    distances[offsets * missed[:, None] >= 0] = np.inf
    other = distances.argmin(axis=1)
    gaps = distances[each, other]
    needed = np.quantile(np.where(missed, gaps, 0), DITHERED_SHARE, weights=counts, method="inverted_cdf")
    gap = np.where(gaps <= np.clip(needed, *DITHER_DISTANCES), missed - offsets[each, other], np.inf)
    return nearest, other, missed / gap


def _distances(colours: Integers, entry: Integers) -> Floats:
    distances: Floats = (colours - entry) ** 2 @ np.array([1, 1, 1, ALPHA_WEIGHT])
    return distances
