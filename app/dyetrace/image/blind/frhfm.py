"""Fast radial harmonic Fourier moments (FRHFMs) of the disc that fills a square block.

    P(n, m) = 1 / (2 pi) * integral of f(r, t) T_n(r) exp(-i m t) r dr dt

with T_0 = sqrt(1 / r), T_n = sqrt(2 / r) sin((n + 1) pi r) for odd n, and sqrt(2 / r) cos(n pi r) for even n.
Turning a block changes the phases of its moments and leaves their magnitudes.
"""

import numpy as np
from scipy import fft

from dyetrace.core.arrays import Floats, Integers
from dyetrace.image.blind.pilot import Phasors


def polar(blocks: Floats, samples: int) -> Floats:
    """Blocks of (..., side, side) at radii u / samples and angles 2 pi v / samples, as (..., u, v)."""
    side = blocks.shape[-1]
    steps = np.arange(samples) / samples
    places = (side - 1) / 2 * (1 + 1j + np.outer(steps, np.exp(2j * np.pi * steps)))
    down, across = (
        np.maximum(1 - np.abs(along[..., None] - np.arange(side)), 0) for along in (places.imag, places.real)
    )
    sampled: Floats = np.tensordot(blocks, down[..., None] * across[..., None, :], axes=((-2, -1), (2, 3)))
    return sampled


def moments(sampled: Floats, orders: Integers) -> Phasors:
    """The moments of `polar` samples, for each row (n, m) of ``orders``.

    The radial functions are sums of two Fourier waves, so one FFT of f sqrt(r / 2) gives every moment.
    """
    samples = sampled.shape[-1]
    radii = np.arange(samples)[:, None] / samples
    spectrum = fft.fft2(sampled * np.sqrt(radii / 2)) / samples**2
    radial, angular = orders.T
    cycles = (radial + 1) // 2
    outward, inward = spectrum[..., cycles, angular], spectrum[..., -cycles, angular]
    combined = np.where(radial % 2, 1j * (outward - inward), outward + inward)
    result: Phasors = combined / np.where(radial == 0, np.sqrt(2), 1)
    return result
