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
    channel = Channel(trial["read"], trial["clarity"] ** 2 / max(1, trial["read"]), extent.scattered)
    channel = channel.cut(1 / trial["share"])  # from what was tried to the whole
    excerpt = share = None
    if needed := channel.least_share(among):
        excerpt = min(extent.whole, ceil(10 * max(extent.least, needed * extent.whole)) / 10)
        share = excerpt / extent.whole
    if (repeats := channel.symbols / trial["code_length"]) > 1:  # they add clarity, not symbols
        channel = Channel(trial["code_length"], channel.snr * repeats, extent.scattered)
    return Forecast(
        recipients,
        channel.largest_coalition(among),
        excerpt,
        share,
        extent.unit,
        _warning(channel, among) or trial["caveat"],
    )


def _warning(channel: Channel, among: int) -> str | None:
    for recipients in (among, USUAL_RECIPIENTS):
        if not channel.exposes(1, recipients):
            whom = "anyone" if recipients == among else f"anyone once it has {recipients:,} recipients"
            return (
                f"This asset carries too few symbols to be sure of accusing {whom}, even from a whole copy."
                " A text needs more alternatives, a bare code more length, and other media a larger master."
            )
    return None
