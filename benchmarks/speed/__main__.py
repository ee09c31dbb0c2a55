"""Time every feature beside its peer. The exit status is 1 if a target is missed."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks import corpus
from benchmarks.speed import features, inputs, service_wide

RECORDINGS = {"30 s": 30, "210 s": 210}
PICTURES = {"1 MP": (1200, 800), "12 MP": (4000, 3000)}
PARTS = (*RECORDINGS, "1 h", *PICTURES, "service")
INTERFACES = ("HTTP", "Command line", "Library")

Dwtdct = Annotated[Path | None, typer.Option(help="The Python of an environment with invisible-watermark")]


def main(
    folder: Path,
    dwtdct: Dwtdct = None,
    seed: Annotated[int, typer.Option(help="Chooses among the folder's media")] = 0,
    part: Annotated[list[str] | None, typer.Option(help=f"Only these of: {', '.join(PARTS)}")] = None,
    interface: Annotated[
        list[str] | None, typer.Option(help=f"Only these of: {', '.join(INTERFACES)}")
    ] = None,
) -> None:
    """audiowmark is run if it is on PATH."""
    sounds, pictures = (corpus.originals(folder, medium) for medium in ("audio", "image"))
    for originals in (sounds, pictures):
        random.Random(seed).shuffle(originals)
    missed = []
    for name in part or PARTS:
        with TemporaryDirectory() as scratch:
            if pictures if name in PICTURES else sounds:
                missed += _timed(name, sounds, pictures, Path(scratch), interface or INTERFACES, dwtdct)
    print("\nTargets missed:", "; ".join(missed) or "none")
    raise typer.Exit(bool(missed))


def _timed(
    part: str,
    sounds: list[Path],
    pictures: list[Path],
    scratch: Path,
    interfaces: list[str],
    dwtdct: Path | None,
) -> list[str]:
    sound = scratch / "master.wav"
    if part == "service":
        service_wide.report(
            inputs.recording(sounds, 210, sound), inputs.recording(sounds, 30, scratch / "clip.wav")
        )
        return []
    with features.table(part, interfaces) as (table, service):
        if part in RECORDINGS:
            features.of_recording(table, service, inputs.recording(sounds, RECORDINGS[part], sound))
        elif part in PICTURES:
            master = inputs.photograph(pictures, PICTURES[part], scratch / "master.jpg")
            features.of_picture(table, service, master, dwtdct)
        else:
            features.of_long_recording(table, service, inputs.recording(sounds, 3600, sound))
    return table.missed


if __name__ == "__main__":
    typer.run(main)
