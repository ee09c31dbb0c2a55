"""A decoded recording as readers use it: at 16 kHz, in a temporary file, with short-time spectra."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from dyetrace.audio.common import channels
from dyetrace.core import progress, scratch_space
from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import decode, encode, packet_statistics

RATE = 16_000
FRAME = 1024  # gives four bins for each band of the carrier
HOP = 512  # gives three frames for each column of the carrier
HOP_SECONDS = HOP / RATE
BIN_HZ = RATE / FRAME
WINDOW = (np.sin(np.pi * (np.arange(FRAME) + 0.5) / FRAME) ** 2).astype(np.float32)
HELD_BYTES = 2**25  # a larger waveform goes to a temporary file
RESERVED_BYTES = 2**26  # of scratch space at a time


@dataclass(frozen=True)
class Waveform:
    """Samples with random access, and the weights that mix their channels to one.

    If it has ``excerpts``, only those seconds were decoded, and the rest is silent. ``products`` are as in
    `channels`. ``mix_name`` is empty for the downmix.
    """

    spool: IO[bytes]
    length: int
    products: Floats
    mix: Floats
    excerpts: Sequence[range] = ()
    mix_name: str = ""

    @property
    def frames(self) -> int:
        return self.length // HOP

    def remixed(self, mixes: Mapping[str, Floats]) -> list[Self]:
        """The same samples under each of these named mixes."""
        return [replace(self, mix=mix, mix_name=name) for name, mix in mixes.items()]

    def samples(self, start: int, stop: int) -> Floats:
        """Shaped (channels, stop - start), with zeros beyond either end."""
        progress.report(0)  # every long search passes here, so it can be cancelled
        samples = np.zeros((stop - start, len(self.mix)), np.float32)
        first, last = max(start, 0), min(stop, self.length)
        if first < last:
            self.spool.seek(first * samples[0].nbytes)
            stored = self.spool.read((last - first) * samples[0].nbytes)
            samples[first - start : last - start] = np.frombuffer(stored, np.float32).reshape(
                last - first, -1
            )
        return samples.T

    def mono(self, start: int, stop: int) -> Floats:
        return self.mix @ self.samples(start, stop)

    def blocks(self) -> Iterator[Floats]:
        """All of `mono`, in blocks."""
        for start in range(0, self.length, decode.BLOCK_SAMPLES):
            yield self.mono(start, min(start + decode.BLOCK_SAMPLES, self.length))

    def magnitudes(self, first: int, stop: int) -> Floats:
        """The spectra of frames ``first`` to ``stop``. Frame k is centred on sample (k + 1/2) HOP."""
        samples = self.mono(first * HOP - FRAME, stop * HOP + FRAME)
        return magnitudes(samples, FRAME + (np.arange(stop - first) + 0.5) * HOP)


@contextmanager
def spooled(
    recording: decode.Recording, *, salvage: bool = False, only: Sequence[range] = ()
) -> Iterator[Waveform]:
    """Decode a recording, or ``only`` these spans of seconds, which must be in order.

    Scratch space for a whole recording is reserved first, and any more as the samples come.
    """
    spans: Sequence[tuple[int, int | None]] = [(span.start, span.stop * recording.rate) for span in only]
    # What lies between excerpts is a hole, which takes no room in a file but would in memory.
    with (
        ExitStack() as reservations,
        tempfile.TemporaryFile() if only else tempfile.SpooledTemporaryFile(HELD_BYTES) as spool,
    ):
        length, room, products = 0, HELD_BYTES, np.zeros((recording.channels, recording.channels))
        sample_bytes = recording.channels * np.float32().nbytes
        if not only and recording.rough_seconds * RATE * sample_bytes > room:
            # The packets are counted, since a damaged file's header may overstate its length.
            samples = packet_statistics.measure(recording.file, recording.container).samples
            room = (samples // recording.rate + 1) * RATE * sample_bytes
            reservations.enter_context(scratch_space.reserved(room))
        for second, stop in spans or [(0, None)]:
            blocks = decode.blocks(recording, start=second * recording.rate, stop=stop, salvage=salvage)
            spool.seek(second * RATE * sample_bytes)
            for block in encode.resampled(blocks, recording.channels, recording.rate, RATE):
                if (room := room - block.nbytes) < 0:
                    reservations.enter_context(scratch_space.reserved(RESERVED_BYTES))
                    room += RESERVED_BYTES
                if spool.write(block.T.tobytes()):
                    length = spool.tell() // sample_bytes
                products += block @ block.T
        yield Waveform(spool, length, products, channels.downmix(products), only)


def magnitudes(samples: Floats, centres: Floats) -> Floats:
    """One spectrum for each centre, shaped (frames, bins). Beyond its ends the signal counts as silent."""
    starts = np.rint(centres + FRAME / 2).astype(np.int64).clip(0, len(samples) + FRAME)
    frames = sliding_window_view(np.pad(samples, FRAME), FRAME)[starts]
    frames *= WINDOW
    spectra: Floats = np.abs(fft.rfft(frames))
    return spectra
