"""An asset's forecast, from its trial copy and its present number of recipients."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

from dyetrace.codes.tardos.forecast import Channel
from dyetrace.interfaces.embedding import Extent

USUAL_RECIPIENTS = 1000  # an asset that could not serve this many is worth a warning before any are issued


@dataclass(frozen=True)
class Forecast:
    """What a trace can be expected to do after everyday re-encoding, at the default bound."""

    recipients: int
    largest_coalition: int
    smallest_excerpt: float | None
    smallest_share: float | None
    unit: str
    warning: str | None


def forecast(trial: Mapping[str, Any], recipients: int) -> Forecast:
    extent, among = Extent(**trial["extent"]), max(1, recipients)
    excerpt = share = None
    if needed := _whole(trial).least_share(among):
        excerpt = min(extent.whole, ceil(10 * max(extent.least, needed * extent.whole)) / 10)
        share = excerpt / extent.whole
    coalition = _over_the_code(trial).largest_coalition(among)
    return Forecast(recipients, coalition, excerpt, share, extent.unit, warning(trial, recipients))


def warning(trial: Mapping[str, Any], recipients: int) -> str | None:
    """The forecast's, which takes far less time than its figures."""
    return _weakness(_over_the_code(trial), max(1, recipients)) or trial["caveat"]


def _whole(trial: Mapping[str, Any]) -> Channel:
    """From what was tried to the whole."""
    scattered = Extent(**trial["extent"]).scattered
    return Channel(trial["read"], trial["clarity"] ** 2 / max(1, trial["read"]), scattered).cut(
        1 / trial["share"]
    )


def _over_the_code(trial: Mapping[str, Any]) -> Channel:
    """Repeats of the code add clarity, not symbols."""
    channel = _whole(trial)
    if (repeats := channel.symbols / trial["code_length"]) > 1:
        return Channel(trial["code_length"], channel.snr * repeats, Extent(**trial["extent"]).scattered)
    return channel


def _weakness(channel: Channel, among: int) -> str | None:
    for recipients in (among, USUAL_RECIPIENTS):
        if not channel.exposes(1, recipients):
            whom = "anyone" if recipients == among else f"anyone once it has {recipients:,} recipients"
            return (
                f"This asset carries too few symbols to be sure of accusing {whom}, even from a whole copy."
                " A text needs more alternatives, a bare code more length, and other media a larger master."
            )
    return None
