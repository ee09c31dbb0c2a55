"""Removing embedded pictures from EXIF data, and keeping all the rest."""

from dataclasses import replace

from PIL.ExifTags import Base

from dyetrace.formats.image import notes
from dyetrace.formats.image.metadata import directories, previews, xmp
from dyetrace.formats.image.metadata.directories import BYTE, SHORT, UNDEFINED, Directory, Value

PREFIX = b"Exif\0\0"
PHOTOSHOP_LAYERS, WINDOWS_THUMBNAIL, CONTENT_CREDENTIALS = 0x935C, 0x501B, 0xCD41
LARGEST_OPAQUE_BYTES = 2**18  # several times the usual maker note
LEFT_OUT = {
    Base.StripOffsets: notes.PREVIEWS,
    Base.StripByteCounts: notes.PREVIEWS,
    Base.TileOffsets: notes.PREVIEWS,
    Base.TileByteCounts: notes.PREVIEWS,
    Base.JpegIFOffset: notes.PREVIEWS,
    Base.JpegIFByteCount: notes.PREVIEWS,
    Base.SubIFDs: notes.PREVIEWS,
    WINDOWS_THUMBNAIL: notes.PREVIEWS,
    PHOTOSHOP_LAYERS: notes.LAYERS,
    CONTENT_CREDENTIALS: notes.SIGNATURE,
}


def cleaned(data: bytes, losses: list[str]) -> bytes:
    """The data without pictures, and the very same bytes if it has none. Notes are added to ``losses``."""
    data = data.removeprefix(PREFIX)
    if not data:
        return data
    try:
        first, *thumbnails = directories.parse(data)
    except ValueError:
        losses.append(notes.DAMAGED_EXIF)
        return b""
    kept = without_pictures(first, losses)
    # A picture that no tag points to any more is left behind when the tags are written anew.
    if thumbnails or previews.holds_picture(data):
        losses.append(notes.PREVIEWS)
    elif kept == first:
        return data
    return kept.serialised()


def without_pictures(directory: Directory, losses: list[str]) -> Directory:
    losses.extend(LEFT_OUT[tag] for tag in directory.values if tag in LEFT_OUT)
    losses.extend([notes.DAMAGED_EXIF] * directory.damaged)
    values = {tag: _value(tag, value, losses) for tag, value in directory.without(LEFT_OUT).values.items()}
    bulky = {
        tag
        for tag, value in values.items()
        if tag not in (Base.XMLPacket, Base.InterColorProfile) and _could_hold_pixels(value)
    }
    losses.extend(notes.left_out(f"tag {tag}" for tag in bulky))
    return Directory(
        directory.order,
        {tag: value for tag, value in values.items() if tag not in bulky},
        {tag: without_pictures(child, losses) for tag, child in directory.children.items()},
    )


def orientation(data: bytes) -> int | None:
    try:
        return directories.parse(data.removeprefix(PREFIX))[0].number(Base.Orientation) or None
    except ValueError:
        return None


def oriented(data: bytes, to: int) -> bytes:
    """EXIF data with the orientation ``to``. ``data`` has been through `cleaned`, and may be empty."""
    if (orientation(data) or 1) == to:
        return data
    directory = directories.parse(data)[0] if data else Directory()
    return directory.setting(SHORT, {Base.Orientation: [to]}).serialised()


def _could_hold_pixels(value: Value) -> bool:
    """Bare pixels have no signature to search for. Zeros do not count, since they replace known pictures."""
    return value.type in (BYTE, UNDEFINED) and len(value.data) - value.data.count(0) > LARGEST_OPAQUE_BYTES


def _value(tag: int, value: Value, losses: list[str]) -> Value:
    if tag == Base.XMLPacket:
        return replace(value, data=xmp.cleaned(value.data, losses))
    clean = previews.without_thumbnails if tag == Base.ImageResources else previews.blanked
    data = clean(value.data)
    losses.extend([notes.PREVIEWS] * (data != value.data))
    return replace(value, data=data, overhang=previews.before_picture(value.overhang))
