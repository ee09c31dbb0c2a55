"""Registering a master: finding its tracks, and for each a code and a strength at which it traces."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dyetrace.codes.tardos.code import draw_biases
from dyetrace.copying.asset import Track, TrackRecord, track_key
from dyetrace.copying.trial import Settled, settle
from dyetrace.core import keyed, progress
from dyetrace.core.arrays import Floats
from dyetrace.errors import FAULT, DyetraceError
from dyetrace.interfaces.carrier import Carrier
from dyetrace.interfaces.embedding import EmbeddingParameters, Survey
from dyetrace.registry import carrier_of

# Together these keep a codeword within twice the longest that one track has.
MOST_COVERS = 4
COVER_SYMBOLS = 2048


@dataclass(frozen=True)
class Registered:
    """``survey`` and ``trial`` are the first track's. ``notes`` say what copies cannot keep or mark."""

    tracks: Sequence[TrackRecord]
    survey: Survey
    trial: dict[str, Any]
    notes: Sequence[str]


def register(
    carrier: Carrier, master: Path, sha256: str, key: bytes, scratch: Path, *, assembled: bool = False
) -> Registered:
    """Raises if the master cannot be traced. A cover that cannot be is left unmarked, with a note."""
    with progress.stage(0, 0.4):
        survey = carrier.survey_for_assembly(master) if assembled else carrier.survey(master)

    def tried(
        number: int, carrier: Carrier, file: Path, sha256: str, survey: Survey
    ) -> tuple[TrackRecord, Settled]:
        length = min(survey.code_length, COVER_SYMBOLS) if number else survey.code_length
        parameters = EmbeddingParameters(
            track_key(key, number), _block(key, number, length), assembled=assembled
        )
        settled = settle(Track(carrier, parameters, lambda: file, survey.format), survey, scratch)
        return TrackRecord(
            carrier.name, carrier.version, length, settled.strength, survey.format, sha256
        ), settled

    with progress.stage(0.4, 1):
        main, settled = tried(0, carrier, master, sha256, survey)
    tracks, notes, covers = [main], [*survey.notes, *settled.notes], carrier.covers(master)
    for place, content in enumerate(covers, 1):
        unmarked = f"{f'Cover picture {place}' if covers[1:] else 'The cover art'} goes out without a mark."
        if assembled:
            notes.append(f"{unmarked} Assembled copies all share their tags.")
        elif len(tracks) > MOST_COVERS:
            notes.append(f"{unmarked} Only {MOST_COVERS} pictures of a recording are marked.")
        else:
            (cover := scratch / "cover").write_bytes(content)
            try:
                own, digest = carrier_of(cover), hashlib.sha256(content).hexdigest()
                tracks.append(tried(len(tracks), own, cover, digest, own.survey(cover))[0])
            except DyetraceError as refusal:
                if refusal.status >= FAULT:
                    raise
                notes.append(f"{unmarked} {refusal}")
    return Registered(tracks, survey, settled.record, notes)


def biases_of(key: bytes, tracks: Sequence[TrackRecord]) -> Floats:
    """The biases that `register` tried these tracks with, end to end."""
    return np.concatenate([_block(key, number, track.length) for number, track in enumerate(tracks)])


def _block(key: bytes, number: int, length: int) -> Floats:
    return draw_biases(length, partial(keyed.stream, key, f"biases/{number}"))
