"""Made-up pictures that fill a catalogue: scenes, flat art, pages of print, products on white and skies."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from dyetrace.image.common.planes import Size, blurred, enlarged, floats

SIZES = ((600, 400), (400, 600), (560, 420), (480, 480), (640, 360))
LETTERS = np.array(list("eeeeeettttaaaaoooiiinnnsssrrrhhlldcumfpgwybvk"))


def filler(number: int) -> Image.Image:
    """The same RGB picture for the same number. Six in ten are scenes."""
    rng = np.random.default_rng([number, 1])
    kind = (*[scene] * 6, flat_art, page, product, sky)[number % 10]
    return kind(rng, SIZES[rng.integers(len(SIZES))])


def scene(rng: Generator, size: Size) -> Image.Image:
    """Textured shapes of all sizes that hide each other, as things do in a photograph."""
    shapes = _shapes(rng, size, int(rng.integers(100, 700)), rng.uniform(0, 255, 3))
    return _image(blurred(shapes, 0.7) + rng.uniform(6, 20) * _fractal(rng, size, rng.uniform(0.5, 0.85)))


def flat_art(rng: Generator, size: Size) -> Image.Image:
    return _image(_shapes(rng, size, int(rng.integers(20, 120)), rng.uniform(150, 255, 3)))


def product(rng: Generator, size: Size) -> Image.Image:
    outline = Image.new("L", size)
    corners = rng.uniform((0.15, 0.15, 0.65, 0.65), (0.35, 0.35, 0.85, 0.85)) * (size * 2)
    ImageDraw.Draw(outline).rounded_rectangle(corners.tolist(), int(rng.integers(5, 50)), 255)
    return Image.composite(scene(rng, size), Image.new("RGB", size, "white"), outline)


def sky(rng: Generator, size: Size) -> Image.Image:
    depth = floats(np.linspace(0, 1, size[1]))[:, None, None]
    overhead, horizon = floats(rng.uniform((40, 80, 150), (220, 220, 230), (2, 3)))
    return _image(overhead + (horizon - overhead) * depth + rng.uniform(3, 12) * _fractal(rng, size, 0.5))


def page(rng: Generator, size: Size, letter_pixels: int = 11) -> Image.Image:
    """Every page has the same font, margins and lines, as the pages of one book have."""
    sheet, margin = np.full(size[::-1], 255, np.uint8), 3 * letter_pixels
    for top in range(margin, size[1] - margin, round(1.5 * letter_pixels)):
        words = [_word(int(rank), letter_pixels) for rank in 3000 ** rng.random(size[0] // letter_pixels)]
        line = np.hstack(words)[:, : size[0] - 2 * margin]
        sheet[top : top + len(line), margin : margin + line.shape[1]] = line
    return Image.fromarray(sheet).convert("RGB")


@cache
def _word(rank: int, letter_pixels: int) -> np.ndarray:
    """The commoner the word, the shorter."""
    text = "".join(np.random.default_rng(rank).choice(LETTERS, 2 + int(np.log(rank)))) + " "
    font = ImageFont.load_default(letter_pixels)
    word = Image.new("L", (round(font.getlength(text)), round(1.3 * letter_pixels)), 255)
    ImageDraw.Draw(word).text((0, 0), text, 20, font)
    return np.asarray(word)


def _shapes(rng: Generator, size: Size, count: int, ground: np.ndarray) -> np.ndarray:
    pixels = np.full((*size[::-1], 3), ground, np.uint8)
    for radius in np.sort(np.minimum(7 / rng.random(count) ** 0.7, 150))[::-1]:
        centre, colour = rng.uniform(0, size), (rng.uniform(20, 235) + rng.normal(0, 25, 3)).tolist()
        if rng.random() < 0.4:
            box = centre.tolist(), (radius * rng.uniform(0.5, 2, 2)).tolist(), rng.uniform(0, 180)
            cv2.ellipse(pixels, box, colour, -1, cv2.LINE_AA)
        else:
            corners = centre + rng.normal(0, radius, (rng.integers(3, 6), 2))
            cv2.fillPoly(pixels, [corners.astype(np.int32)], colour, cv2.LINE_AA)
    return floats(pixels)


def _fractal(rng: Generator, size: Size, roughness: float) -> np.ndarray:
    plane = np.zeros((2, 2), np.float32)
    for octave in range(7):
        side = 4 << octave
        plane = enlarged(plane, (side, side)) + roughness**octave * rng.standard_normal(
            (side, side), np.float32
        )
    return enlarged(plane / plane.std(), size)[..., None]


def _image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray((pixels + 0.5).clip(0, 255).astype(np.uint8))
