"""Refining a rough homography into a smooth warp, by Gauss-Newton steps (Lucas and Kanade, 1981).

Both pictures are reduced to their locally normalised detail, so that tone and lighting do not matter. The
warp is the homography after a displacement, which is a sum of a few smooth functions. It fails when the first
guess is off by more than about ten canvas pixels.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dyetrace.core.arrays import Bits, Floats
from dyetrace.image.common.geometry import project
from dyetrace.image.common.planes import Size, averaged, blurred, eroded, floats, scaled, size_of, slopes

PATCH_PIXELS = 8
GRAIN_LEVELS = 1.5  # detail fainter than this is not amplified: it is mostly noise
BUMPS_A_SIDE = 8
BEND_PIXELS = 1.0  # the prior deviation of each bump; a larger one lets the warp follow noise
SHIFT_PIXELS = 10.0  # the same for the polynomial terms, which correct the homography
TEXTURED_ENERGY = 0.12  # of normalised detail, which is near 1 in full texture
WHOLE_SHARE = 0.8  # with fewer patches matching, the leak may show something else within the master's frame
# A patch is in a matching region if these shares of its neighbours match: of those compared, and of all.
REGION_SHARE, REGION_DENSITY = 0.5, 0.25
MATCHED_CORRELATION = 0.7


@dataclass(frozen=True)
class Warp:
    """A map from canvas pixels to a leak's. ``weights`` is (2, functions), and gives canvas pixels."""

    homography: Floats
    canvas_size: Size
    weights: Floats

    @classmethod
    def of(cls, homography: Floats, canvas_size: Size) -> Self:
        return cls(homography, canvas_size, np.zeros((2, len(_STIFFNESS))))

    def displacements(self, size: Size) -> Floats:
        """The displacement at each point of a grid of this size over the canvas, as (rows, columns, 2)."""
        across, down = _functions(size[0]), _functions(size[1])
        tables = np.zeros((2, *_USED.shape), np.float32)
        tables[:, _USED] = self.weights
        return floats(cv2.merge([down @ table @ across.T for table in tables]))

    def mapped_grid(self, size: Size, to_plane: Floats) -> Floats:
        """The points of that grid in the leak, mapped on through the homography ``to_plane``."""
        points = self.displacements(size)
        points[..., 0] += _centres(size[0]) * self.canvas_size[0] - 0.5
        points[..., 1] += _centres(size[1])[:, None] * self.canvas_size[1] - 0.5
        return floats(cv2.perspectiveTransform(points, to_plane @ self.homography))

    def resample(self, plane: Floats, to_plane: Floats, size: Size) -> tuple[Floats, Floats]:
        """A plane of the leak resampled onto that grid, and a mask that is 1 where the leak covers it."""
        points = self.mapped_grid(size, to_plane)
        resampled = cv2.remap(plane, points, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        inside = cv2.inRange(points, (-0.6, -0.6), (plane.shape[1] - 0.4, plane.shape[0] - 0.4))
        return floats(resampled), floats(inside > 0)

    def nearest_homography(self, matched: Bits) -> Floats:
        """The least-squares homography through the warp, at the grid points that are ``matched``."""
        size = matched.shape[1], matched.shape[0]
        grid = Warp.of(np.eye(3), self.canvas_size).mapped_grid(size, np.eye(3))[matched]
        fit, _ = cv2.findHomography(grid, project(self.homography, grid + self.displacements(size)[matched]))
        return self.homography if fit is None else floats(fit)


@dataclass(frozen=True)
class Agreement:
    """Which patches of the master have texture and lie within the leak, and which of those match it."""

    compared: Bits
    matched: Bits

    @property
    def share(self) -> float:
        return float(self.matched.sum() / max(1, self.compared.sum()))

    @property
    def area(self) -> float:
        """The share of the whole master that is matched."""
        return float(self.matched.mean())

    @property
    def part(self) -> Bits:
        """The patches that show the master: all if most match, and otherwise the dense regions of matches."""
        near_matched, near_compared = (blurred(floats(each), 1.5) for each in (self.matched, self.compared))
        region: Bits = self.matched & (
            near_matched > np.maximum(REGION_SHARE * near_compared, REGION_DENSITY)
        )
        return (
            region
            if self.share < WHOLE_SHARE and region.sum() > self.matched.sum() / 2
            else np.ones_like(region)
        )


def detail(plane: Floats) -> Floats:
    """A band-pass filtered plane, divided by its local contrast."""
    band = blurred(plane, 0.7) - blurred(plane, 2.5)
    return floats(band / np.sqrt(blurred(band**2, 3) + GRAIN_LEVELS**2))


def refine(warp: Warp, master: Floats, leak: Floats, to_plane: Floats, steps: int) -> tuple[Warp, Agreement]:
    """Improve the warp. ``master`` is a `detail` plane, and ``leak`` a plain one of about its resolution."""
    size = size_of(master)
    grid = scaled(size, 1 / PATCH_PIXELS)
    across, down = _functions(grid[0]), _functions(grid[1])
    basis = np.kron(down, across)[:, _USED.ravel()]
    pixel = warp.canvas_size[0] / size[0]
    own_energy = averaged(master**2, grid)
    for _ in range(steps):
        resampled, inside = warp.resample(leak, to_plane, size)
        inside, seen = eroded(inside, 5), detail(resampled)
        error = (master - seen) * inside
        slope_x, slope_y = slopes((master + seen) / (2 * pixel))
        covered = averaged(inside, grid)
        # A patch counts for less the worse it fits, so that captions and covers pull little.
        trust = covered**2 / (averaged(error**2, grid) + 0.02) * PATCH_PIXELS
        products = slope_x * slope_x, slope_x * slope_y, slope_y * slope_y, slope_x * error, slope_y * error
        xx, xy, yy, xe, ye = (basis.T * (averaged(product, grid) * trust).ravel() for product in products)
        mixed, stiffness = xy @ basis, np.tile(_STIFFNESS, 2)
        normal = np.block([[xx @ basis, mixed], [mixed, yy @ basis]]) + np.diag(stiffness)
        gradient = np.concatenate([xe.sum(axis=1), ye.sum(axis=1)]) - stiffness * warp.weights.ravel()
        step = np.linalg.solve(normal, gradient).reshape(2, -1)
        warp = Warp(warp.homography, warp.canvas_size, warp.weights + step)
        if np.average(np.hypot(*(step @ basis.T)), weights=trust.ravel() + 1e-9) < 0.03 * pixel:
            break
    shared, own, other = (
        blurred(averaged(p * inside, grid), 0.6) for p in (master * seen, master**2, seen**2)
    )
    compared = (covered > 0.7) & (own_energy > TEXTURED_ENERGY)
    return warp, Agreement(compared, compared & (shared > MATCHED_CORRELATION * np.sqrt(own * other)))


def _centres(count: int) -> Floats:
    return floats((np.arange(count) + 0.5) / count)


def _functions(count: int) -> Floats:
    """Along one side, as (points, functions): 1, x and x squared, then evenly spaced Gaussian bumps."""
    x = _centres(count)[:, None]
    bumps = np.exp(-0.5 * (x * (BUMPS_A_SIDE - 1) - np.arange(BUMPS_A_SIDE)) ** 2 / 0.8**2)
    return floats(np.hstack([(2 * x - 1) ** np.arange(3), bumps]))


# Of all products of a function down and one across: the polynomials up to degree 2, and bump times bump.
_DOWN, _ACROSS = np.indices((3 + BUMPS_A_SIDE,) * 2)
_POLYNOMIAL = _DOWN + _ACROSS <= 2
_USED = _POLYNOMIAL | (np.minimum(_DOWN, _ACROSS) >= 3)
_STIFFNESS = np.where(_POLYNOMIAL, SHIFT_PIXELS, BEND_PIXELS)[_USED] ** -2.0
