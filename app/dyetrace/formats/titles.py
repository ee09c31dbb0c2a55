"""The title that a master's own tags give it."""

from pathlib import Path
from xml.etree import ElementTree

from dyetrace.formats.audio import decode
from dyetrace.formats.audio.metadata import portable
from dyetrace.formats.audio.metadata.filtering import MetadataFilter
from dyetrace.formats.image.reading import read_master

XMP_TITLE = ".//{http://purl.org/dc/elements/1.1/}title//{*}li"  # the default language comes first


def of_recording(file: Path) -> str:
    return portable.read(decode.probe(file), MetadataFilter()).tags.get("title", "")


def of_picture(file: Path) -> str:
    """Not EXIF's description, which cameras fill with their own name."""
    packet = read_master(file).encoding.metadata.xmp.rstrip(b"\0").strip()  # it has parsed once already
    return ElementTree.fromstring(packet.decode(errors="replace")).findtext(XMP_TITLE, "") if packet else ""
