"""Looking a leak up in the index, in stages. Each costlier stage covers only what is still unexplained.

A *warp* is a change of pitch and of tempo, in semitones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dyetrace.audio.identify import triplets, votes
from dyetrace.audio.identify.peaks import Peaks
from dyetrace.audio.identify.triplets import Triplets
from dyetrace.audio.identify.votes import Place
from dyetrace.core.arrays import Bits, Floats, Integers
from dyetrace.interfaces.candidates import joined
from dyetrace.interfaces.finder import Hits, LookUp

SEMITONES = range(-5, 6)  # 0.75 to 1.33, of pitch and of tempo
GRID = [(pitch, tempo) for pitch in SEMITONES for tempo in SEMITONES]
UNCHANGED = [(0, 0)]
ONE_CHANGE = [(pitch, tempo) for pitch, tempo in GRID if pitch == tempo or not pitch * tempo]
TWO_CHANGES = [warp for warp in GRID if warp not in ONE_CHANGE]
EXPLAINED_SECONDS = 1.5  # this much around each vote for a sure place counts as explained
LEAST_ANCHORS = 15
SOLE_SCORE_A_SECOND = 0.25  # an unchanged place that scores less may have another recording beneath it
CLEAN_SCORE_A_SECOND = 0.3  # an undamaged leak scores 0.33 to 0.47
MOST_HITS = 120_000  # for one piece; where much of the catalogue sounds alike, fewer keys are tried
SAMPLE_KEYS = 40  # are looked up first, to learn how many hits a key brings
SHAPE_CENTS = 35  # the three peaks of a match may disagree about its pitch by this much


@dataclass(frozen=True)
class Stage:
    """Look up at most ``keys`` keys, shared among the ``warps``, with ``partners`` peaks for each anchor."""

    warps: list[tuple[int, int]]
    keys: int
    partners: int


PLAIN = Stage(UNCHANGED, 2_500, 4)
DEEP = Stage(UNCHANGED, 20_000, 14)
STAGES = (PLAIN, Stage(ONE_CHANGE, 16_000, 5), DEEP, Stage(TWO_CHANGES, 12_000, 3))


def places(peaks: Peaks, look_up: LookUp) -> Iterator[Place]:
    """The places that a piece of a leak may come from, given its peaks."""
    explained, thinly = np.zeros((2, len(peaks.seconds)), bool)
    sample = triplets.formed(peaks, ~explained, triplets.INDEXED_PARTNERS).only(slice(SAMPLE_KEYS)).keys()
    keys_tried, hits_seen = SAMPLE_KEYS, 1 + len(look_up(np.unique(sample)).keys)
    for stage in STAGES:
        anchors = ~explained if stage is DEEP else ~(explained | thinly)
        affordable = max(SAMPLE_KEYS, (MOST_HITS - hits_seen) * keys_tried // hits_seen)
        count = min(stage.keys, affordable) // len(stage.warps)
        if anchors.sum() < LEAST_ANCHORS or count < LEAST_ANCHORS:
            continue
        tried = triplets.formed(peaks, anchors, stage.partners).only(slice(count))
        tempos = 2 ** (np.array(stage.warps)[:, 1] / 12)
        keys = np.concatenate([tried.keys(100 * p, t) for (p, _), t in zip(stage.warps, tempos, strict=True)])
        hits = look_up(np.unique(keys))
        keys_tried, hits_seen = keys_tried + len(keys), hits_seen + len(hits.keys)
        for place in votes.places(_votes(tried, keys, tempos, hits)):
            yield place
            if place.is_sure:
                is_thin = stage is PLAIN and place.score < SOLE_SCORE_A_SECOND * (place.stop - place.start)
                (thinly if is_thin else explained)[_is_near(peaks.seconds, place.voters)] = True


def is_clean(found: Sequence[Place], seconds: float) -> bool:
    """Whether the places match a leak of so many seconds too well to leave room for another recording."""
    best = np.zeros(int(seconds) + 1)
    for place in found:
        span = best[int(place.start) : int(place.stop) + 1]
        np.maximum(span, place.score / max(1, place.stop - place.start), out=span)
    return bool(np.median(best) > CLEAN_SCORE_A_SECOND)


def _votes(tried: Triplets, keys: Integers, tempos: Floats, hits: Hits) -> votes.Votes:
    """``keys`` has those of all the triplets under the first warp, then under the second, and so on."""
    order = np.lexsort((hits.assets, hits.keys))
    asked, answers = joined(keys, hits.keys[order])
    warps, own = np.divmod(asked, max(1, len(tried.seconds)))
    answers = order[answers]
    assets = hits.assets[answers].astype(np.int64)
    seconds, cents = triplets.unpacked(hits.values[answers])
    shifts = np.sort(tried.cents)[own] - cents
    kept = np.ptp(shifts, axis=1) < SHAPE_CENTS
    is_new_asset = np.diff(asked << 32 | assets, prepend=-1) != 0
    return votes.Votes(
        assets[kept],
        asked[kept],
        np.bincount(asked)[asked[kept]],
        np.bincount(asked, is_new_asset).astype(np.int64)[asked[kept]],
        warps[kept],
        tempos[warps[kept]],
        tried.seconds[own[kept], 0],
        seconds[kept],
        shifts[kept].mean(axis=1),
    )


def _is_near(seconds: Floats, voters: Floats) -> Bits:
    before, after = np.searchsorted(
        np.sort(voters), [seconds - EXPLAINED_SECONDS, seconds + EXPLAINED_SECONDS]
    )
    return np.asarray(before < after)
