"""Geometric verification: finding the assets whose keypoint matches agree on a place in the leak."""

import math
from dataclasses import dataclass
from itertools import chain
from typing import Any

import cv2
import numpy as np

from dyetrace.core.arrays import Bits, Floats
from dyetrace.image.common.geometry import linear_part, project
from dyetrace.image.common.planes import Size, floats
from dyetrace.image.identify.landmarks import Matches

LEAST_MATCHES = 3
CLEAR_SCORE = 8.0  # chance seldom reaches this, except between pages in one font
STRONG_SCORE = 50.0  # below this, a relative of the asset may have been missed altogether
ASSETS_PER_BATCH = 300  # verified at once, those with the most matches first
LAST_ASSETS = 30  # of a batch: if one of these is verified convincingly, the next batch is verified too
CONVINCING_POINTS = 5
MOST_SEEDS = 32
SIDE_SPREAD = 0.45  # how far two matches may differ in scale and turn: stretch and tilt need this much
TOLERANCE_SHARE = 0.012  # of the master's side as it is shown; it allows for bending
SMALL_SHARE = 0.1  # of the leak's area
ESTIMATES: tuple[Any, ...] = (cv2.estimateAffinePartial2D, cv2.estimateAffine2D, cv2.findHomography)


@dataclass(frozen=True)
class VerifiedMatch:
    """A ``homography`` from shares of an asset's width and height to the leak's pixels.

    ``points`` are its inliers in the leak, and ``score`` is about their number. A match without points is a
    panel that looks like the asset, in an unknown orientation.
    """

    asset: int
    score: float
    homography: Floats
    points: Floats

    @property
    def is_clear(self) -> bool:
        return self.score >= CLEAR_SCORE

    @property
    def is_strong(self) -> bool:
        return self.score >= STRONG_SCORE

    @property
    def is_panel(self) -> bool:
        return not len(self.points)

    @property
    def area(self) -> float:
        """Of the whole master as the leak shows it, in the leak's pixels."""
        return float(abs(np.linalg.det(linear_part(self.homography, (1, 1)))))

    def is_small_in(self, size: Size) -> bool:
        return self.area < SMALL_SHARE * math.prod(size)

    def covers(self, points: Floats, margin: float = 0.03) -> Bits:
        """Which points of the leak lie on the asset, or within a ``margin`` in shares of it."""
        with np.errstate(all="ignore"):
            places = project(np.linalg.pinv(self.homography), points)
        covered: Bits = np.all(np.abs(places - 0.5) < 0.5 + margin, axis=1)
        return covered

    def lies_on(self, other: "VerifiedMatch") -> bool:
        """Whether the other has half as many inliers, or more, in the box around this one's inliers."""
        spanned = (other.points >= self.points.min(axis=0)) & (other.points <= self.points.max(axis=0))
        return bool(spanned.all(axis=1).sum() >= len(self.points) / 2)


def verified_matches(matches: Matches) -> list[VerifiedMatch]:
    """One for each place in the leak where an asset's matches agree, the best first."""
    matches = matches[np.lexsort((-matches.weights, matches.assets))]
    _, starts, counts = np.unique(matches.assets, return_index=True, return_counts=True)
    votes = np.add.reduceat(matches.weights, starts) * (counts >= LEAST_MATCHES)
    likeliest = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
    found: list[VerifiedMatch] = []
    for first in range(0, len(likeliest), ASSETS_PER_BATCH):
        batch = likeliest[first : first + ASSETS_PER_BATCH]
        places = [_places(matches[starts[n] : starts[n] + counts[n]]) for n in batch]
        found += chain(*places)
        if not any(len(match.points) >= CONVINCING_POINTS for match in chain(*places[-LAST_ASSETS:])):
            break
    return sorted(found, key=lambda match: -match.score)


def _places(matches: Matches) -> list[VerifiedMatch]:
    """Sequential RANSAC over one asset's matches: fit a place, take its inliers out, and fit the rest.

    A repeating pattern also gives fits within a place that is already known. Those are left out.
    """
    places: list[VerifiedMatch] = []
    while len(matches) >= LEAST_MATCHES and (match := _fitted(_largest_group(matches))):
        if not places or (len(match.points) >= CONVINCING_POINTS and not any(map(match.lies_on, places))):
            places.append(match)
        if not match.is_clear:
            break
        matches = matches[~np.isin(matches.points @ (1, 1j), match.points @ (1, 1j))]
    return places


def clear(found: list[VerifiedMatch]) -> list[VerifiedMatch]:
    return [match for match in found if match.is_clear]


def _largest_group(matches: Matches) -> Matches:
    """The largest set of matches that roughly agree with the affine map of one of them."""
    seeds = matches[:MOST_SEEDS]
    # Each side is judged against its own length, so that a narrow master is like any other.
    lengths = np.linalg.norm(seeds.sides, axis=2)
    alike = np.linalg.norm(matches.sides - seeds.sides[:, None], axis=3) < SIDE_SPREAD * lengths[:, None]
    predicted = (matches.places - seeds.places[:, None]) @ seeds.sides
    errors = np.linalg.norm(matches.points - seeds.points[:, None] - predicted, axis=2)
    slack = SIDE_SPREAD * np.linalg.norm(predicted, axis=2) + TOLERANCE_SHARE * lengths.max(axis=1)[:, None]
    agreeing = alike.all(axis=2) & (errors < slack)
    return matches[agreeing[np.argmax(agreeing @ matches.weights)]]


def _fitted(group: Matches) -> VerifiedMatch | None:
    """The best RANSAC fit of a similarity, an affine map or a homography, the freer ones penalised."""
    if len(group) < LEAST_MATCHES:
        return None
    sides = np.median(group.sides, axis=0)
    tolerance = TOLERANCE_SHARE * float(np.linalg.norm(sides, axis=1).max())
    roughly = np.pad(sides.T, (0, 1)) + np.diag([0, 0, 1])
    sources = floats(project(roughly, group.places))
    best = None
    for penalty, estimate in enumerate(ESTIMATES):
        if len(group) < LEAST_MATCHES * (1 + penalty):
            break
        fit, agreeing = estimate(
            sources, group.points, method=cv2.RANSAC, ransacReprojThreshold=tolerance, maxIters=300
        )
        if fit is None or not np.isfinite(fit).all():
            continue
        agreed = _distinct(group[agreeing.ravel() > 0])
        score = float(agreed.weights.sum()) * 0.95**penalty - penalty
        if len(agreed) >= LEAST_MATCHES and (best is None or score > best.score):
            homography = np.vstack([fit, (0, 0, 1)])[:3] @ roughly
            best = VerifiedMatch(int(group.assets[0]), score, homography, agreed.points)
    return best


def _distinct(matches: Matches) -> Matches:
    """One match for each position, since SIFT repeats a keypoint for each of its orientations."""
    matches = matches[np.unique(matches.places @ (1, 1j), return_index=True)[1]]
    return matches[np.unique(matches.points @ (1, 1j), return_index=True)[1]]
