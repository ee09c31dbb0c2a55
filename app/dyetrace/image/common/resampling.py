"""Reducing pictures with little aliasing, so that a master and a leak of other sizes come out alike.

A large picture is first halved, which is cheap. The rest is Lanczos's filter, as products of small matrices.
"""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from PIL import Image

from dyetrace.core.arrays import Floats
from dyetrace.formats.image.picture import Picture, strips
from dyetrace.image.common.planes import Pixels, Size, floats, size_of

LOBES = 3
MOST_STRIP_HALVINGS = 4  # a strip has 64 rows
LEAST_FILTERED = 1.5  # the reduction that is left to the filter, since halving alone would alias
ROWS_AT_ONCE = 16  # of the result; a larger matrix would be mostly zeros


def reduced(grey: Pixels, size: Size) -> Floats:
    """A plane at that size, from 0 to 255 and not rounded."""
    return reduced_channels(grey, size)[0]


def reduced_image(colours: Pixels, size: Size) -> Image.Image:
    """Pixels of one channel or three at that size, in RGB."""
    return image_of(reduced_channels(colours, size))


def image_of(channels: list[Floats]) -> Image.Image:
    return Image.fromarray(cv2.convertScaleAbs(cv2.merge(channels))).convert("RGB")


def reduced_colours(picture: Picture, size: Size) -> list[Floats]:
    """`reduced_channels` of the picture's colours, which are first halved in strips to save memory."""
    scales = np.divide(picture.size, size)
    if scales.min() < 2 * LEAST_FILTERED:
        return reduced_channels(picture.colours(), size)
    times = min(MOST_STRIP_HALVINGS, int(np.log2(scales.min() / LEAST_FILTERED)))
    parts = []
    for rows in strips(picture.size[1] >> times << times):
        part = replace(picture, pixels=picture.pixels[rows]).colours()
        for _ in range(times):
            part = _halved(part)
        parts.append(part)
    return reduced_channels(np.concatenate(parts), size, scales / 2**times)


def _halved(pixels: Any) -> Any:
    width, height = (side // 2 for side in size_of(pixels))
    return cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def reduced_channels(pixels: Pixels, size: Size, scales: Floats | None = None) -> list[Floats]:
    """``scales`` are for pixels that were halved already, and lost an odd row or column by it."""
    halved: Any = pixels
    scales = np.divide(size_of(pixels), size) if scales is None else scales
    while scales.min() >= 2 * LEAST_FILTERED:
        halved, scales = _halved(halved), scales / 2
    channels = cv2.split(halved) if halved.ndim > 2 else [halved]
    if size_of(pixels) == size:
        return list(map(floats, channels))
    across, down = map(_filter, size_of(halved), size, scales)
    planes = []
    for channel in channels:
        low, plane = np.empty((size[1], channel.shape[1]), np.float32), np.empty(size[::-1], np.float32)
        for made, taken, weights in down:
            np.matmul(weights, floats(channel[taken]), out=low[made])
        for made, taken, weights in across:
            np.matmul(low[:, taken], weights.T, out=plane[:, made])
        planes.append(plane.clip(0, 255, out=plane))
    return planes


def _filter(length: int, count: int, scale: float) -> list[tuple[slice, slice, Floats]]:
    """From ``length`` rows to ``count``, in parts: which rows are made, from which, and by what matrix."""
    width = max(scale, 1)
    span = min(length, int(ROWS_AT_ONCE * scale + 2 * LOBES * width) + 1)
    middles = (np.arange(count) + 0.5) * scale - 0.5
    starts = np.ceil(middles[::ROWS_AT_ONCE] - LOBES * width).clip(0, length - span).astype(int)
    offsets = floats((starts.repeat(ROWS_AT_ONCE)[:count, None] + np.arange(span) - middles[:, None]) / width)
    weights = np.sinc(offsets) * np.sinc(offsets / LOBES) * (np.abs(offsets) < LOBES)
    weights /= weights.sum(axis=1, keepdims=True)
    return [
        (made, slice(start, start + span), weights[made])
        for made, start in zip(strips(count, ROWS_AT_ONCE), starts.tolist(), strict=True)
    ]
