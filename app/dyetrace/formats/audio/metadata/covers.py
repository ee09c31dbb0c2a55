"""The pictures in a recording's tags."""

from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.metadata import chunks, flac, mp4, ogg, portable, streams
from dyetrace.formats.audio.metadata.filtering import MetadataFilter


def of(recording: Recording) -> list[bytes]:
    """Each picture that a copy in any format would carry, once, as the bytes of its file.

    An asset finds its covers here by their digests, so a picture that was listed once must stay listed.
    """
    converting, copying = MetadataFilter(), MetadataFilter()
    portable.read(recording, converting)
    match recording.container:
        case "wav" | "aiff":
            chunks.carried(recording, recording.container, copying)
        case "flac":
            flac.carried(recording, copying)
        case "ogg":
            ogg.carried(recording, copying)
        case "mov":
            mp4.carried(recording, "m4a", copying)
        case "mp3" | "aac":
            streams.carried(recording, copying)
    return list(dict.fromkeys(converting.pictures + copying.pictures))
