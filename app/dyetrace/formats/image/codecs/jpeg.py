"""JPEG."""

import io
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import JpegImagePlugin

from dyetrace.formats.image import decoding, notes
from dyetrace.formats.image.codecs import jpeg_ends, jpeg_tables
from dyetrace.formats.image.metadata import jpeg_segments
from dyetrace.formats.image.picture import Change, Encoding, Marking, Picture, image_of, strips, upright

QUALITY = 95  # for masters that bring no tables of their own
MOST_GROWTH = 1.25
QUICK_GROWTH = 1.08  # up to this the standard's Huffman codes serve, and encoding takes a third of the time
SAMPLE_PIXELS = 2**19  # a picture up to twice this is tried whole
BAND_ROWS = 16  # whole blocks, even of subsampled colour
UPSIDE_DOWN = (3, 4, 7, 8)  # the orientations whose blocks start at the picture's foot
YCCK = 2  # Adobe's code for inks that are stored as lightness, two colours and black
FINER_STEPS = "The JPEG is encoded again, with finer steps where the mark needs them, so it may grow."
FULL_CHROMA = "The colours' unusual subsampling cannot be written, so they are stored in full."


def read(data: bytes) -> Picture:
    limit = jpeg_ends.samsung_trailer_start(data)
    segments, end = jpeg_segments.split(data[:limit])
    if (bits := jpeg_segments.precision(segments)) != 8:
        raise decoding.unsupported(f"JPEG with {bits}-bit samples")
    if end > limit:
        if not jpeg_ends.is_whole(data[:limit], segments):
            raise ValueError("The picture has no end")
        data, end = data[:limit] + jpeg_ends.END + data[limit:], limit + len(jpeg_ends.END)
    image: Any = decoding.opened(data, "jpeg")
    losses = [FINER_STEPS if image.quantization else notes.encoded_again("JPEG", QUALITY)]
    metadata = jpeg_segments.metadata(segments, data[end:], image.info, losses)
    subsampling = JpegImagePlugin.get_sampling(image)
    if subsampling < 0 and len({tuple(factors) for _, *factors, _ in image.layer}) > 1:
        losses.append(FULL_CHROMA)
    options = {
        "qtables": image.quantization and [image.quantization[table] for *_, table in image.layer],
        "subsampling": max(subsampling, 0),
        "progressive": "progressive" in image.info,
        "ycck": image.mode == "CMYK" and image.info.get("adobe_transform") == YCCK,
        "keep_rgb": [name for name, *_ in image.layer] == list(b"RGB") and subsampling == 0,
        "bytes": end - sum(len(body) for name, body in segments if name >= jpeg_segments.APP0),
    }
    pixels, mode = decoding.shallow(image)
    return Picture(upright(pixels, metadata.orientation), mode, Encoding("jpeg", metadata, options, losses))


def write(picture: Picture, marking: Marking, target: Path) -> None:
    change, metadata = marking(picture), picture.encoding.metadata
    settings: dict[str, Any] = {"quality": QUALITY, "optimize": True, "dpi": metadata.dpi or (0, 0)}
    if picture.encoding.options.get("qtables"):
        settings, gain = _choose(picture, change)
        change *= gain
    picture.lighten(change)
    data = _encoded(picture, settings | {"icc_profile": metadata.icc_profile})
    target.write_bytes(jpeg_segments.with_metadata(data, metadata))


def _choose(picture: Picture, change: Change) -> tuple[dict[str, Any], float]:
    """The settings and gain of the finest plan with which a sample of the rows does not grow too much."""
    options, orientation = picture.encoding.options, picture.encoding.metadata.orientation
    order = -1 if orientation in UPSIDE_DOWN else 1
    bands = np.arange(len(picture.pixels))[::order] // BAND_ROWS
    rows = np.flatnonzero(bands % max(1, math.prod(picture.size) // SAMPLE_PIXELS) == 0)
    levels, masters_bytes = change[rows], options["bytes"] * len(rows) / len(bands)
    amplitudes = jpeg_tables.spectrum(levels[::order])
    without_luma = picture.mode == "CMYK" or options["keep_rgb"]
    marked = (0, 3) if options["ycck"] else range(4) if without_luma else (0,)
    plans = jpeg_tables.plans(
        options["qtables"], marked, amplitudes.T if orientation in range(5, 9) else amplitudes
    )
    for plan, optimize in [(plans[0], False), *((plan, True) for plan in plans)]:
        sample, settings = (
            replace(picture, pixels=picture.pixels[rows]),
            {"qtables": plan.tables, "optimize": optimize},
        )
        sample.lighten(plan.gain * levels)
        if len(_encoded(sample, settings)) <= (MOST_GROWTH if optimize else QUICK_GROWTH) * masters_bytes:
            break
    return settings, plan.gain


def _encoded(picture: Picture, settings: Mapping[str, Any]) -> bytes:
    options, samples, stream = picture.encoding.options, picture.stored(), io.BytesIO()
    if options.get("ycck"):
        # Pillow writes only plain inks, inverted. So they are converted here, and the header patched later.
        samples = samples.copy()
        for rows in strips(len(samples)):
            converted = cv2.cvtColor(samples[rows, :, :3], cv2.COLOR_RGB2YCrCb)
            samples[rows, :, :3] = 255 - converted[..., [0, 2, 1]]
    layout = {name: options.get(name, 0) for name in ("subsampling", "progressive", "keep_rgb")}
    mode = decoding.LAYOUTS[picture.mode]  # Pillow takes that as it is, and copies any other slowly
    if mode != picture.mode:
        samples = np.asarray(cv2.cvtColor(samples, cv2.COLOR_RGB2RGBA))
    image_of(samples, mode).save(stream, "jpeg", **layout, **settings)
    if options.get("ycck"):
        stream.seek(stream.getvalue().index(b"\xff\xee\0\x0eAdobe") + 15)
        stream.write(bytes([YCCK]))
    return stream.getvalue()
