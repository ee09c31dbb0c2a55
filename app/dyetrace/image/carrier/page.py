"""One page of a master, ready to be compared with a leak."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import cv2
import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.formats.image.picture import Picture
from dyetrace.image.align.alignment import SIDES, Alignment
from dyetrace.image.align.flow import detail
from dyetrace.image.carrier.layout import Layout
from dyetrace.image.carrier.reader import read_symbols, shows_pilot
from dyetrace.image.carrier.residual import compare
from dyetrace.image.common.canvas import Canvas
from dyetrace.image.common.geometry import linear_part, to_shares
from dyetrace.image.common.planes import Size, fitted, floats, rescaling, scaled, size_of
from dyetrace.image.common.resampling import reduced
from dyetrace.image.common.views import Views
from dyetrace.image.identify.verification import VerifiedMatch
from dyetrace.interfaces import embedding
from dyetrace.interfaces.embedding import EmbeddingParameters, Reading

PREVIEW_PIXELS = 20_000
EXCLUDED_MARGIN_SHARE = 0.02  # of the canvas's long side: more than an alignment can be off by


@dataclass(frozen=True, eq=False)
class Page:
    """``number`` counts from 1. What the alignments in ``excluding`` read of this page is not read again."""

    picture: Picture
    number: int
    parameters: EmbeddingParameters
    excluding: Sequence[embedding.Alignment] = ()

    @classmethod
    def all_of(
        cls, master: Picture, parameters: EmbeddingParameters, excluding: Sequence[embedding.Alignment] = ()
    ) -> list[Self]:
        return [
            cls(picture, number, parameters, [each for each in excluding if each["page"] == number])
            for number, picture in enumerate(master.pages, 1)
        ]

    @cached_property
    def canvas(self) -> Canvas:
        return Canvas.of(self.picture)

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.canvas, self.parameters, self.number - 1)

    @cached_property
    def preview(self) -> Floats:
        """The page's normalised detail at a low resolution."""
        return detail(reduced(self.picture.grey(), fitted(self.picture.size, PREVIEW_PIXELS)))

    def read(self, alignment: Alignment) -> tuple[Reading, bool]:
        """The reading under this alignment, and whether the pilot shows anywhere under it."""
        biases, residual = self.parameters.biases, compare(self.canvas, alignment)
        marked = marked_where_read = shows_pilot(residual, self.layout, biases)
        if self.excluding:
            residual = compare(self.canvas, replace(alignment, inside=alignment.inside * self._included()))
            marked_where_read = shows_pilot(residual, self.layout, biases)
        symbols = read_symbols(residual, self.layout, biases, marked=marked_where_read)
        return Reading(symbols, {**alignment.report, "page": self.number}), marked

    def _included(self) -> Floats:
        """A plane of the canvas's size, with 0 where the page is excluded and 1 elsewhere."""
        included = np.ones_like(self.canvas.luma)
        scales = np.tile(np.divide(self.canvas.size, self.picture.size), 2)
        margins = EXCLUDED_MARGIN_SHARE * max(self.canvas.size) * np.array([-1, -1, 1, 1])
        for alignment in self.excluding:
            box = [alignment["region_read"][side] for side in SIDES] * scales + margins
            left, top, right, bottom = box.round().astype(int).clip(0)
            included[top:bottom, left:right] = 0
        return included


def likeliest_first(
    pages: Sequence[Page], leak: Views, match: VerifiedMatch | None, least_share: float | None = None
) -> list[Page]:
    """The pages, by how well their previews correlate with the leak at the match, or with all of the leak.

    With ``least_share``, those are left out that have less than that share of the best correlation.
    """
    if len(pages) == 1:
        return list(pages)
    to_leak = match.homography if match else np.linalg.inv(to_shares(leak.size))

    @cache
    def seen(size: Size) -> Floats:
        homography = to_leak @ to_shares(size)
        scale = abs(np.linalg.det(linear_part(homography, size))) ** 0.5
        plane = reduced(leak.grey, scaled(leak.size, 1 / max(1, scale)))
        to_plane = rescaling(leak.size, size_of(plane)) @ homography
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        return detail(floats(cv2.warpPerspective(plane, to_plane, size, None, flags, cv2.BORDER_REPLICATE)))

    def correlation(page: Page) -> float:
        ours, theirs = page.preview, seen(size_of(page.preview))
        return float(np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6))

    correlations = {page: correlation(page) for page in pages}
    least = -1 if least_share is None else least_share * max(correlations.values())
    return sorted(
        (page for page in pages if correlations[page] >= least), key=lambda page: -correlations[page]
    )
