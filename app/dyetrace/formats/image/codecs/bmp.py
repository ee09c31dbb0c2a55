"""BMP. It is written here, since Pillow's header would declare neither alpha nor a colour space."""

import struct
from pathlib import Path

import numpy as np

from dyetrace.formats.image import decoding, notes, palette
from dyetrace.formats.image.metadata.kept import Metadata
from dyetrace.formats.image.picture import Encoding, Marking, Picture, strips, swap_red_and_blue

FILE_HEADER = struct.Struct("<2sI4xI")
HEADER = struct.Struct("<IiiHHIIiiI4x")
EXTENSION = struct.Struct("<4I52sIII4x")  # channel masks, colour space, intent, and the profile's place
MASKS = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
SRGB, EMBEDDED, LINKED = b"BGRs", b"DEBM", b"KNIL"
PLAIN, RUN_LENGTHS, MASKED, PHOTOGRAPHIC_INTENT = 0, (1, 2), 3, 4
INCHES_A_METRE = 39.3701
SPARE_BYTE = (
    "Each pixel's fourth byte is not declared as alpha, and is not kept. If it is meant as transparency, save"
    " the master as a PNG."
)
RUNS_UNPACKED = "Run-length compression is not kept, since the mark breaks the runs. The file grows."


def read(data: bytes) -> Picture:
    image = decoding.opened(data, "bmp")
    header = data[FILE_HEADER.size : FILE_HEADER.size + int.from_bytes(data[14:18], "little")]
    bits = header[10 if len(header) < HEADER.size else 14]
    *_, space, _, start, size = EXTENSION.unpack_from(header.ljust(124, b"\0"), HEADER.size)
    indexed = image.mode in ("P", "1")
    losses = [notes.PALETTE] * indexed + [RUNS_UNPACKED] * (image.info.get("compression") in RUN_LENGTHS)
    losses += [notes.widened(bits)] * (bits < 8) + [notes.widened(bits, 24)] * (bits == 16)
    if bits == 32 and not image.has_transparency_data:
        spare = np.frombuffer(data, np.uint8)[FILE_HEADER.unpack_from(data)[2] + 3 :: 4][
            : image.width * image.height
        ]
        losses += [SPARE_BYTE] * bool(len(spare) and np.ptp(spare))
    if space.startswith(EMBEDDED):
        image.info["icc_profile"] = data[FILE_HEADER.size + start :][:size]
    if space.startswith(LINKED):
        losses.append("The link to a colour profile in another file is left out.")
    options = {"indexed": indexed, "padded": bits == 32, "space": b"" if space[:4] == LINKED else space}
    return Picture(
        *decoding.shallow(image), Encoding("bmp", Metadata.of(image.info, losses), options, losses)
    )


def write(picture: Picture, marking: Marking, target: Path) -> None:
    metadata, options = picture.encoding.metadata, picture.encoding.options
    if options["indexed"]:
        samples, colours = palette.changed(picture, marking(picture))
        table = np.pad(colours[:, 2::-1], ((0, 0), (0, 1))).tobytes()
    else:
        picture.lighten(marking(picture))
        samples = picture.pixels
        table = b"".join(bytes([level] * 3 + [0]) for level in range(256)) * (picture.mode == "L")
    (width, height), channels = picture.size, 4 if options["padded"] else samples.shape[2]
    stride = (width * channels + 3) // 4 * 4
    extended = picture.has_alpha or any(options["space"])
    header_bytes = HEADER.size + EXTENSION.size * extended
    start = FILE_HEADER.size + header_bytes + len(table)
    end = start + stride * height
    density = [round(side * INCHES_A_METRE) for side in metadata.dpi or (0, 0)]
    layout = (1, 8 * channels, MASKED if picture.has_alpha else PLAIN, stride * height)
    with target.open("wb") as stream:
        stream.write(FILE_HEADER.pack(b"BM", end + len(metadata.icc_profile), start))
        stream.write(HEADER.pack(header_bytes, width, height, *layout, *density, len(table) // 4))
        if extended:
            space = options["space"] if any(options["space"]) else SRGB
            profile = (end - FILE_HEADER.size, len(metadata.icc_profile)) if metadata.icc_profile else (0, 0)
            masks = MASKS if picture.has_alpha else (0,) * 4
            stream.write(EXTENSION.pack(*masks, space, PHOTOGRAPHIC_INTENT, *profile))
        stream.write(table)
        for rows in strips(height):
            padding = ((0, 0), (0, 0), (0, channels - samples.shape[2]))
            strip = np.pad(samples[::-1][rows], padding, constant_values=255)
            swap_red_and_blue(strip)
            stream.write(np.pad(strip.reshape(len(strip), -1), ((0, 0), (0, -width * channels % 4))).data)
        stream.write(metadata.icc_profile)
