"""A made-up landscape, for the demo and the tests."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dyetrace.core.arrays import Floats
from dyetrace.image.common.planes import Size, blurred, enlarged, floats

SKY = floats([(70, 120, 195), (225, 215, 200)])  # overhead, and at the horizon
RIDGES = ((0.38, (120, 135, 165)), (0.52, (85, 115, 105)), (0.68, (105, 125, 60)))  # height and colour
STONES = 90


def paint(target: Path, *, size: tuple[int, int] = (768, 512), seed: int = 0) -> None:
    """Write an RGB PNG with what photographs have: smooth sky, edges, texture and grain."""
    rng = np.random.default_rng(seed)
    width, height = size
    depth = floats(np.linspace(0, 1, height))[:, None, None]
    clouds = np.clip(_fractal(rng, size, 0.55), 0, 1)
    scene = SKY[0] + (SKY[1] - SKY[0]) * np.minimum(2 * depth, 1)
    scene = scene + (245 - scene) * clouds
    for level, colour in RIDGES:
        skyline = level + 0.07 * _fractal(rng, size, 0.55)[:1]
        scene = np.where(
            depth > skyline, floats(colour) * (1 + 0.25 * level * _fractal(rng, size, 0.85)), scene
        )
    for _ in range(STONES):
        x, y = rng.uniform(0, 1), rng.uniform(0.55, 1)
        axes = (rng.uniform(0.3, 1, 2) * 0.06 * (y - 0.4) * min(size)).round().astype(int).tolist()
        shade = (rng.uniform(40, 200) + rng.normal(0, 15, 3)).tolist()
        cv2.ellipse(scene, (int(x * width), int(y * height)), axes, rng.uniform(0, 180), 0, 360, shade, -1)
    scene = blurred(scene, 0.6) + rng.normal(0, 1.2, (height, width, 1))
    Image.fromarray(scene.round().clip(0, 255).astype(np.uint8)).save(target, "png", compress_level=1)


def _fractal(rng: np.random.Generator, size: Size, roughness: float) -> Floats:
    """Noise of about unit variance, as (rows, columns, 1), each octave ``roughness`` times the one before."""
    octaves = (enlarged(floats(rng.normal(size=(4 << n, 4 << n))), size) * roughness**n for n in range(7))
    return floats(sum(octaves) * (1 - roughness**2) ** 0.5)[..., None]
