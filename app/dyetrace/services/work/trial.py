"""Trial traces, which make sure that no copy goes out with a mark too weak to name its recipient."""

from pathlib import Path

from dyetrace.arrays import Bits
from dyetrace.codes.soft import SoftSymbols
from dyetrace.errors import UnusableInputError
from dyetrace.services.work.media import Source


def read_worn(source: Source, copy: Path, keep: float = 1.0) -> SoftSymbols:
    """What is left of a copy's symbols after everyday wear, and a cut to the share ``keep``."""
    worn = copy.with_name("worn")
    source.medium.wear(copy, worn, keep)
    reading = source.medium.read(source.master, source.carrier, worn)
    return reading.symbols if reading else SoftSymbols.unread(source.carrier.code_length)


def require_traceable(source: Source, symbols: SoftSymbols, codeword: Bits, format: str) -> None:
    clarity, least = symbols.clarity(codeword), source.medium.trial.least
    if clarity < least:
        raise UnusableInputError(
            f"Copies of this master as {format} could not be traced: after ordinary re-encoding, a trial"
            f" copy's mark had a clarity of {clarity:.1f}, and {least:g} is needed. Use a lossless format,"
            " or a master that is longer, larger or richer in detail."
        )
