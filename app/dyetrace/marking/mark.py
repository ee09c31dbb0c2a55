"""Putting a blind mark in a file and reading it back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dyetrace.codes.payload.detection import Detection, symbols
from dyetrace.core import progress
from dyetrace.errors import UnsupportedMediaError, UnusableInputError
from dyetrace.formats import names
from dyetrace.interfaces.embedding import STRENGTHS, Trial
from dyetrace.interfaces.marker import Host, Mark, Marker
from dyetrace.registry import MARKERS, carrier_of


@dataclass(frozen=True)
class Marked:
    """How a file was marked. ``clarity`` is that of the mark as it was read back from the written file."""

    payload: str
    medium: str
    scheme: str
    strength: float
    format: str
    clarity: float
    quality: Mapping[str, float]
    notes: Sequence[str]


@dataclass(frozen=True)
class Master:
    """A file that is to be marked by a scheme."""

    medium: str
    scheme: str
    host: Host

    @classmethod
    def of(cls, file: Path, scheme: str | None = None, *, fingerprinted: bool = False) -> "Master":
        medium = carrier_of(file).name
        marker = marker_for(medium, scheme)
        return cls(
            medium, scheme or next(iter(marker.schemes)), marker.host(file, fingerprinted=fingerprinted)
        )


def mark_file(
    master: Master,
    target: Path,
    key: bytes,
    payload: bytes,
    *,
    strength: float | None = None,
    format: str | None = None,
) -> Marked:
    """Write the marked file, at the first strength at which it reads back well."""
    if strength is not None and not STRENGTHS[0] <= strength <= STRENGTHS[1]:
        raise UnusableInputError(
            f"The strength must be from {STRENGTHS[0]:g} to {STRENGTHS[1]:g}, where 1 is the usual."
        )
    marker, scheme, host = MARKERS[master.medium], master.scheme, master.host
    format = names.chosen(format, host.format, host.formats)
    trials = marker.schemes[scheme]
    if strength:  # whoever names a strength gets more only if the mark would not read at all
        trials = [
            Trial(step, 0) for step in (strength, *(t.strength for t in trials if t.strength > strength))
        ]
    for trial in trials:
        with progress.stage(0, 0.8):
            quality = host.embed(
                Mark(scheme, key, symbols(key, scheme, payload), trial.strength), target, format
            )
        with progress.stage(0.8, 1):
            marker.search(target, [scheme], reading := Detection(key, wanted=payload))
        find = reading.finds.get((scheme, payload))
        if find and (find.clarity >= trial.clarity or trial is trials[-1]):
            return Marked(
                payload.hex(),
                master.medium,
                scheme,
                trial.strength,
                format,
                find.clarity,
                quality,
                host.notes,
            )
    raise UnusableInputError(
        f"A `{scheme}` mark could not be read back from this file as {format}, even at the most strength that"
        " stays faint. Use a lossless format, a 64-bit payload, or a file that is longer, larger or richer:"
        " 8 s of sound, or 256 pixels a side, is usually enough."
    )


def marker_for(medium: str, scheme: str | None) -> Marker:
    if not (marker := MARKERS.get(medium)):
        raise UnsupportedMediaError(
            f"The file is {medium}, and blind marks are for audio and pictures. Send one of those."
        )
    if scheme and scheme not in marker.schemes:
        raise UnusableInputError(
            f"There is no scheme {scheme!r} for {medium} files. Choose {' or '.join(marker.schemes)}."
        )
    return marker
