"""Kernel fuzzy c-means, as "An Adaptive Audio Watermarking Scheme Method Based on Kernel Fuzzy C-means
Clustering" gives it in section 2.

The centroids lie in the kernel's feature space and are never computed: the memberships define them.
"""

import numpy as np

from dyetrace.core.arrays import Floats

FUZZINESS = 2.0  # the paper's r
MOST_ITERATIONS = 50
TOLERANCE = 1e-3  # the paper's ε: it ends when no membership moves further
SAMPLE_POINTS = 96  # the kernel matrix grows quadratically, so only so many points define the classes
KERNEL_WIDTH = 2.0  # in mean squared distances; a narrow kernel puts every point equally far from every class
NEAREST = 1e-12


def cluster(points: Floats, classes: int) -> Floats:
    """How much each of ``points`` (points, features) belongs to each class, shaped (classes, points).

    The classes start as equal ranges of the first feature, so the result depends on nothing else.
    """
    ranked = np.argsort(points[:, 0], kind="stable")
    count = min(SAMPLE_POINTS, len(points))
    sample = ranked[np.linspace(0, len(points) - 1, count).round().astype(int)]
    squares = np.sum(np.square(points[sample, None] - points), axis=2, dtype=np.float64)
    kernel = np.exp(-squares / (KERNEL_WIDTH * squares.mean() + NEAREST))
    within = kernel[:, sample]
    degrees: Floats = 0.1 / classes + 0.9 * np.eye(classes)[:, np.arange(count) * classes // count]
    for _ in range(MOST_ITERATIONS):
        before, degrees = degrees, memberships(distances(degrees, within, within))
        if np.abs(degrees - before).max() < TOLERANCE:
            break
    return memberships(distances(degrees, within, kernel))


def distances(degrees: Floats, within: Floats, across: Floats) -> Floats:
    """Squared distances in the feature space, from each class's centroid to each point.

    ‖φ(xⱼ) - vᵢ‖² = K(xⱼ,xⱼ) - (2/nᵢ) Σₖ μᵢₖʳ K(xₖ,xⱼ) + (1/nᵢ²) Σₖ Σₗ μᵢₖʳ μᵢₗʳ K(xₖ,xₗ), with nᵢ = Σₖ μᵢₖʳ.

    ``degrees`` are the sample's memberships, ``within`` its kernel matrix, and ``across`` the kernel between
    sample and points. The kernel is Gaussian, so K(xⱼ,xⱼ) is 1.
    """
    weights = degrees**FUZZINESS
    weights /= weights.sum(axis=1, keepdims=True)
    squares: Floats = 1 - 2 * weights @ across + np.sum(weights @ within * weights, axis=1, keepdims=True)
    return squares


def memberships(squares: Floats) -> Floats:
    """μᵢⱼ = 1 / Σₖ (‖φ(xⱼ) - vᵢ‖² / ‖φ(xⱼ) - vₖ‖²)^(1/(r-1))."""
    nearness = np.maximum(squares, NEAREST) ** (-1 / (FUZZINESS - 1))
    degrees: Floats = nearness / nearness.sum(axis=0)
    return degrees
