"""Underdetermined ICA by the mean-field method (Højen-Sørensen, Winther and Hansen, 2002).

There are M sensors and M + 1 sources. Each sensor has its own stretch of the host, and all share the mark.

    x = A s + noise,   A = [I | a],   s = (host 1, ..., host M, mark),   noise of variance 1

With J = A'A, a source's posterior mean is f(g, J_ii), where its field g = (A'x)_i - sum of J_ij <s_j> over
the other sources. The hosts have the method's heavy-tailed prior, f = g/J - tg/(tJ + |g|²). The mark is a sum
of thousands of lines, and so is the one Gaussian source that ICA allows: f = g/(1 + J).
"""

import numpy as np

from dyetrace.audio.blind.spread.frames import FAINTEST
from dyetrace.core.arrays import Floats
from dyetrace.core.kernels import compiled

TAIL = np.float32(3)  # t in the formula: a value with more power is attributed mostly to the host
FIRST_MIXING = 0.2  # about the mark's amplitude in a whitened sound
BATCH = 512  # values, which stay in the processor's cache


def mark(sensors: np.ndarray, gains: Floats, sweeps: int) -> np.ndarray:
    """The mark's posterior mean, from real or complex ``sensors`` shaped (M, values).

    ``gains``, of the same shape, says how the mark's level varies within each sensor. Its level from one
    sensor to the next is learnt by expectation-maximisation, a step between every two sweeps.
    """
    observed, gains = np.ascontiguousarray(sensors, np.complex64), np.ascontiguousarray(gains, np.float32)
    means, levels = (
        np.zeros(observed.shape[1], np.complex64),
        np.full(len(observed), FIRST_MIXING, np.float32),
    )
    for _ in range(sweeps):
        products, squares = np.zeros((2, len(observed)))
        _sweep(observed.view(np.float32), gains, levels, means.view(np.float32), products, squares)
        levels[:] = products / (squares + FAINTEST)
    return means if np.iscomplexobj(sensors) else means.real


@compiled(nogil=True, fastmath=True, error_model="numpy")
def _sweep(
    sensors: Floats, gains: Floats, levels: Floats, means: Floats, products: Floats, squares: Floats
) -> None:
    """Update the mark's ``means``, and add up the two sums whose ratio is its next level in each sensor.

    Complex values alternate real and imaginary.
    """
    without_hosts = np.empty((len(sensors), 2 * BATCH), np.float32)
    totals, precisions = np.empty(2 * BATCH, np.float32), np.empty(BATCH, np.float32)
    for start in range(0, gains.shape[1], BATCH):
        own, count = means[2 * start :], min(BATCH, gains.shape[1] - start)
        for at in range(count):
            totals[2 * at], totals[2 * at + 1], precisions[at] = 0, 0, 1
        for sensor in range(len(sensors)):
            observed, gain, rest = sensors[sensor, 2 * start :], gains[sensor, start:], without_hosts[sensor]
            level = levels[sensor]
            for at in range(count):
                re, im, mixing = 2 * at, 2 * at + 1, level * gain[at]
                real, imag = observed[re] - mixing * own[re], observed[im] - mixing * own[im]
                share = np.float32(1) - TAIL / (TAIL + real * real + imag * imag)
                rest[re], rest[im] = observed[re] - share * real, observed[im] - share * imag
            for at in range(count):
                mixing = level * gain[at]
                totals[2 * at] += mixing * rest[2 * at]
                totals[2 * at + 1] += mixing * rest[2 * at + 1]
                precisions[at] += mixing * mixing
        for at in range(count):
            own[2 * at] = totals[2 * at] / precisions[at]
            own[2 * at + 1] = totals[2 * at + 1] / precisions[at]
        for sensor in range(len(sensors)):
            gain, rest = gains[sensor, start:], without_hosts[sensor]
            product = square = np.float32(0)
            for at in range(count):
                real, imag = own[2 * at], own[2 * at + 1]
                product += gain[at] * (real * rest[2 * at] + imag * rest[2 * at + 1])
                square += gain[at] * gain[at] * (real * real + imag * imag + np.float32(1) / precisions[at])
            products[sensor] += product
            squares[sensor] += square
