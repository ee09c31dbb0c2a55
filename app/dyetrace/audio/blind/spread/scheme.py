"""The `Scheme` that joins the embedder and the reader."""

from collections.abc import Iterable, Sequence

from dyetrace.audio.blind.spread import embedding, reader
from dyetrace.audio.blind.spread.masking import FULL_STRENGTH, LAST_RESORT
from dyetrace.audio.common.waveform import Waveform
from dyetrace.codes.payload.detection import Detection
from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import decode
from dyetrace.interfaces.embedding import Trial
from dyetrace.interfaces.marker import Mark


class Spread:
    # The first steps ask for a margin against damage. The others are for short or sparse sound.
    trials: Sequence[Trial] = (
        Trial(1, 50),
        Trial(1.2, 30),
        Trial(FULL_STRENGTH, 20),
        Trial(2, 20),
        Trial(LAST_RESORT, 22),
        Trial(3.4, 22),
        Trial(4, 0),
    )

    def signal(
        self, recording: decode.Recording, blocks: Iterable[Floats], mark: Mark
    ) -> Iterable[tuple[Floats, Floats]]:
        return embedding.signal(blocks, recording.rate, mark)

    def search(self, sound: Waveform, detection: Detection) -> None:
        reader.search(sound, detection)
