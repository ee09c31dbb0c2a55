"""Writing WAV and AIFF: new samples among the source's own chunks."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.errors import DyetraceError, TooLargeError
from dyetrace.formats.audio import containers, packet_statistics, pcm, speakers
from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.formats import plain_bits
from dyetrace.formats.audio.metadata import chunks
from dyetrace.formats.audio.metadata.chunks import Chunk
from dyetrace.formats.audio.metadata.filtering import MetadataFilter

LARGEST_BYTES = 2**32 - 2**27  # what sizes of 32 bits can state, less room for metadata
FORMAT_TAGS = {"pcm_f32": 3, "pcm_f64": 3, "pcm_alaw": 6, "pcm_mulaw": 7}  # any other is 1
COMPRESSION_TYPES = {"pcm_f32": b"fl32", "pcm_f64": b"fl64", "pcm_alaw": b"alaw", "pcm_mulaw": b"ulaw"}
EXTENSIBLE = 0xFFFE
SUBFORMAT_TAIL = bytes.fromhex("000000001000800000aa00389b71")
AIFC_VERSION = 0xA2805140
LAYOUT_BY_MASK = 1 << 16


class Wrapping:
    """Writes new samples as a WAV or AIFF file with the sample type and chunks of ``source``."""

    def __init__(self, source: Recording, container: str) -> None:
        self._source, self._is_wav = source, container == "wav"
        self._is_converted = source.container != container
        self._codec, self._description = _description(source, container)
        self._frame_bytes = source.channels * pcm.sample_bytes(self._codec)
        self._carried = chunks.carried(source, container, MetadataFilter(source.covers))
        self._form = _form(source, container, self._codec, self._description)
        if self._form.endswith(b"AIFC") and all(name != b"FVER" for name, _ in self._carried):
            self._carried.insert(0, (b"FVER", AIFC_VERSION.to_bytes(4)))
        if self._is_converted and not self._is_wav:
            place = [name for name, _ in self._carried].index(b"SSND")
            self._carried[place:place] = _channel_layout(source)
        self._peaks, self._count = np.zeros((source.channels, 2)), 0
        self.states_peaks = any(name == b"PEAK" for name, _ in self._carried)

    def write(self, blocks: Iterable[Floats], target: Path) -> None:
        with target.open("wb") as file:
            file.write(self._around(0)[0])
            file.writelines(self._stored(blocks))
            head, tail = self._around(self._count)
            file.write(tail)
            file.seek(0)
            file.write(head)

    def size(self, count: int) -> int:
        """The file's size in bytes, with ``count`` samples in each channel."""
        return sum(map(len, self._around(count))) + count * self._frame_bytes

    def streamed(self, blocks: Iterable[Floats], count: int) -> Iterator[bytes | memoryview]:
        """The bytes that `write` would write, in order. It cannot serve a file that `states_peaks`."""
        head, tail = self._around(count)
        yield head
        yield from self._stored(blocks)
        if self._count != count:
            raise DyetraceError(f"The master has {self._count} samples, where {count} were registered.")
        yield tail

    def _around(self, count: int) -> tuple[bytes, bytes]:
        renewed = [
            (name, _renewed(name, content, self._description, count, self._peaks, self._is_wav))
            for name, content in self._carried
        ]
        return _framed(self._form, renewed, count, count * self._frame_bytes)

    def _stored(self, blocks: Iterable[Floats]) -> Iterator[memoryview]:
        valid_bits = _valid_bits(self._description, self._is_wav)
        if self._is_converted:
            blocks, _ = speakers.arranged(blocks, self._source, "pcm")
        for block in blocks:
            if self.states_peaks and block.size:
                heights = np.abs(block)
                found = np.stack([heights.max(axis=1), self._count + heights.argmax(axis=1)], axis=1)
                self._peaks = np.where(found[:, :1] > self._peaks[:, :1], found, self._peaks)
            self._count += block.shape[1]
            if block.size:
                yield pcm.stored(block, self._codec, valid_bits)


