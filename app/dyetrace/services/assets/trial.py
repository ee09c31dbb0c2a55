"""Trial traces, which make sure that no copy goes out with a mark too weak to name its recipient."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from dyetrace.codes.soft import SoftSymbols
from dyetrace.codes.tardos.code import draw_codewords, unpack_codeword
from dyetrace.core.arrays import Bits
from dyetrace.errors import UnusableInputError
from dyetrace.interfaces.carrier import Carrier
from dyetrace.interfaces.embedding import EmbeddingParameters, Survey
from dyetrace.services.assets.forecasts import trial_record
from dyetrace.services.assets.source import Source


def settle(source: Source, survey: Survey, scratch: Path) -> tuple[EmbeddingParameters, dict[str, Any]]:
    """The carrier at the first strength that passes its trial, and the record of that trial.

    A large master is tried by its sample, which must pass unaided, as any excerpt of that size should.
    """
    source = _sampled(source, survey, scratch)
    nobodys = unpack_codeword(draw_codewords(source.parameters.biases, 1).tobytes(), survey.code_length)
    for trial in source.medium.trials:
        source = replace(source, parameters=replace(source.parameters, strength=trial.strength))
        source.medium.render(source.master, source.parameters, nobodys, scratch / "trial", survey.format)
        symbols = read_degraded(source, scratch / "trial")
        clarity = symbols.clarity(nobodys)
        if clarity >= trial.clarity:
            break
    require_traceable(source.medium, clarity, survey.format, survey.caveat)
    return source.parameters, trial_record(clarity, int(symbols.read.sum()), survey)


def try_format(source: Source, copy: Path, codeword: Bits, format: str) -> None:
    """Refuse a format that rounds the mark away, by reading ``copy``, or a large master's sample instead."""
    survey = source.medium.survey(source.master)
    if survey.sample:
        source, copy = _sampled(source, survey, copy.parent), copy.with_name("trial")
        source.medium.render(source.master, source.parameters, codeword, copy, format)
    require_traceable(source.medium, read_degraded(source, copy).clarity(codeword), format)


def _sampled(source: Source, survey: Survey, scratch: Path) -> Source:
    if survey.sample is None:
        return source
    survey.sample.write(scratch / "sample")
    return Source(source.medium, scratch / "sample", replace(source.parameters, analysis_cache=None))


def read_degraded(source: Source, copy: Path, keep: float = 1.0) -> SoftSymbols:
    """What is left of a copy's symbols after everyday wear, and a cut to the share ``keep``."""
    degraded = copy.with_name("worn")
    source.medium.simulate_channel(copy, degraded, keep)
    readings = source.medium.read_file(degraded, source.master, source.parameters)
    return readings[0].symbols if readings else SoftSymbols.unread(source.parameters.code_length)


def require_traceable(medium: Carrier, clarity: float, format: str, caveat: str | None = None) -> None:
    least = medium.trials[-1].clarity
    if clarity < least:
        raise UnusableInputError(
            f"Copies of this master as {format} could not be traced: after ordinary re-encoding, a trial"
            f" copy's mark had a clarity of {clarity:.1f}, and {least:g} is needed. Use a lossless format,"
            " or a master that is longer, larger or richer in detail." + (f" {caveat}" if caveat else "")
        )
