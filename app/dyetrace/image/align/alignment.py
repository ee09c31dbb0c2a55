"""Aligning a leak with one master.

Candidate homographies are tried in order of cost. Each is checked for plausibility, refined into a smooth
warp, and judged by the share of textured patches that then correlate.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from dyetrace.core.arrays import Bits, Floats
from dyetrace.image.align import flow, templates
from dyetrace.image.align.flow import Agreement, Warp
from dyetrace.image.align.lookalikes import agreement_along_lines
from dyetrace.image.common import geometry, keypoints
from dyetrace.image.common.canvas import Canvas
from dyetrace.image.common.keypoints import Keypoints
from dyetrace.image.common.planes import (
    Size,
    averaged,
    enlarged,
    fitted,
    floats,
    rescaling,
    scaled,
    size_of,
    translation,
)
from dyetrace.image.common.resampling import reduced
from dyetrace.image.common.views import Views
from dyetrace.image.identify.verification import VerifiedMatch

LEAST_SIDE_PIXELS = 32
LONGEST_SIDE_PIXELS = 32_766  # the most that OpenCV remaps
LEVELS = ((60_000, 8), (250_000, 4))  # pixels compared, and the most steps taken, from coarse to fine
EXACT_SCORE = 20  # an index match with this score is accurate enough to refine directly
PROMISING_SHARE = 0.15  # of the compared patches: below this, a guess is not refined further
LEAST_SHARE = 0.04  # the mark and a codec can hide a sky's grain so well that only this share matches
LEAST_PATCHES = 8  # fewer matching patches are rejected, whether or not a mark shows
CONVINCING_SHARE = 0.6  # captions and covers take up some of the rest
# Pairs of matched patches and their share: the fewer patches there are, the more of them must match.
ENOUGH = ((12, 0.85), (40, 0.6), (100, 0.25))
SAME_DETAIL_CORRELATION = 0.42  # other pages of a book reach 0.36, and a photo of a screen falls to 0.48
SAME_TONE_LEVELS = 3.0  # a mark and a codec together change a smooth patch by less
SIDES = ("left", "top", "right", "bottom")


@dataclass(frozen=True)
class Alignment:
    """The leak resampled onto the canvas, as ``luma``, and a ``report`` of the geometry in JSON values.

    ``inside`` is 1 where the leak covers the canvas and 0 elsewhere. ``sure`` is 1 where the leak certainly
    shows the master, and not something that was put around it. If ``needs_mark`` is true, the two agree so
    little, or only in their lines, that the alignment counts only if the pilot shows under it.
    """

    luma: Floats
    inside: Floats
    sure: Floats
    report: dict[str, Any]
    needs_mark: bool


@dataclass(frozen=True)
class _Fit:
    warp: Warp
    agreement: Agreement
    plane: Floats
    """The part of the leak that matters, at about the canvas's resolution."""
    to_plane: Floats
    needs_mark: bool = False


def alignments(canvas: Canvas, leak: Views, match: VerifiedMatch | None) -> Iterator[Alignment]:
    """Each distinct alignment of the master in a leak. Further searches run only as more are consumed.

    A symmetric or repeating picture has several, and only the mark can tell which is right. With a ``match``
    from the index, the costliest searches are left out.
    """
    if min(leak.size) < LEAST_SIDE_PIXELS:
        return
    for fit in _fits(canvas, leak, match):
        yield _alignment(fit, canvas, leak)


def alignments_at(
    canvas: Canvas, leak: Views, guess: Floats, *, oriented: bool = True
) -> Iterator[Alignment]:
    """The alignment that one guess leads to, and then those of the master turned or mirrored in that place.

    If the guess is ``oriented``, which means known to be the right way round, the search ends when it fails.
    """
    if first := _fit(guess, canvas, leak):
        yield _alignment(first, canvas, leak)
    if first or not oriented:
        for symmetry in geometry.turns_and_flips(canvas.size):
            if (fit := _fit(guess @ symmetry, canvas, leak)) and not fit.needs_mark:
                yield _alignment(fit, canvas, leak)


def _alignment(fit: _Fit, canvas: Canvas, leak: Views) -> Alignment:
    luma, inside = fit.warp.resample(fit.plane, fit.to_plane, canvas.size)
    sure = enlarged(floats(part := fit.agreement.part), canvas.size)
    return Alignment(luma, inside, sure, _report(fit, part, inside, canvas, leak.size), fit.needs_mark)


def _fits(canvas: Canvas, leak: Views, match: VerifiedMatch | None) -> Iterator[_Fit]:
    """The convincing fits as they are found. If there is none, the best of the weak ones."""
    convincing: list[_Fit] = []
    weak: list[_Fit] = []
    for guess in _guesses(canvas, leak, match, convincing):
        if any(geometry.are_alike(fit.warp.homography, guess, canvas.size) for fit in convincing):
            continue
        fit = _fit(guess, canvas, leak)
        if fit and not fit.needs_mark and fit.agreement.share >= CONVINCING_SHARE:
            convincing.append(fit)
            yield fit
        elif fit:
            weak.append(fit)
    if convincing:
        return
    if all(fit.needs_mark for fit in weak) and (fit := _fit_by_tone(canvas, leak)):
        yield fit
    elif weak:
        # Among fits that barely match, the area says nothing, so the first guess is taken.
        promising = [fit for fit in weak if fit.agreement.share >= PROMISING_SHARE]
        yield max(promising, key=lambda fit: (not fit.needs_mark, fit.agreement.area), default=weak[0])


