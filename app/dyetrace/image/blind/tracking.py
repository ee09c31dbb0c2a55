"""Tracking the pilot outward from where it was found, to undo perspective and bending.

The warp is a Gaussian process: a cubic, which models perspective, plus Gaussian bumps. Each round measures
the pilot's displacement in the cells where the warp's predicted error is small enough to be unambiguous.
Refitting the warp then reduces the predicted error in the neighbouring cells.
"""

from dataclasses import replace

import cv2
import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.blind.pilot import FREQUENCIES, Phasors, Pilot, waves
from dyetrace.image.blind.warp import CELL_PIXELS, Level, Warp, middles
from dyetrace.image.common.planes import floats

ROUNDS = 14
START_PIXELS = 80  # around the clearest cell; further away, the first fit may be off by a whole period
LEAST_GROWTH = 1.02  # of the evidence in a round
POOLED_CELLS = 1.0  # the deviation of the window over which cells are measured together
SHIFTS = np.arange(-5, 5.01, 0.5)  # in pixels
SEED_DEVIATION_PIXELS = 1.2
MOST_DEVIATION_PIXELS = 2.5
LEAST_EVIDENCE = 4.0  # the log of the odds that a cell's best shift needs
PRECISION = 0.08  # of a cell's shift, in 1 / pixels squared, for each unit of evidence; neighbours share it
DEGREE_DEVIATIONS = (2.0, 0.03, 2e-4, 2e-7)  # of the cubic's terms, in pixels to the power 1 - degree
BUMPS_ACROSS = 9  # on a square grid
BUMP_PIXELS = 2.0


def tracked(level: Level, warp: Warp, pilot: Pilot) -> Warp:
    """The warp that follows the pilot, grown from one that holds around its seed."""
    start = warp.places
    offsets = (middles(*start.shape[:2]) - warp.seed).reshape(-1, 2)
    basis = _basis(offsets)
    deviations: Floats = np.where(np.abs(offsets).max(axis=1) < warp.radius, SEED_DEVIATION_PIXELS, np.inf)
    fitted: Floats = np.zeros_like(offsets)
    most = 0.0
    for _ in range(ROUNDS):
        shifts, precisions = _shifts(_cell_phasors(level, warp, pilot), deviations)
        if not most:
            precisions *= np.linalg.norm(offsets - offsets[precisions.argmax()], axis=1) < START_PIXELS
        if precisions.sum() <= LEAST_GROWTH * most:
            break
        most = precisions.sum()
        weighted = basis.T * precisions
        covariance = np.linalg.inv(weighted @ basis + np.eye(basis.shape[1]))
        fitted = basis @ (covariance @ (weighted @ (fitted + shifts)))
        deviations = floats(
            np.sqrt(((basis @ covariance) * basis).sum(axis=1) + SEED_DEVIATION_PIXELS**2 / 2)
        )
        warp = replace(warp, places=floats(start + (fitted @ warp.matrix.T).reshape(start.shape)))
    return warp


def _basis(offsets: Floats) -> Floats:
    """The warp's basis functions, each scaled by its prior deviation, as (cells, functions)."""
    across, down = offsets.T.astype(float)
    terms = [
        deviation * across**power * down ** (degree - power)
        for degree, deviation in enumerate(DEGREE_DEVIATIONS)
        for power in range(degree + 1)
    ]
    spacing = np.sqrt(len(offsets)) * CELL_PIXELS / BUMPS_ACROSS
    wide, tall = (
        np.exp(
            -0.5 * ((along[:, None] - np.arange(along.min(), along.max() + spacing, spacing)) / spacing) ** 2
        )
        for along in (across, down)
    )
    return np.column_stack(
        [*terms, BUMP_PIXELS * (wide[:, None] * tall[..., None]).reshape(len(offsets), -1)]
    )


def _cell_phasors(level: Level, warp: Warp, pilot: Pilot) -> Phasors:
    """Each wave in each cell, relative to the pilot, as (rows, columns, waves)."""
    rows, columns = warp.places.shape[:2]
    cells = warp.undo(level.whitened).reshape(rows, CELL_PIXELS, columns, CELL_PIXELS).swapaxes(1, 2)
    across, down = (waves(floats(range(CELL_PIXELS)), -along) for along in FREQUENCIES.T)
    within = (down[:, None] * across).reshape(CELL_PIXELS**2, -1)
    sums = (cells.reshape(rows, columns, -1) @ within.view(np.float32)).view(np.complex64)
    across, down = (
        waves(floats(range(count)) * CELL_PIXELS + corner, -along)
        for count, corner, along in zip((columns, rows), warp.corner, FREQUENCIES.T, strict=True)
    )
    phasors: Phasors = sums * down[:, None] * (across * pilot.phasors.conj())
    return phasors


def _shifts(phasors: Phasors, deviations: Floats) -> tuple[Floats, Floats]:
    """The pilot's displacement in each cell, and its precision, which is 0 where it is ambiguous."""
    pooled = cv2.GaussianBlur(phasors.view(np.float32), (5, 5), POOLED_CELLS, borderType=cv2.BORDER_CONSTANT)
    powers = (np.abs(phasors) ** 2).sum(axis=2) / 2
    noise = cv2.GaussianBlur(powers, (5, 5), POOLED_CELLS / 2**0.5) / (4 * np.pi * POOLED_CELLS**2)
    across, down = (waves(SHIFTS, -along) for along in FREQUENCIES.T)
    trials = (down[:, None] * across).reshape(len(SHIFTS) ** 2, -1).view(np.float32)
    peaks = (pooled / np.sqrt(noise + 1e-9)[..., None]).reshape(len(deviations), -1) @ trials.T
    shifts = floats(np.dstack(np.meshgrid(SHIFTS, SHIFTS))).reshape(-1, 2)
    evidence = (peaks.clip(0) ** 2 - (shifts**2).sum(axis=1) / floats(deviations[:, None] ** 2)) / 2
    best = evidence.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(evidence - best, -30))
    is_sure = (deviations < MOST_DEVIATION_PIXELS) & (best[:, 0] > LEAST_EVIDENCE)
    precisions = PRECISION * best[:, 0] * is_sure
    return odds @ shifts / odds.sum(axis=1, keepdims=True), precisions
