"""What other programs take for the same work. Each gives None if it is not installed."""

import shutil
from pathlib import Path

from benchmarks.speed import meter
from benchmarks.speed.meter import Cost

PAYLOAD = "0123456789abcdef" * 2
# What dyetrace makes of 16-bit stereo.
ENCODERS = {"flac": "-c:a flac", "mp3": "-c:a libmp3lame -b:a 192k", "m4a": "-c:a aac -b:a 192k"}


def encoder(master: Path, format: str) -> Cost:
    target = master.with_name(f"bare.{format}")
    return meter.usual(
        lambda: meter.of_command("ffmpeg", "-nostdin", "-y", "-i", master, *ENCODERS[format].split(), target)
    )


def audiowmark_add(master: Path) -> Cost | None:
    """Leaves the marked file at `marked_by_peer`."""
    return _audiowmark("audiowmark", "add", master, marked_by_peer(master), PAYLOAD)


def audiowmark_to_mp3(master: Path) -> Cost | None:
    marking = f'audiowmark add --output-format wav-pipe "$0" - {PAYLOAD}'
    pipeline = f'{marking} | ffmpeg -y -i - {ENCODERS["mp3"]} "$0.mp3"'
    return _audiowmark("sh", "-c", pipeline, master)


def audiowmark_get(file: Path, *options: str) -> Cost | None:
    return _audiowmark("audiowmark", "get", *options, file)


def marked_by_peer(master: Path) -> Path:
    return master.with_stem("marked-by-peer")


def _audiowmark(*words: object) -> Cost | None:
    return meter.usual(lambda: meter.of_command(*words)) if shutil.which("audiowmark") else None


def dwtdct(python: Path | None, *files: Path) -> Cost | None:
    """``python`` is that of an environment with invisible-watermark. Its start is not counted."""
    script = Path(__file__).with_name("dwtdct.py")
    return (
        meter.usual(lambda: meter.of_command(python, script, *files, times_itself=True)) if python else None
    )
