"""The `wavelet` scheme as the audio marker calls it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from dyetrace.audio.blind.wavelet import embedding, frames, reading, search
from dyetrace.audio.blind.wavelet.downmix import downmixed
from dyetrace.audio.blind.wavelet.lattice import Lattice
from dyetrace.audio.common import waveform
from dyetrace.audio.common.batches import BlockBuffer
from dyetrace.codes.payload.detection import Detection, symbols
from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import decode, encode
from dyetrace.interfaces.embedding import Trial
from dyetrace.interfaces.marker import Mark

NAME = "wavelet"


@dataclass
class Wavelet:
    """A `Scheme`. ``choose`` is the paper's adaptive step, which its benchmark replaces to compare."""

    choose: embedding.Chooser = frames.strengths
    trials: Sequence[Trial] = (Trial(1.0, clarity=24), Trial(1.2, clarity=22), Trial(1.4, clarity=0))

    def signal(
        self, recording: decode.Recording, blocks: Iterable[Floats], mark: Mark
    ) -> Iterator[tuple[Floats, Floats]]:
        with waveform.spooled(recording) as sound:
            changes = embedding.signal(downmixed(sound), mark, self.choose)
            buffer, start = (
                BlockBuffer(encode.resampled(changes, recording.channels, waveform.RATE, recording.rate)),
                0,
            )
            for samples in blocks:
                yield samples, buffer.span(start, start := start + samples.shape[1])

    def search(self, sound: waveform.Waveform, detection: Detection) -> None:
        read: dict[bytes, list[reading.PilotSpan]] = defaultdict(list)
        for stretch in self.stretches(sound, detection.key):
            if (carried := detection.attempt(NAME, stretch.correlations, _alignment([stretch]))) is not None:
                read[carried.tobytes()].append(stretch)
            if detection.is_over:
                break
        # A find keeps the place of its clearest window, but the mark may run on through others.
        for name, find in detection.finds.items():
            if stretches := read.get(symbols(detection.key, find.scheme, find.payload).tobytes()):
                detection.finds[name] = replace(find, alignment=_alignment(stretches))

    def stretches(self, sound: waveform.Waveform, key: bytes) -> Iterator[reading.PilotSpan]:
        """Read each span in which the key's pilot shows, window by window."""
        sound, lattice = downmixed(sound), Lattice.of(key)
        for start in search.windows(sound):
            for origin in search.origins(sound, start, lattice):
                yield reading.read(sound, start, origin, lattice, self.choose)


def _alignment(stretches: Sequence[reading.PilotSpan]) -> dict[str, float]:
    return {
        "start_seconds": round(min(stretch.start for stretch in stretches) / waveform.RATE, 2),
        "end_seconds": round(max(stretch.stop for stretch in stretches) / waveform.RATE, 2),
    }
