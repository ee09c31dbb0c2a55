"""The formats that can be written, and which of them is a recording's own."""

from dataclasses import dataclass

from dyetrace.formats.audio.decode import Recording


@dataclass(frozen=True)
class Encoding:
    """``container`` is the name of FFmpeg's demuxer. The first of ``codecs`` is the default."""

    content_type: str
    suffix: str
    container: str
    codecs: tuple[str, ...]

    def codec_for(self, source: Recording) -> str:
        return source.codec if source.codec in self.codecs else self.codecs[0]


ENCODINGS = {
    "wav": Encoding("audio/wav", ".wav", "wav", ("pcm",)),
    "aiff": Encoding("audio/aiff", ".aiff", "aiff", ("pcm",)),
    "flac": Encoding("audio/flac", ".flac", "flac", ("flac",)),
    "ogg": Encoding("audio/ogg", ".ogg", "ogg", ("vorbis",)),
    "mp3": Encoding("audio/mpeg", ".mp3", "mp3", ("mp3",)),
    "m4a": Encoding("audio/mp4", ".m4a", "mov", ("aac",)),
    "m4b": Encoding("audio/mp4", ".m4b", "mov", ("aac",)),
    "alac": Encoding("audio/mp4", ".m4a", "mov", ("alac",)),
    "aac": Encoding("audio/aac", ".aac", "aac", ("aac",)),
    "opus": Encoding("audio/ogg", ".opus", "ogg", ("opus",)),
    "webm": Encoding("audio/webm", ".webm", "matroska", ("opus", "vorbis")),
}
LOSSY_CODECS = ("mp3", "aac", "vorbis", "opus")
MOST_CODED_CHANNELS = 8
AUDIOBOOK_MEDIA_TYPE = "2"


def native_format(source: Recording) -> str:
    """The format nearest to the source's own. Codecs that cannot be written, such as AMR, become FLAC."""
    if source.container in ("wav", "aiff") and source.codec != "mp3":
        return source.container
    if source.codec.startswith("pcm"):
        return "wav"
    if (source.container, source.codec) == ("mov", "aac") and _is_audiobook(source):
        return "m4b"
    able = [name for name, encoding in ENCODINGS.items() if source.codec in encoding.codecs] or ["flac"]
    return next((name for name in able if ENCODINGS[name].container == source.container), able[0])


def _is_audiobook(source: Recording) -> bool:
    brands = source.tags.get("major_brand", "") + source.tags.get("compatible_brands", "")
    genre = source.tags.get("genre", "").lower().replace(" ", "")
    return "M4B" in brands or source.tags.get("media_type") == AUDIOBOOK_MEDIA_TYPE or "audiobook" in genre


def plain_bits(source: Recording) -> int:
    """The bit depth for a lossless format that lacks the source's own sample type."""
    return 24 if (source.sample_bits or 0) > 16 else 16
