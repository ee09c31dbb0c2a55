"""What happens to a picture between its recipient and the person who finds it.

``ATTACKS`` maps a name to an `Attack`. ``attack.apply(source, folder, seed)`` reads the file
``source`` and returns the damaged file, written in ``folder``. Sizes, offsets and angles are drawn
from ``seed``, so nothing can be tuned to one value. `master` writes the standard master.
``COLLUSIONS`` merges several recipients' copies into one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

MASTER_SIDE = 2048

Picture = Image.Image
Step = Callable[[Picture, Generator], Picture]
Saving = tuple[str, dict[str, Any]]

PNG: Saving = (".png", {"compress_level": 1})


@dataclass(frozen=True)
class Attack:
    tier: str
    steps: tuple[Step, ...]
    saving: Saving

    def apply(self, source: Path, folder: Path, seed: int = 0) -> Path:
        rng = np.random.default_rng(seed)
        picture = flattened(source)
        for step in self.steps:
            picture = step(picture, rng)
        suffix, options = self.saving
        target = folder / f"attacked{suffix}"
        picture.save(target, **options)
        return target


def flattened(path: Path) -> Picture:
    """The picture as a viewer shows it, on white, with no metadata."""
    shown = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
    page = Image.new("RGB", shown.size, "white")
    page.paste(shown, mask=shown)
    return page


def master(original: Path, target: Path) -> Path:
    """Write an RGB PNG no larger than 2048 pixels on its long side."""
    picture = flattened(original)
    picture.thumbnail((MASTER_SIDE, MASTER_SIDE), Image.Resampling.LANCZOS)
    picture.save(target, **PNG[1])
    return target


def lossy(master: Path) -> Path:
    """The master as most distributors hold it: already a JPEG."""
    Image.open(master).save(master.with_suffix(".jpg"), quality=80)
    return master.with_suffix(".jpg")


def jpeg(quality: int) -> Saving:
    return ".jpg", {"quality": quality}


def resized(picture: Picture, across: float, down: float) -> Picture:
    size = round(picture.width * across), round(picture.height * down)
    return picture.resize(size, Image.Resampling.BICUBIC)


def scale(low: float, high: float) -> Step:
    return lambda picture, rng: resized(picture, *[rng.uniform(low, high)] * 2)


def fit(side: int) -> Step:
    return lambda picture, rng: resized(picture, *[min(0.9, side / max(picture.size))] * 2)


def crop(area: float) -> Step:
    def step(picture: Picture, rng: Generator) -> Picture:
        width, height = (round(side * area**0.5) for side in picture.size)
        left = int(rng.integers(0, picture.width - width + 1))
        top = int(rng.integers(0, picture.height - height + 1))
        return picture.crop((left, top, left + width, top + height))

    return step


def noise(sigma: float) -> Step:
    def step(picture: Picture, rng: Generator) -> Picture:
        pixels = np.asarray(picture) + rng.normal(0, sigma, (picture.height, picture.width, 3))
        return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))

    return step


def applying(kernel: ImageFilter.Filter) -> Step:
    return lambda picture, rng: picture.filter(kernel)


def graded(picture: Picture, rng: Generator) -> Picture:
    gamma = rng.uniform(0.7, 1.4)
    picture = picture.point(lambda level: round(255 * (level / 255) ** gamma))
    picture = ImageEnhance.Contrast(picture).enhance(rng.uniform(0.8, 1.2))
    return ImageEnhance.Color(picture).enhance(rng.uniform(0.5, 1.6))


def captioned(picture: Picture, rng: Generator) -> Picture:
    picture = picture.copy()
    draw, (width, height) = ImageDraw.Draw(picture), picture.size
    font = ImageFont.load_default(height // 8)
    draw.rectangle((0, 0.82 * height, width, height), "black")
    draw.text((0.05 * width, 0.84 * height), "LEAKED: first look", "white", font)
    draw.text((0.1 * width, rng.uniform(0.1, 0.6) * height), "@somebody", "yellow", font, stroke_width=3)
    return picture


def screenshot(picture: Picture, rng: Generator) -> Picture:
    """The picture in a feed on a phone, among lines of text."""
    screen = Image.new("RGB", (1080, 2200), (24, 24, 28))
    draw, font = ImageDraw.Draw(screen), ImageFont.load_default(34)
    for top in range(30, 2200, 70):
        draw.text((40, top), " ".join(f"{rng.integers(1 << 20):x}" for _ in range(8)), "white", font)
    shown = ImageOps.contain(picture, (int(rng.integers(800, 1000)), 1400))
    screen.paste(shown, (int(rng.integers(20, 80)), int(rng.integers(200, 700))))
    return screen


def rotated(picture: Picture, rng: Generator) -> Picture:
    angle = rng.uniform(2, 30) * rng.choice([-1, 1])
    return picture.rotate(angle, Image.Resampling.BICUBIC)


def tilted(picture: Picture, rng: Generator) -> Picture:
    width, height = picture.size
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    moved = corners + np.sign(corners.mean(axis=0) - corners) * rng.uniform(0, 0.15, (4, 2)) * picture.size
    transform = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    pixels = cv2.warpPerspective(np.asarray(picture), transform, picture.size, borderValue=(60, 55, 50))
    return Image.fromarray(pixels)


def bent(picture: Picture, rng: Generator) -> Picture:
    """Smooth local displacements of about 0.3% of the long side, too gentle to notice."""
    rows, columns = np.indices((picture.height, picture.width), np.float32)
    shifts = rng.normal(0, 0.003 * max(picture.size), (2, 5, 5)).astype(np.float32)
    across, down = (cv2.resize(shift, picture.size, interpolation=cv2.INTER_CUBIC) for shift in shifts)
    pixels = cv2.remap(
        np.asarray(picture), columns + across, rows + down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    return Image.fromarray(pixels)


def lit_by_a_screen(picture: Picture, rng: Generator) -> Picture:
    """Vignetting, moire and a colour cast."""
    down, across = np.indices((picture.height, picture.width)) / max(picture.size)
    vignette = 1 - 0.5 * ((across - across.mean()) ** 2 + (down - down.mean()) ** 2)
    moire = 1 + 0.03 * np.sin(rng.uniform(200, 500) * (across + 0.3 * down + 0.2 * across * down))
    pixels = np.asarray(picture) * (vignette * moire)[..., None] * rng.uniform(0.85, 1, 3) + 10
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def denoised(picture: Picture, rng: Generator) -> Picture:
    return Image.fromarray(cv2.bilateralFilter(np.asarray(picture), 9, 25, 4))


def jammed(picture: Picture, rng: Generator) -> Picture:
    """Someone who knows the method, but not the key, adds chips of their own."""
    pixels = np.asarray(picture, np.float32)
    for chips_across in (512, 256, 128):
        chips = rng.normal(0, 1.5, (chips_across * picture.height // picture.width, chips_across))
        pixels = pixels + cv2.resize(chips, picture.size, interpolation=cv2.INTER_CUBIC)[..., None]
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


FINE_JPEG, USUAL_JPEG = jpeg(90), jpeg(85)


def everyday(*steps: Step, saving: Saving = FINE_JPEG) -> Attack:
    return Attack("everyday", steps, saving)


def hard(*steps: Step, saving: Saving = USUAL_JPEG) -> Attack:
    return Attack("hard", steps, saving)


def hostile(*steps: Step) -> Attack:
    return Attack("hostile", steps, jpeg(75))


ATTACKS: dict[str, Attack] = {
    "untouched": everyday(saving=PNG),
    "jpeg_75": everyday(saving=jpeg(75)),
    "jpeg_50": everyday(saving=jpeg(50)),
    "webp_75": everyday(saving=(".webp", {"quality": 75, "method": 2})),
    "half_size": everyday(scale(0.45, 0.6)),
    "chat_app": everyday(fit(1280), saving=jpeg(70)),
    "crop_half": everyday(crop(0.5)),
    "greyscale": everyday(lambda picture, rng: picture.convert("L")),
    "colour_grade": everyday(graded),
    "sharpen": everyday(applying(ImageFilter.UnsharpMask(2, 150, 2))),
    "quarter_turn": everyday(lambda picture, rng: picture.transpose(Image.Transpose.ROTATE_90)),
    "mirror": everyday(lambda picture, rng: ImageOps.mirror(picture)),
    "caption": everyday(captioned),
    "screenshot": everyday(screenshot, saving=PNG),
    "jpeg_20": hard(saving=jpeg(20)),
    "thumbnail_400": hard(fit(400), saving=jpeg(75)),
    "crop_tenth": hard(crop(0.1)),
    "rotate": hard(rotated, crop(0.7)),
    "stretch": hard(lambda picture, rng: resized(picture, rng.uniform(0.6, 0.8), rng.uniform(0.9, 1.1))),
    "perspective": hard(tilted),
    "bend": hard(bent),
    "blur": hard(applying(ImageFilter.GaussianBlur(2))),
    "noise": hard(noise(12)),
    "denoise": hard(denoised),
    "gif_64": hard(lambda picture, rng: picture.quantize(64), saving=(".gif", {})),
    "repost": hard(crop(0.6), fit(1080), graded, captioned, saving=jpeg(65)),
    "screen_photo": hard(
        fit(1600), tilted, lit_by_a_screen, applying(ImageFilter.GaussianBlur(1)), noise(4), saving=jpeg(80)
    ),
    "jammed": hostile(jammed),
    "laundered": hostile(denoised, bent, scale(0.7, 0.9), noise(3)),
    "disguised": hostile(lambda picture, rng: ImageOps.mirror(picture), rotated, crop(0.5), graded),
}


def mosaic(copies: np.ndarray, rng: Generator) -> np.ndarray:
    """Take each tile of 48 pixels from one copy, drawn at random."""
    rows, columns = np.indices(copies.shape[1:3])
    choice = rng.integers(len(copies), size=(rows.max() // 48 + 1, columns.max() // 48 + 1))
    return copies[choice[rows // 48, columns // 48], rows, columns]


COLLUSIONS: dict[str, Callable[[np.ndarray, Generator], np.ndarray]] = {
    "average": lambda copies, rng: copies.mean(axis=0),
    "median": lambda copies, rng: np.median(copies, axis=0),
    "midrange": lambda copies, rng: copies.min(axis=0) / 2 + copies.max(axis=0) / 2,
    "mosaic": mosaic,
}


def collude(name: str, copies: list[Path], folder: Path, seed: int = 0) -> Path:
    """Merge the copies, then save the result as JPEG at quality 85."""
    stack = np.stack([np.asarray(flattened(copy)) for copy in copies])
    merged = COLLUSIONS[name](stack, np.random.default_rng(seed))
    target = folder / "colluded.jpg"
    Image.fromarray(merged.round().astype(np.uint8)).save(target, quality=85)
    return target
