"""Reading the symbols of a mark whose place is known."""

from dataclasses import dataclass

import numpy as np

from dyetrace.audio.blind.wavelet import packets
from dyetrace.audio.blind.wavelet.embedding import Chooser
from dyetrace.audio.blind.wavelet.frames import FRAME
from dyetrace.audio.blind.wavelet.lattice import SYMBOL_ANGLE, Lattice, positions
from dyetrace.audio.blind.wavelet.search import MARGIN_FRAMES, WINDOW_FRAMES
from dyetrace.audio.common.waveform import Waveform
from dyetrace.codes.payload.detection import SYMBOLS
from dyetrace.core.arrays import Floats

STRETCH_SHARE = 0.3  # frames at either end with less than this share of the mean pilot are other sound


@dataclass(frozen=True)
class PilotSpan:
    """The samples of the sound in which the pilot shows, and the symbols' correlations there."""

    start: int
    stop: int
    correlations: Floats


def read(sound: Waveform, start: int, origin: int, lattice: Lattice, choose: Chooser) -> PilotSpan:
    """Read the window at sample ``start``, for a mark whose dither begins at sample ``origin``."""
    frames = (start - origin) // FRAME + np.arange(-MARGIN_FRAMES, WINDOW_FRAMES + MARGIN_FRAMES)
    edges = origin + FRAME * np.append(frames, frames[-1] + 1)
    samples = sound.mono(edges[0], edges[-1])
    energies = packets.cells(packets.energies(packets.analyse(samples)))
    angles = lattice.angles(energies[..., 0], energies[..., 1]) - lattice.dither_at(frames)
    weakest = energies[lattice.partners].min(axis=(0, 3))
    sounding = samples.reshape(-1, FRAME).any(axis=1)
    marked = _marked(np.cos(angles).sum(axis=0) * sounding)

    # The embedder clustered a different set of frames. A frame that is classed differently here only adds
    # or loses a few votes.
    strengths = choose(samples[marked.start * FRAME : marked.stop * FRAME])
    weights = _reliabilities(angles[:, marked], weakest[:, marked], strengths)
    votes = weights * np.sin(angles[:, marked])
    correlations = np.bincount(positions(frames[marked]).ravel(), votes.ravel(), SYMBOLS).astype(np.float32)
    return PilotSpan(
        max(0, int(edges[marked.start])), min(sound.length, int(edges[marked.stop])), correlations
    )


def _marked(pilots: Floats) -> slice:
    """The run of frames whose pilots stand highest above a share of their mean."""
    sums = np.cumulative_sum(pilots - STRETCH_SHARE * abs(pilots.mean()), include_initial=True)
    stop = 1 + int(np.argmax(sums[1:] - np.minimum.accumulate(sums[:-1])))
    return slice(int(sums[:stop].argmin()), stop)


def _reliabilities(angles: Floats, weakest: Floats, strengths: Floats) -> Floats:
    """How much of the mark is left in each contrast, estimated from how near the angles are to a symbol.

    Noise destroys the faint cells, so the estimate is a regression on each contrast's ``weakest`` energy.
    Codecs and filters destroy whole bands, so each pair's mean residual is then added, shrunk by how much
    of it chance explains.
    """
    nearness = np.cos(SYMBOL_ANGLE) * np.cos(angles) + np.cos(2 * SYMBOL_ANGLE) * np.cos(2 * angles) / 2
    ranks = weakest.ravel().argsort().argsort().reshape(weakest.shape) / weakest.size
    terms = ranks[..., None] ** np.arange(3) * strengths[:, None]
    fitted = terms @ np.linalg.lstsq(terms.reshape(angles.size, -1), nearness.ravel())[0]
    misses = np.mean(nearness - fitted, axis=1, keepdims=True)
    chance = np.var(nearness - fitted) / len(strengths)
    trust = max(0, 1 - chance / (np.mean(misses**2) + 1e-12))
    reliabilities: Floats = np.maximum(fitted + trust * misses * strengths, 0)
    return reliabilities
