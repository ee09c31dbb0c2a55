"""Trial traces, which make sure that no copy goes out with a mark too weak to name its recipient.

A trial copy carries a codeword that is nobody's, so that no recipient's has a part in what is accepted.
"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.code import draw_codewords, unpack_codeword
from dyetrace.copying.asset import Track
from dyetrace.core import keyed
from dyetrace.errors import UnusableInputError
from dyetrace.interfaces.embedding import Survey


def settle(track: Track, survey: Survey, scratch: Path) -> tuple[float, dict[str, Any]]:
    """The first strength that passes its trial, and the record of that trial.

    A large master is tried by its sample, which must pass unaided, as any excerpt of that size should.
    """
    track = _sampled(track, survey, scratch)
    for trial in track.carrier.trials:
        track = replace(track, parameters=replace(track.parameters, strength=trial.strength))
        clarity, symbols_read = _tried(track, survey.format, scratch)
        if clarity >= trial.clarity:
            break
    _require_traceable(track, clarity, survey.format, survey.caveat)
    return track.parameters.strength, trial_record(clarity, symbols_read, survey)


def try_format(track: Track, format: str, scratch: Path) -> None:
    """Refuse a format that rounds the mark away, since it would hand out the master."""
    track = _sampled(track, track.carrier.survey(track.master()), scratch)
    _require_traceable(track, _tried(track, format, scratch)[0], format)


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


def read_degraded(track: Track, copy: Path, keep: float = 1.0) -> SoftSymbols:
    """What is left of a copy's symbols after everyday re-encoding, and a cut to the share ``keep``."""
    track.carrier.simulate_channel(copy, degraded := copy.with_name("degraded"), keep)
    readings = track.carrier.read_file(degraded, track.master(), track.parameters)
    return readings[0].symbols if readings else SoftSymbols.unread(track.parameters.code_length)


def _tried(track: Track, format: str, scratch: Path) -> tuple[float, int]:
    """A trial copy's clarity after everyday re-encoding, and how many of its symbols were read."""
    parameters, copy = track.parameters, scratch / "trial"
    packed = draw_codewords(
        parameters.biases, 1, lambda size: keyed.stream(parameters.key, "trial codeword", size)
    )
    codeword = unpack_codeword(packed.tobytes(), parameters.code_length)
    track.carrier.render(track.master(), parameters, codeword, copy, format)
    symbols = read_degraded(track, copy)
    return symbols.clarity(codeword), int(symbols.read.sum())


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
