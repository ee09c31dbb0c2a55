"""Reading a leak against its master: the steps in order, from the index's hint to a reading for each copy."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dyetrace.audio.align.search import SHORTEST_FRAMES
from dyetrace.audio.carrier import hints, stretches
from dyetrace.audio.carrier.cell_values import SURE_PILOT
from dyetrace.audio.carrier.locating import Locator
from dyetrace.audio.carrier.sampling import Sampler
from dyetrace.audio.carrier.stretches import Span
from dyetrace.audio.carrier.tally import Tallies, distinct
from dyetrace.audio.common import channels, waveform
from dyetrace.audio.common.waveform import Waveform
from dyetrace.audio.identify.votes import Place
from dyetrace.codes import pilot
from dyetrace.formats.audio.decode import Recording
from dyetrace.interfaces.embedding import Alignment, EmbeddingParameters, Reading

CLEAN_AGREEMENT = 0.9  # leaves no room for other sound on top


def read(
    leak: Waveform,
    master: Recording,
    parameters: EmbeddingParameters,
    places: Sequence[Place] = (),
    excluding: Sequence[Alignment] = (),
) -> list[Reading]:
    """A reading for each copy in the leak, the clearest first. See `Carrier.read`.

    With ``places`` from the index, only excerpts of a long master are decoded. A sure place that does not
    align is followed by a search of everything. A faint one that does not align was chance.
    """
    attempt = partial(_read, leak, parameters, stretches.excluded(excluding))
    is_sure = bool(places) and places[0].is_sure
    if excerpts := hints.excerpts(places, master, leak):
        with waveform.spooled(master, only=excerpts) as part:
            readings = attempt(part, places)
        if readings is None and not is_sure:
            return []
        # Without the pilot, this may be the wrong repeat of a loop, whose right one the index left out.
        if readings is not None and (
            _shows_pilot(readings, parameters) or not hints.may_lack_repeats(places)
        ):
            return readings
    with waveform.spooled(master) as whole:
        readings = attempt(whole, places)
        if readings is None and is_sure:
            readings = attempt(whole, ())
    return readings or []


def _shows_pilot(readings: Sequence[Reading], parameters: EmbeddingParameters) -> bool:
    return any(pilot.symbol_score(reading.symbols, parameters.biases) > SURE_PILOT for reading in readings)


def _read(
    leak: Waveform,
    parameters: EmbeddingParameters,
    excluded: Sequence[Span],
    master: Waveform,
    places: Sequence[Place],
) -> list[Reading] | None:
    """None if nothing aligns. The leak's channels are read one by one if they may hold different copies."""
    if min(leak.frames, master.frames) < SHORTEST_FRAMES:
        return None
    locator, agreements = Locator(master, parameters, places), list[float]()

    def read_mix(mix: Waveform) -> tuple[Tallies, Sampler]:
        sampler, tallies = Sampler(leak.frames, places, partial(locator.segments, mix)), Tallies(parameters)
        for batch in sampler.batches(tallies.is_enough):
            agreements.extend(segment.agreement for segment in batch)
            tallies.add(
                [part for one in batch for part in one.parts(stretches.outside(excluded, one.columns))]
            )
        return tallies, sampler

    mixes, singles = [read_mix(leak)], leak.remixed(channels.singles(leak.products))
    is_clean = bool(agreements and np.median(agreements) > CLEAN_AGREEMENT)
    if len(singles) > 1 and (
        mixes[0][0].has_blend or channels.may_hide_sound(leak.products, is_clean=is_clean)
    ):
        mixes += map(read_mix, singles)
    if not agreements:
        return None
    sampled = any(sampler.has_skipped for _, sampler in mixes)
    return [tally.reading(sampled=sampled) for tally in distinct([tallies for tallies, _ in mixes])]
