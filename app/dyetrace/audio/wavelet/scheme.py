"""The `wavelet` scheme as the audio marker calls it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from dyetrace.arrays import Floats
from dyetrace.audio import track
from dyetrace.audio.batches import Tape
from dyetrace.audio.wavelet import embedding, frames, reading, search
from dyetrace.audio.wavelet.downmix import downmixed
from dyetrace.audio.wavelet.lattice import Lattice
from dyetrace.codes.payload import Detection, symbols
from dyetrace.marker import Mark
from dyetrace.media.audio import decode, encode
from dyetrace.medium import Trial

NAME = "wavelet"


@dataclass
class Wavelet:
    """A `Scheme`. ``choose`` is the paper's adaptive step, which its benchmark replaces to compare."""

    choose: embedding.Chooser = frames.strengths
    trials: Sequence[Trial] = (Trial(1.0, clarity=24), Trial(1.2, clarity=22), Trial(1.4, clarity=0))

    def signal(
        self, recording: decode.Recording, blocks: Iterable[Floats], mark: Mark
    ) -> Iterator[tuple[Floats, Floats]]:
        with track.spooled(recording) as sound:
            changes = embedding.signal(downmixed(sound), mark, self.choose)
            tape, start = Tape(encode.resampled(changes, recording.channels, track.RATE, recording.rate)), 0
            for samples in blocks:
                yield samples, tape.span(start, start := start + samples.shape[1])

    def search(self, sound: track.Track, detection: Detection) -> None:
        read: dict[bytes, list[reading.Stretch]] = defaultdict(list)
        for stretch in self.stretches(sound, detection.key):
            if (carried := detection.attempt(NAME, stretch.correlations, _alignment([stretch]))) is not None:
                read[carried.tobytes()].append(stretch)
            if detection.is_over:
                break
        # A find keeps the place of its clearest window, but the mark may run on through others.
        for name, find in detection.finds.items():
            if stretches := read.get(symbols(detection.key, find.scheme, find.payload).tobytes()):
                detection.finds[name] = replace(find, alignment=_alignment(stretches))

    def stretches(self, sound: track.Track, key: bytes) -> Iterator[reading.Stretch]:
        """Wherever the key's pilot shows, window by window."""
        sound, lattice = downmixed(sound), Lattice.of(key)
        for start in search.windows(sound):
            for origin in search.origins(sound, start, lattice):
                yield reading.read(sound, start, origin, lattice, self.choose)


def _alignment(stretches: Sequence[reading.Stretch]) -> dict[str, float]:
    return {
        "start_seconds": round(min(stretch.start for stretch in stretches) / track.RATE, 2),
        "end_seconds": round(max(stretch.stop for stretch in stretches) / track.RATE, 2),
    }
