"""The media in a folder, and the standard masters that are made of them."""

from pathlib import Path

from benchmarks.gauntlet import audio_attacks, image_attacks
from dyetrace.registry import newest


def originals(folder: Path, medium: str) -> list[Path]:
    """The files of one medium, at any depth."""
    return [
        file for file in sorted(folder.rglob("*")) if file.is_file() and newest()[medium].recognises(file)
    ]


def masters_in(folder: Path, medium: str, scratch: Path, every: int = 1) -> list[Path]:
    """The middle 30 s of each recording, or each picture at up to 2,048 pixels."""
    make, suffix = (audio_attacks.excerpt, "wav") if medium == "audio" else (image_attacks.master, "png")
    made: list[Path] = []
    for file in originals(folder, medium)[::every]:
        if (target := scratch / f"{file.stem}.{suffix}") in made:
            target = target.with_stem(f"{file.stem}-{len(made)}")
        made.append(make(file, target))
    return made
