"""Finding and reading every copy of one master that a leak shows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import cv2
import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.align.alignment import Alignment, alignments, alignments_at
from dyetrace.image.align.places import places
from dyetrace.image.carrier.page import PREVIEW_PIXELS, Page, likeliest_first
from dyetrace.image.common import geometry
from dyetrace.image.common.planes import blurred, fitted, floats, rescaling
from dyetrace.image.common.resampling import reduced
from dyetrace.image.common.views import Views
from dyetrace.image.identify.candidates import Hint
from dyetrace.image.identify.verification import VerifiedMatch
from dyetrace.interfaces.embedding import Reading

MOST_ALIGNMENTS = 10  # tried in one place: enough for the eight symmetries of a square
SAME_PLACE_OVERLAP = 0.5
INSET_SHARE = 0.5  # a copy that lies on another and has less of its area is a copy of its own
EXPLAINED_SHARE = 0.97  # a leak with this much of its area in matched copies is not searched for more
LEAST_DETAIL_PIXELS = 30  # in a preview of the leak, outside its copies, for more to be searched for
LIKELY_PAGE_SHARE = 0.7  # of the best page's correlation


@dataclass(frozen=True)
class _Copy:
    """``outline`` is the matched part and ``frame`` the master's corners, both in the leak's pixels."""

    reading: Reading
    marked: bool
    page: Page
    outline: Floats
    frame: Floats

    def is_at(self, outline: Floats, frame: Floats) -> bool:
        """Whether another alignment shows the same part of the leak, and is no inset within this copy."""
        smaller, larger = sorted(map(geometry.area, (self.frame, frame)))
        return smaller > INSET_SHARE * larger and geometry.overlap(self.outline, outline) > SAME_PLACE_OVERLAP


@dataclass
class _Copies:
    """The copies found so far in a leak, with one reading for each place."""

    leak: Views
    found: list[_Copy] = field(default_factory=list)

    def read_first(self, pages: Sequence[Page], match: VerifiedMatch | None) -> None:
        """Search the whole leak for one copy, starting at the match."""
        for page in likeliest_first(pages, self.leak, match):
            if self._read(page, alignments(page.canvas, self.leak, match)):
                return

    def read_at(self, pages: Sequence[Page], match: VerifiedMatch) -> None:
        """Look for a copy at the match and nowhere else."""
        if self._has(geometry.project(match.homography, geometry.UNIT_SQUARE)):
            return
        for page in likeliest_first(pages, self.leak, match, LIKELY_PAGE_SHARE):
            guess = match.homography @ geometry.to_shares(page.canvas.size)
            if self._read(page, alignments_at(page.canvas, self.leak, guess, oriented=not match.is_panel)):
                return

    def read_further(self, page: Page) -> None:
        """Search the leak for all copies of a page that have not been found yet."""
        for guess in places(page.canvas, self.leak) if self._may_hold_more() else ():
            if not self._has(geometry.project(guess, geometry.corners(page.canvas.size))):
                self._read(page, alignments_at(page.canvas, self.leak, guess))

    def _read(self, page: Page, tried: Iterable[Alignment]) -> bool:
        """Read under these alignments until one shows the pilot, and say whether one did.

        Without the pilot, only the first sure alignment in a place is kept.
        """
        for alignment in islice(tried, MOST_ALIGNMENTS):
            outline = floats(alignment.report["leak_outline"]).reshape(-1, 2) * self.leak.size
            frame = floats(alignment.report["corners_in_leak"])
            rivals = [copy for copy in self.found if copy.is_at(outline, frame)]
            if any(copy.marked for copy in rivals):
                continue
            copy = _Copy(*page.read(alignment), page, outline, frame)
            if copy.marked:
                self.found = [*(old for old in self.found if not old.is_at(outline, frame)), copy]
                return True
            overlaps = (geometry.overlap(old.outline, outline) for old in self.found)
            if not alignment.needs_mark and max(overlaps, default=0) <= SAME_PLACE_OVERLAP:
                self.found.append(copy)
        return False

    def _has(self, frame: Floats) -> bool:
        """Whether a copy has been found where the master's corners would land like this."""
        return any(
            copy.is_at(frame, frame) and geometry.overlap(copy.frame, frame) > SAME_PLACE_OVERLAP
            for copy in self.found
        )

    def _may_hold_more(self) -> bool:
        """Whether the leak has detail outside the copies, or something lies on top of one."""
        shares = [copy.reading.alignment["share_matched"] for copy in self.found]
        explained = np.dot([geometry.area(copy.outline) for copy in self.found], shares)
        if explained >= EXPLAINED_SHARE * math.prod(self.leak.size):
            return False
        if min(shares, default=0) < EXPLAINED_SHARE:
            return True
        size = fitted(self.leak.size, PREVIEW_PIXELS)
        preview = reduced(self.leak.grey, size)
        has_detail = (np.abs(preview - blurred(preview, 1)) > 1).astype(np.uint8)
        for copy in self.found:
            outline = geometry.project(rescaling(self.leak.size, size), copy.outline).round().astype(np.int32)
            cv2.fillPoly(has_detail, [outline], 0)
            cv2.polylines(has_detail, [outline], isClosed=True, color=0, thickness=8)
        return bool(has_detail.sum() >= LEAST_DETAIL_PIXELS)


def read_copies(leak: Views, pages: Sequence[Page], hint: Hint | None) -> list[Reading]:
    """A reading for each copy: those that show the pilot first, and the most precise of them first.

    Without a ``hint``, which means that the index was not asked, every page is searched for.
    """
    copies = _Copies(leak)
    copies.read_first(pages, hint[0] if hint else None)
    for match in filter(None, hint[1:] if hint else ()):
        copies.read_at(pages, match)
    for page in pages if hint is None else dict.fromkeys(copy.page for copy in copies.found):
        copies.read_further(page)
    ranked = sorted(
        copies.found, key=lambda copy: (not copy.marked, -np.sum(1 / copy.reading.symbols.variances))
    )
    return [copy.reading for copy in ranked]
