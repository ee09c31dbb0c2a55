"""Asking an index where a leak comes from: cheaply first, and harder only about what stays unexplained."""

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
EXPLAINED_SECONDS = 1.5  # around each vote for a sure place
LEAST_ANCHORS = 15
SOLE_SCORE_A_SECOND = 0.25  # an unchanged place with less may have another recording beneath it
CLEAN_SCORE_A_SECOND = 0.3  # an undamaged leak scores 0.33 to 0.47
MOST_HITS = 120_000  # for one piece; where much of the catalogue sounds alike, fewer keys are tried
SCOUTS = 40  # keys that are tried first, to learn how many hits a key brings
SHAPE_CENTS = 35  # by which the three peaks of a match may disagree about its pitch


@dataclass(frozen=True)
class Stage:
    """Up to ``keys``, shared among ``warps`` of pitch and tempo, from ``partners`` to each anchor."""

    warps: list[tuple[int, int]]
    keys: int
    partners: int


PLAIN = Stage(UNCHANGED, 2_500, 4)
DEEP = Stage(UNCHANGED, 20_000, 14)
STAGES = (PLAIN, Stage(ONE_CHANGE, 16_000, 5), DEEP, Stage(TWO_CHANGES, 12_000, 3))


def places(peaks: Peaks, look_up: LookUp) -> Iterator[Place]:
    """The places that a piece of a leak may come from, given its peaks."""
    explained, thinly = np.zeros((2, len(peaks.seconds)), bool)
    scouts = triplets.formed(peaks, ~explained, triplets.INDEXED_PARTNERS).only(slice(SCOUTS)).keys()
    keys_tried, hits_seen = SCOUTS, 1 + len(look_up(np.unique(scouts)).keys)
    for stage in STAGES:
        anchors = ~explained if stage is DEEP else ~(explained | thinly)
        affordable = max(SCOUTS, (MOST_HITS - hits_seen) * keys_tried // hits_seen)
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
