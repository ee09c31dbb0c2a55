"""The carrier plugin for recordings, which registration, delivery and tracing call."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dyetrace.audio.carrier import assembling, cells, reader, streaming
from dyetrace.audio.carrier.embedding import marked
from dyetrace.audio.carrier.overview import Overview, overview_of
from dyetrace.audio.common import refusals
from dyetrace.audio.common.duration import is_lengthy
from dyetrace.audio.comparison import exhibit
from dyetrace.audio.identify.finder import AudioFinder
from dyetrace.audio.identify.leak import AudioLeak
from dyetrace.core.arrays import Bits
from dyetrace.errors import UnusableInputError
from dyetrace.formats.audio import containers, decode, encode, notes, packet_statistics
from dyetrace.formats.audio.formats import ENCODINGS, LOSSY_CODECS, native_format
from dyetrace.formats.audio.metadata import covers as cover_art
from dyetrace.interfaces.carrier import Carrier
from dyetrace.interfaces.comparison import Issued, Pair
from dyetrace.interfaces.embedding import (
    Alignment,
    Covers,
    EmbeddingParameters,
    Extent,
    Format,
    Reading,
    Stream,
    Survey,
    Trial,
)

SHORTEST_LEAK_SECONDS = 1.0
LEAST_USABLE_SHARE = 1e-3  # of the power must lie in the marked bands, or the mark is 55 dB under the sound
NARROW_CAVEAT = (
    "Nearly all of this recording's sound lies below 117 Hz or above 7.5 kHz, where copies are not marked."
)
SIMULATED_BIT_RATE = 64_000


class AudioCarrier(Carrier):
    """The `Carrier` for recordings."""

    name = "audio"
    version = 1
    finder = AudioFinder()
    formats: Mapping[str, Format] = {
        name: Format(encoding.content_type, encoding.suffix) for name, encoding in ENCODINGS.items()
    }
    trials: Sequence[Trial] = (Trial(1.0, clarity=25), Trial(1.4, clarity=25), Trial(2.0, clarity=14))

    def recognises(self, file: Path) -> bool:
        return containers.container_of(file) is not None

    def survey(self, master: Path, *, assembled: bool = False) -> Survey:
        """With ``assembled``, the survey is for copies made from the variants of `assembling.prepare`."""
        recording = refusals.probed(master)
        if assembled and recording.channels > 2:
            raise UnusableInputError(
                f"Assembled copies cannot have {recording.channels} channels. "
                "Mix the master down to two, or register it for ordinary copies."
            )
        overview = overview_of(recording)
        refusals.check_sound(overview.seconds, is_silent=not overview.sounding.size)
        format = assembling.format_for(recording) if assembled else native_format(recording)
        return Survey(
            format=format,
            formats=list(self.formats),
            code_length=cells.code_length(overview.seconds, recording.rate, assembled),
            extent=Extent(overview.seconds, SHORTEST_LEAK_SECONDS, "seconds", scattered=not assembled),
            properties=_properties(overview),
            caveat=NARROW_CAVEAT if overview.usable_share < LEAST_USABLE_SHARE else None,
            notes=[*notes.losses(recording, format), *(assembling.losses(recording) if assembled else ())],
            sample=overview.sample(),
        )

    def render(
        self,
        master: Path,
        parameters: EmbeddingParameters,
        codeword: Bits,
        target: Path,
        format: str,
        covers: Covers | None = None,
    ) -> None:
        recording = _with_covers(master, covers)
        if parameters.assembled and format == assembling.format_for(recording):
            assembling.render(recording, parameters, codeword, target)
            return
        encode.write(marked(recording, parameters, codeword), recording, target, format)

    def simulate_channel(self, copy: Path, target: Path, keep: float = 1.0) -> None:
        recording = decode.probe(copy)
        blocks = decode.blocks(recording)
        if keep < 1:
            samples = sum(block.shape[1] for block in decode.blocks(recording))
            start, stop = (round(samples * (1 + side * keep) / 2) for side in (-1, 1))
            blocks = decode.blocks(recording, start=start, stop=stop)
        bit_rate = SIMULATED_BIT_RATE * min(2, recording.channels)
        encode.write(blocks, recording, target, "mp3", bit_rate=bit_rate)

    def read(
        self,
        leak: AudioLeak,
        master: Path,
        parameters: EmbeddingParameters,
        hint: Any = None,
        excluding: Sequence[Alignment] = (),
    ) -> list[Reading]:
        return reader.read(leak.waveform, decode.probe(master), parameters, hint or (), excluding)

    def compare(self, leak: Path, copy: Issued | None, alignment: Alignment) -> Pair:
        return exhibit(leak, copy, alignment)

    def covers(self, master: Path) -> list[bytes]:
        return cover_art.of(decode.probe(master))

    def is_lengthy(self, master: Path) -> bool:
        return is_lengthy(master)

    def write_analysis_cache(self, master: Path, target: Path) -> bool:
        return streaming.write_analysis_cache(master, target)

    def stream(
        self,
        master: Path,
        properties: Mapping[str, Any],
        parameters: EmbeddingParameters,
        codeword: Bits,
        format: str,
        covers: Covers | None = None,
    ) -> Stream | None:
        return streaming.stream(_with_covers(master, covers), properties, parameters, codeword, format)

    def survey_for_assembly(self, master: Path) -> Survey:
        return self.survey(master, assembled=True)

    def write_variants(
        self, master: Path, parameters: EmbeddingParameters, target: Path, covers: Covers | None = None
    ) -> None:
        assembling.prepare(_with_covers(master, covers), parameters, target)


def _with_covers(master: Path, covers: Covers | None) -> decode.Recording:
    return replace(decode.probe(master), covers=covers or {})


def _properties(overview: Overview) -> dict[str, Any]:
    recording, bit_rate = overview.recording, overview.recording.bit_rate
    if recording.codec in LOSSY_CODECS:
        bit_rate = packet_statistics.measure(recording.file, recording.container).bit_rate
    return {
        "codec": recording.codec,
        "sample_rate": recording.rate,
        "channels": recording.channels,
        "samples": overview.samples,
        "seconds": round(overview.seconds, 3),
        "bit_rate": bit_rate,
    }
