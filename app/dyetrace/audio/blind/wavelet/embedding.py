"""Writing the mark: each chosen frame's contrasts are moved towards their quantiser's nearest value.

A frame's strength is the share of that distance that they move. So the reader need not know the strength
exactly, as it would if the strength set the quantiser's step.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import fft
from scipy.ndimage import minimum_filter1d

from dyetrace.audio.blind.wavelet import packets
from dyetrace.audio.blind.wavelet.frames import FRAME
from dyetrace.audio.blind.wavelet.lattice import SYMBOL_ANGLE, Lattice, positions
from dyetrace.audio.common.waveform import Waveform
from dyetrace.core import keyed
from dyetrace.core.arrays import Floats, Integers
from dyetrace.interfaces.marker import Mark

Chooser = Callable[[Floats], Floats]
"""Takes mono samples in whole frames, and gives each frame's strength."""

SECTION_FRAMES = 252  # 32 s are clustered together, so that a quiet passage is judged by itself
MARGIN_FRAMES = 2  # for the wavelets' tails
PIECE = 16 * FRAME  # is resampled within the processor's cache
PULL = 0.9  # the share of the distance that the contrasts of a frame of full strength move
ROUNDS = 3  # cells overlap, so each round corrects what the last did to their neighbours
EVENNESS = 0.55  # the exponent by which quiet cells take more of a change than loud ones
OVERSHOOT = 1.4  # a cell's level moves by less than its gain, since the cells around it dilute that
DEEPEST_GAIN = 0.35  # about 3 dB, which only a cell beside louder ones reaches
COSTLY_SHARE = 0.02  # a contrast that costs this share of a frame's energy per neper² moves half as far
LEAST_SNR_DB = 23.0  # of any section, at any strength
CONTRAST_SIGNS = np.array([[1, -1], [-1, 1]], np.float32)[:, None, None]  # by partner and half
FLOOR_PIECE = 512  # the noise floor follows the sound's level every 32 ms
FLOOR_SHARE = 0.005  # of the sound's amplitude, for each unit of strength above 1
TREBLE_STRENGTH = 1.2  # above this, treble raises the noise floor, or a codec would drop the floor
TREBLE_WEIGHT = 0.5
LEAST_FLOOR = 3 / 2**15  # for each unit of strength above 1; less would be lost in rounding to 16 bits


def signal(sound: Waveform, mark: Mark, choose: Chooser) -> Iterator[Floats]:
    """The mark to add to the sound, in pieces shaped (channels, samples). It runs past the sound's end."""
    lattice, margin = Lattice.of(mark.key), MARGIN_FRAMES * FRAME
    total = -(-sound.length // FRAME)
    tail: Floats = np.zeros((len(sound.mix), 2 * margin), np.float32)
    for first in range(0, total, SECTION_FRAMES):
        count = min(SECTION_FRAMES, total - first)
        frames = first - MARGIN_FRAMES + np.arange(fft.next_fast_len(count + 2 * MARGIN_FRAMES, real=True))
        samples = sound.samples(frames[0] * FRAME, (frames[-1] + 1) * FRAME)
        own = slice(margin, margin + count * FRAME)
        pulls = np.zeros(len(frames), np.float32)
        pulls[MARGIN_FRAMES:][:count] = choose(sound.mix @ samples[:, own]) * PULL * mark.strength
        floor = (
            _noise_floor(samples, pulls, mark, first) * np.sign(sound.mix)[:, None]
            if mark.strength > 1
            else 0
        )
        samples = np.add(samples, floor, order="C")
        change = _change(samples, sound.mix, frames, pulls.clip(0, 1), lattice, mark.symbols)
        change += floor
        change[:, : 2 * margin] += tail
        tail = change[:, count * FRAME :][:, : 2 * margin]
        done = change[:, 0 if first else margin : count * FRAME]
        yield from (done[:, start : start + PIECE] for start in range(0, done.shape[1], PIECE))
    yield tail[:, max(0, MARGIN_FRAMES - total) * FRAME :]


def _change(
    samples: Floats, mix: Floats, frames: Integers, pulls: Floats, lattice: Lattice, symbols: Floats
) -> Floats:
    """The change that quantises the mix. Every channel gets the same gains, so the stereo image stays."""
    channels = packets.analyse(samples)
    coefficients = np.tensordot(mix, channels.view(np.float32), 1).view(np.complex64)
    energies = packets.cells(packets.energies(coefficients))
    angles = lattice.angles(energies[..., 0], energies[..., 1])
    wanted = lattice.dither_at(frames) + np.float32(SYMBOL_ANGLE) * symbols[positions(frames)]
    shares, restraints = _shares(energies, lattice)
    targets = angles + pulls * restraints * ((wanted - angles + np.pi) % (2 * np.pi) - np.pi)

    impulses = np.zeros(coefficients.shape, np.float32)
    gains = packets.cells(impulses)
    for round_ in range(ROUNDS):
        if round_:
            marked = coefficients + packets.reanalysed(coefficients * packets.smoothed(impulses))
            energies = packets.cells(packets.energies(marked))
            angles = lattice.angles(energies[..., 0], energies[..., 1])
        missing = (targets - angles) * (pulls > 0) * lattice.steps / (2 * np.pi)
        gains[lattice.partners] += OVERSHOOT * shares * missing[..., None]
        gains.clip(-DEEPEST_GAIN, DEEPEST_GAIN, out=gains)

    change = packets.synthesise(channels * packets.smoothed(impulses))
    allowed = np.linalg.norm(samples) * 10 ** (-LEAST_SNR_DB / 20)
    return change * (allowed / size) if (size := np.linalg.norm(change)) > allowed else change


def _shares(energies: Floats, lattice: Lattice) -> tuple[Floats, Floats]:
    """Each cell's signed share of its contrast's change, and how much of that change can be afforded.

    The shares are shaped (2 partners, PAIRS, frames, 2 halves). A contrast is costly if all its cells belong
    to the frame's main tone, which would flutter.
    """
    paired = energies[lattice.partners]
    shares = paired**-EVENNESS
    shares /= shares.sum(axis=(0, 3), keepdims=True)
    costs = np.sum(shares**2 * paired, axis=(0, 3)) / energies.sum(axis=(0, 2))
    return shares * CONTRAST_SIGNS, 1 / (1 + (costs / COSTLY_SHARE) ** 2)


def _noise_floor(samples: Floats, pulls: Floats, mark: Mark, first: int) -> Floats:
    """Faint noise under the chosen frames at strengths above 1, for sound that leaves most bands empty."""
    steps = samples.shape[1] // packets.STEP
    signs = keyed.signs(mark.key, f"wavelet/1/bed/{first}", 2 * packets.BANDS * steps)
    noise = packets.synthesise(signs.view(np.complex64).reshape(packets.BANDS, steps))
    pieces = samples.reshape(len(samples), -1, FLOOR_PIECE)
    treble = np.diff(pieces, 3).std(axis=2) * TREBLE_WEIGHT * (mark.strength > TREBLE_STRENGTH)
    levels = pieces.std(axis=2) + treble
    levels = (
        np.maximum(levels * FLOOR_SHARE, LEAST_FLOOR)
        * (levels > 0)
        * (pulls > 0).repeat(FRAME // FLOOR_PIECE)
    )
    # Eroded, so that no hiss comes before an attack.
    levels = minimum_filter1d(levels, 3).repeat(FLOOR_PIECE, axis=1)
    floor: Floats = levels * noise * ((mark.strength - 1) / noise.std())
    return floor