def _guesses(canvas: Canvas, leak: Views, match: VerifiedMatch | None, found: list[_Fit]) -> Iterator[Floats]:
    """Candidate homographies from the canvas to the leak, the cheapest to find first.

    The caller appends its convincing fits to ``found``. Once there is one, the costly searches are skipped.
    """
    grey, master = leak.grey, canvas.luma
    whole = rescaling(canvas.size, leak.size)
    indexed = match.homography @ geometry.to_shares(canvas.size) if match else whole
    exact = match is None or match.score >= EXACT_SCORE
    if geometry.are_alike(whole, indexed, canvas.size):
        yield whole
    elif exact:
        yield indexed
    if not found and all(np.less_equal(leak.size, canvas.picture.size)):
        yield from templates.plain_crops(master, grey, canvas.picture.size[0] / canvas.size[0])
    nearby = leak.coarse
    if match and match.is_small_in(leak.size):
        nearby = leak.fine[match.covers(leak.fine.points, margin=0.25)]
    yield from keypoints.homographies(canvas.keypoints, nearby)
    if not exact:
        yield indexed
    if not found and not match:
        yield from keypoints.homographies(Keypoints.of(master, canvas.luma.size), leak.fine)
    if found or not match or match.is_panel:
        placed = found[0].warp.homography if found else indexed
        yield from (placed @ symmetry for symmetry in geometry.turns_and_flips(canvas.size))
    if not found and not match:
        yield from templates.at_any_scale(master, grey)


def _fit(guess: Floats, canvas: Canvas, leak: Views) -> _Fit | None:
    """Refine a homography from coarse to fine. None if it is implausible or too little matches."""
    if not geometry.is_plausible(guess, canvas.size):
        return None
    scales = np.linalg.svd(geometry.linear_part(guess, canvas.size), compute_uv=False)
    left, top, right, bottom = geometry.surroundings(guess, canvas.size, leak.size)
    window = right - left, bottom - top
    size = scaled(window, min(1, 1 / scales.min()))
    if min(window) < LEAST_SIDE_PIXELS or max(size) > LONGEST_SIDE_PIXELS:
        return None
    # An uncut leak takes the canvas's very size, and so goes through the same resampling as the master.
    plane = reduced(
        leak.grey[top:bottom, left:right], canvas.size if math.dist(size, canvas.size) < 3 else size
    )
    to_window = translation(-left, -top)
    # A small crop is compared more finely, or it would have too few patches to judge by.
    zoom = max(1, canvas.luma.size * scales.prod() / math.prod(window)) ** 0.5
    warp, agreements, levels = Warp.of(guess, canvas.size), [], []
    for area, steps in LEVELS:
        master = averaged(canvas.luma, fitted(canvas.size, area * zoom))
        level = averaged(plane, scaled(window, min(1, master.shape[1] / canvas.size[0] / scales.min())))
        to_level = rescaling(window, size_of(level)) @ to_window
        warp, agreement = flow.refine(warp, flow.detail(master), level, to_level, steps)
        levels.append((master, level, to_level))
        agreements.append(agreement)
        if agreement.share < PROMISING_SHARE and agreement.compared.any():
            break
    # Either level is enough: noise can spoil the fine one, and a sparse picture has too few coarse patches.
    enough = [a for a in agreements if any(a.matched.sum() >= n and a.share >= s for n, s in ENOUGH)]
    best = max(enough or agreements, key=lambda a: a.share)
    if best.share < LEAST_SHARE or best.matched.sum() < LEAST_PATCHES:
        return None
    needs_mark = not enough or all(
        agreement_along_lines(master, *warp.resample(level, to_level, size_of(master)))
        < SAME_DETAIL_CORRELATION
        for master, level, to_level in levels
    )
    to_plane = rescaling(window, size_of(plane)) @ to_window
    return _Fit(warp, best, plane, to_plane, needs_mark)


def _fit_by_tone(canvas: Canvas, leak: Views) -> _Fit | None:
    """Match a whole picture by its grey levels. This is for plain gradients, which have no detail."""
    plane = reduced(leak.grey, canvas.size)
    patches = scaled(canvas.size, 1 / flow.PATCH_PIXELS)
    same = averaged(np.abs(plane - canvas.luma), patches) < SAME_TONE_LEVELS
    if not same.all():
        return None
    warp = Warp.of(rescaling(canvas.size, leak.size), canvas.size)
    return _Fit(warp, Agreement(same, same), plane, rescaling(leak.size, canvas.size))


def _report(fit: _Fit, part: Bits, inside: Floats, canvas: Canvas, leak_size: Size) -> dict[str, Any]:
    to_canvas = rescaling(canvas.picture.size, canvas.size)
    homography = fit.warp.nearest_homography(fit.agreement.matched)
    if not geometry.is_plausible(homography, canvas.size):
        homography = fit.warp.homography
    in_master, in_leak = geometry.outlines(homography, canvas.size, leak_size, geometry.hull(part))
    left, top, width, height = cv2.boundingRect(inside.astype(np.uint8))
    return {
        "region": _box(in_master, canvas),
        "region_read": _box(np.divide([(left, top), (left + width, top + height)], canvas.size), canvas),
        "share_of_master": round(geometry.area(in_master), 3),
        "share_matched": round(fit.agreement.share, 3),
        "master_outline": in_master.round(4).tolist(),
        "leak_outline": in_leak.round(4).tolist(),
        **geometry.describe(homography @ to_canvas, canvas.picture.size),
    }


def _box(points: Floats, canvas: Canvas) -> dict[str, int]:
    """The box around points that are given in shares of the master, in the master's pixels."""
    edges = np.array([points.min(axis=0, initial=1), points.max(axis=0, initial=0)])
    return dict(zip(SIDES, (edges * canvas.picture.size).round().astype(int).ravel().tolist(), strict=True))