def _description(source: Recording, container: str) -> tuple[str, bytes]:
    """The codec to write, and the chunk that describes it: the source's own where that can stay."""
    is_wav, kind = container == "wav", pcm.sample_type(source.codec)
    if kind not in pcm.SAMPLE_TYPES:
        kind = f"pcm_s{plain_bits(source)}"
    elif source.container == container and (own := chunks.description(source)):
        return source.codec, own
    if kind in ("pcm_u8", "pcm_s8"):
        kind = "pcm_u8" if is_wav else "pcm_s8"
    width, channels, rate = pcm.sample_bytes(kind), source.channels, source.rate
    if not is_wav:
        exponent = rate.bit_length() - 1
        common = struct.pack(">HIHHQ", channels, 0, 8 * width, 16383 + exponent, rate << 63 - exponent)
        return kind + "be", common + (
            COMPRESSION_TYPES[kind] + bytes(2) if kind in COMPRESSION_TYPES else b""
        )
    tag = FORMAT_TAGS.get(kind, 1)
    shape = struct.pack("<HIIHH", channels, rate, rate * channels * width, channels * width, 8 * width)
    if channels <= 2 and not speakers.mask(source):
        return kind + "le", struct.pack("<H", tag) + shape + (b"" if tag == 1 else bytes(2))
    extension = struct.pack("<HHIH", 22, 8 * width, speakers.mask(source), tag) + SUBFORMAT_TAIL
    return kind + "le", struct.pack("<H", EXTENSIBLE) + shape + extension


def _channel_layout(source: Recording) -> list[Chunk]:
    """Apple's chunk that names an AIFF file's speakers, where the number of channels does not."""
    if mask := speakers.mask(source):
        return [(b"CHAN", struct.pack(">III", LAYOUT_BY_MASK, mask, 0))]
    return []


def _valid_bits(description: bytes, is_wav: bool) -> int:
    if not is_wav:
        return int.from_bytes(description[6:8])
    is_extensible = int.from_bytes(description[:2], "little") == EXTENSIBLE
    return int.from_bytes(description[18:20] if is_extensible else description[14:16], "little")


def _form(source: Recording, container: str, codec: str, description: bytes) -> bytes:
    """The file's ID and form type, such as RIFFWAVE. It is RF64 if the source is, or beyond 4 GB."""
    if source.codec.startswith("pcm"):
        size = source.file.stat().st_size
    else:
        size = (
            packet_statistics.measure(source.file, source.container).samples
            * source.channels
            * pcm.sample_bytes(codec)
        )
    if container == "aiff":
        if size > LARGEST_BYTES:
            raise TooLargeError("An AIFF file cannot hold more than 4 GB. Choose wav or flac.")
        return b"FORMAIFC" if len(description) > 18 else b"FORMAIFF"
    own = containers.head_of(source.file)[:4]
    return (own if own in (b"RF64", b"BW64") else b"RF64" if size > LARGEST_BYTES else b"RIFF") + b"WAVE"


def _renewed(
    name: bytes, content: bytes, description: bytes, count: int, peaks: Floats, is_wav: bool
) -> bytes:
    """A chunk's content, with its sample count or peaks updated for the new samples."""
    order, short_count = "<" if is_wav else ">", min(count, 2**32 - 1)
    if name == b"fmt ":
        return description
    if name == b"COMM":
        return description[:2] + short_count.to_bytes(4) + description[6:]
    if name == b"fact":
        return short_count.to_bytes(4, "little") + content[4:]
    if name == b"PEAK":
        return content[:8] + b"".join(struct.pack(order + "fI", top, int(at) % 2**32) for top, at in peaks)
    return content


def _framed(form: bytes, carried: list[Chunk], count: int, size: int) -> tuple[bytes, bytes]:
    """What goes before and after ``count`` frames of samples, which take ``size`` bytes."""
    is_wav = form.endswith(b"WAVE")
    order, name, lead = ("<", b"data", b"") if is_wav else (">", b"SSND", bytes(8))
    place = [name for name, _ in carried].index(name)
    before, after = (chunks.joined(part, order) for part in (carried[:place], carried[place + 1 :]))
    after = bytes(size % 2) + after
    size += len(lead)
    whole = 4 + len(before) + 8 + size + len(after)
    if form[:4] in (b"RF64", b"BW64"):
        before = struct.pack("<4sIQQQI", b"ds64", 28, whole + 36, size, count, 0) + before
        whole = size = 2**32 - 1
    head = struct.pack(order + "4sI4s", form[:4], whole, form[4:]) + before
    return head + struct.pack(order + "4sI", name, size) + lead, after
