"""Encoding blocks of samples as a file with the codec, bit rate and metadata of their source."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from dyetrace.core.arrays import Floats
from dyetrace.errors import UnusableInputError
from dyetrace.formats.audio import bitrates, plain, uncompressed
from dyetrace.formats.audio.compress import Setting
from dyetrace.formats.audio.compress import resampled as resampled
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.formats import ENCODINGS, MOST_CODED_CHANNELS
from dyetrace.formats.audio.metadata import flac, mp4, ogg, streams


def write(
    blocks: Iterable[Floats], source: Recording, target: Path, format: str, *, bit_rate: int | None = None
) -> None:
    """Encode blocks that have the rate and channels of ``source``, and add its metadata."""
    if format not in ENCODINGS:
        raise UnusableInputError(f"There is no audio format {format!r}. Choose from {', '.join(ENCODINGS)}.")
    container, codec = ENCODINGS[format].container, ENCODINGS[format].codec_for(source)
    if codec == "pcm":
        uncompressed.Wrapping(source, container).write(blocks, target)
        return
    if source.channels > MOST_CODED_CHANNELS:
        raise UnusableInputError(f"The format {format} cannot hold {source.channels} channels. Choose wav.")
    setting = Setting(codec, bit_rate) if bit_rate else bitrates.calibrated(source, codec)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        sound = Path(scratch) / "sound"
        plain.write(blocks, source, sound, container, setting)
        if container == "flac":
            flac.write_tagged(sound, source, target)
        elif container == "ogg":
            ogg.write_tagged(sound, source, target)
        elif container == "mov":
            mp4.write_tagged(sound, source, target, format)
        elif container == "matroska":
            shutil.move(sound, target)
        else:
            streams.write_tagged(sound, source, target, container)
