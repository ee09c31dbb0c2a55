"""Recordings as a medium: what registration, delivery and tracing ask of audio."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from dyetrace.arrays import Bits, Floats
from dyetrace.audio import cells
from dyetrace.audio.embedding import embed
from dyetrace.audio.leak import examine
from dyetrace.codes import tardos
from dyetrace.errors import UnusableInputError
from dyetrace.media.audio import containers, decode, encode
from dyetrace.medium import Carrier, Extent, Format, Reading, Survey, Trial

SHORTEST_MASTER_SECONDS = 3.0  # holds the shortest code three times over
SHORTEST_LEAK_SECONDS = 1.0
SILENT_SWING = 4 / 2**15  # a signal that moves less than this is dither, or nothing
WORN_CHANNEL_BIT_RATE = 64_000


class AudioCopies:
    """The `Medium` for recordings."""

    name = "audio"
    version = 0
    formats: Mapping[str, Format] = {
        name: Format(encoding.content_type, encoding.suffix) for name, encoding in encode.ENCODINGS.items()
    }
    trials: Sequence[Trial] = (Trial(1.0, clarity=25), Trial(1.4, clarity=25), Trial(2.0, clarity=14))

    def recognises(self, file: Path) -> bool:
        return containers.container_of(file) is not None

    def survey(self, master: Path) -> Survey:
        recording = decode.probe(master)
        if recording.has_video:
            raise UnusableInputError(
                "The file is a video, which can be traced but not marked. Upload its sound track alone."
            )
        samples, swing = 0, 0.0
        for block in decode.blocks(recording):
            samples += block.shape[1]
            swing = max(swing, float(np.ptp(block, axis=1).max()) if block.size else 0)
        seconds = samples / recording.rate
        if seconds < SHORTEST_MASTER_SECONDS:
            raise UnusableInputError(
                f"The recording is too short: {seconds:.1f} s. "
                f"Send at least {SHORTEST_MASTER_SECONDS:.0f} s, and better 8 s."
            )
        if swing < SILENT_SWING:
            raise UnusableInputError(
                "The recording is silent, so nothing can carry a mark. Check the export."
            )
        return Survey(
            format=encode.native_format(recording),
            formats=list(self.formats),
            code_length=tardos.suitable_length(cells.count(seconds, recording.rate)),
            extent=Extent(seconds, SHORTEST_LEAK_SECONDS, "seconds"),
            properties={
                "codec": recording.codec,
                "sample_rate": recording.rate,
                "channels": recording.channels,
                "samples": samples,
                "seconds": round(seconds, 3),
                "bit_rate": recording.bit_rate,
            },
        )

    def render(self, master: Path, carrier: Carrier, codeword: Bits, target: Path, format: str) -> None:
        if not carrier.strength > 0:
            raise UnusableInputError("A copy without strength would be the master. Use a strength above 0.")
        recording = decode.probe(master)
        marked = embed(decode.blocks(recording), recording.rate, carrier, codeword)
        encode.write(marked, recording, target, format)

    def wear(self, copy: Path, target: Path, keep: float = 1.0) -> None:
        recording = decode.probe(copy)
        blocks = decode.blocks(recording)
        if keep < 1:
            samples = sum(block.shape[1] for block in decode.blocks(recording))
            blocks = _between(blocks, round(samples * (1 - keep) / 2), round(samples * (1 + keep) / 2))
        bit_rate = WORN_CHANNEL_BIT_RATE * min(2, recording.channels)
        encode.write(blocks, recording, target, "mp3", bit_rate=bit_rate)

    def read(self, master: Path, carrier: Carrier, leak: Path) -> Reading | None:
        with examine(leak) as examined:
            return examined.read(master, carrier)


def _between(blocks: Iterable[Floats], start: int, stop: int) -> Iterator[Floats]:
    position = 0
    for block in blocks:
        yield block[:, max(0, start - position) : stop - position]
        position += block.shape[1]
        if position >= stop:
            return
