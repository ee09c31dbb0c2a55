"""The pictures in a recording's tags."""

from dyetrace.formats.audio.decode import Recording
from dyetrace.formats.audio.metadata import labels
from dyetrace.formats.audio.metadata.filtering import MetadataFilter


def of(recording: Recording) -> list[bytes]:
    """Each picture once, as the bytes of its file."""
    return list(dict.fromkeys(each.content for each in labels.read(recording, MetadataFilter()).pictures))
