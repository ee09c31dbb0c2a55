"""What a distributor is told when a marked file cannot keep something of its master."""

from collections.abc import Iterable

MOST_NAMES = 8

PREVIEWS = "Embedded thumbnails and previews are left out, since they would show the unmarked picture."
LAYERS = "Photoshop's layers are left out, since they would show the unmarked picture."
GAIN_MAP = (
    "The HDR gain map is left out, since it is an unmarked rendering of the picture. HDR screens will show"
    " the picture in standard range."
)
DEPTH_MAPS = "Depth maps, mattes and other auxiliary pictures are left out, since they are unmarked."
GROUPS = (
    "The grouping of the file's pictures, such as a stereo pair or a burst, is left out. Viewers will show"
    " them as separate, flat pictures."
)
TRAILER = (
    "What follows the picture in the file, such as further pictures or a motion photo's video, is left out,"
    " since it is unmarked."
)
SIGNATURE = "Marking breaks the content signature (C2PA), so it is left out. Sign the marked file again."
HIDDEN_COLOUR = "Colour under fully transparent pixels is cleared, since it is unmarked."
STRAIGHT_ALPHA = "Premultiplied alpha is stored as plain alpha, which looks the same."
PALETTE = (
    "The palette is chosen anew, with up to 256 colours, to hold the mark. A file of flat colours grows."
)
DAMAGED_EXIF = "EXIF data that is damaged is left out."
DAMAGED_XMP = "The XMP data is left out, since it is not plain, well-formed XML of a usual size."
MOVED_MAKER_NOTE = "The camera's maker note is moved within the file, and some programs will misread it."
CONVERSION = (
    "In a format other than the master's, only the ICC profile, EXIF, XMP and resolution are kept, and the"
    " pixels are stored upright."
)


def widened(bits: int, to: int = 8) -> str:
    return f"A depth of {bits} cannot hold a faint mark, so {to} bits are used, and the file grows."


def encoded_again(codec: str, quality: int) -> str:
    return f"The picture is encoded again as {codec} at quality {quality} to keep the mark, so it may grow."


def left_out(names: Iterable[str]) -> list[str]:
    """A note on the parts of a file that have these names, if there are any."""
    listed = ", ".join(sorted(set(names))[:MOST_NAMES])
    note = f"Data that may hold or depend on the unmarked picture is left out: {listed}."
    return [note] if listed else []


def name_of(label: bytes) -> str:
    """A label from a file, made fit to show."""
    return bytes(byte for byte in label if chr(byte).isalnum()).decode("ascii", "ignore") or "unnamed"
