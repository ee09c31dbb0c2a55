"""Trial traces, which make sure that no copy goes out with a mark too weak to name its recipient.

A trial copy carries a codeword that is nobody's, so that no recipient's has a part in what is accepted.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from dyetrace.codes.tardos.code import draw_codewords, unpack_codeword
from dyetrace.copying.asset import Track
from dyetrace.core import keyed
from dyetrace.errors import UnusableInputError
from dyetrace.interfaces.embedding import Survey


class PageTrial(NamedTuple):
    clarity: float
    symbols_read: int


@dataclass(frozen=True)
class Settled:
    """The ``record`` of the weakest page at that strength. ``notes`` name pages that no strength saves."""

    strength: float
    record: dict[str, Any]
    notes: Sequence[str]


def settle(track: Track, survey: Survey, scratch: Path) -> Settled:
    """Find the first strength at which every page passes its trial.

    A large master is tried by its sample, which must pass unaided, as any excerpt of that size should.
    A nearly empty page after the first neither refuses a master nor raises its strength.
    """
    track, tried = _sampled(track, survey, scratch), []
    for trial in track.carrier.trials:
        stronger = replace(track, parameters=replace(track.parameters, strength=trial.strength))
        tried.append((trial, pages := _tried(stronger, survey.format, scratch)))
        if min(pages.values()).clarity >= trial.clarity:
            break
    least = track.carrier.trials[-1].clarity
    too_plain = [number for number, page in pages.items() if number > 1 and page.clarity < least]
    for trial, pages in tried:
        weakest = min(page for number, page in pages.items() if number not in too_plain)
        if weakest.clarity >= trial.clarity:
            break
    _require_traceable(track, weakest.clarity, survey.format, survey.caveat)
    notes = [f"Page {number} has too little detail to be traced by itself." for number in too_plain]
    return Settled(trial.strength, trial_record(*weakest, survey), notes)


def try_format(track: Track, format: str, scratch: Path) -> None:
    """Refuse a format that rounds the mark away, since it would hand out the master."""
    track = _sampled(track, track.carrier.survey(track.master()), scratch)
    _require_traceable(track, _tried(track, format, scratch)[1].clarity, format)


def trial_record(clarity: float, symbols_read: int, survey: Survey) -> dict[str, Any]:
    """What is kept of a trial copy for the forecast, as JSON."""
    return {
        "clarity": clarity,
        "read": symbols_read,
        "share": survey.sample.share if survey.sample else 1.0,
        "code_length": survey.code_length,
        "extent": asdict(survey.extent),
        "caveat": survey.caveat,
    }


def _tried(track: Track, format: str, scratch: Path) -> dict[int, PageTrial]:
    """How each page of a trial copy reads after everyday re-encoding."""
    parameters, copy = track.parameters, scratch / "trial"
    packed = draw_codewords(
        parameters.biases, 1, lambda size: keyed.stream(parameters.key, "trial codeword", size)
    )
    codeword = unpack_codeword(packed.tobytes(), parameters.code_length)
    track.carrier.render(track.master(), parameters, codeword, copy, format)
    pages = track.carrier.read_trial(copy, track.master(), parameters)
    return {number: PageTrial(each.clarity(codeword), int(each.read.sum())) for number, each in pages.items()}


def _sampled(track: Track, survey: Survey, scratch: Path) -> Track:
    if survey.sample is None:
        return track
    survey.sample.write(sample := scratch / "sample")
    return replace(track, master=lambda: sample, parameters=replace(track.parameters, analysis_cache=None))


def _require_traceable(track: Track, clarity: float, format: str, caveat: str | None = None) -> None:
    least = track.carrier.trials[-1].clarity
    if clarity < least:
        raise UnusableInputError(
            f"Copies of this master as {format} could not be traced: after ordinary re-encoding, a trial"
            f" copy's mark had a clarity of {clarity:.1f}, and {least:g} is needed. Use a lossless format,"
            " or a master that is longer, larger or richer in detail." + (f" {caveat}" if caveat else "")
        )
