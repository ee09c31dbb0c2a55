"""Removing embedded pictures from XMP data, and its references to pictures that are left out."""

import re
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from dyetrace.formats.image import notes
from dyetrace.formats.image.metadata import previews

MOST_BYTES = 2**24  # room for an original in base64; parsed, it takes up to forty times as much
MOST_TAGS = 200_000
LEFT_OUT = {  # by the start of a property's namespace and name
    "http://ns.adobe.com/xap/1.0/Thumbnails": notes.PREVIEWS,
    "http://ns.adobe.com/xap/1.0/g/img/": notes.PREVIEWS,
    "http://ns.google.com/photos/1.0/image/": notes.PREVIEWS,
    "http://ns.google.com/photos/1.0/depthmap/": notes.DEPTH_MAPS,
    "http://ns.google.com/photos/dd/1.0/": notes.DEPTH_MAPS,
    "http://ns.xdm.org/photos/1.0/": notes.DEPTH_MAPS,
    "http://ns.google.com/photos/1.0/container/": notes.TRAILER,
    "http://ns.google.com/photos/1.0/camera/MotionPhoto": notes.TRAILER,
    "http://ns.google.com/photos/1.0/camera/MicroVideo": notes.TRAILER,
    "http://ns.adobe.com/hdr-gain-map/": notes.GAIN_MAP,
    "http://ns.apple.com/HDRGainMap/": notes.GAIN_MAP,
    "http://purl.org/dc/terms/provenance": notes.SIGNATURE,
}
ORIENTATION = re.compile(rb"""(tiff:Orientation(?:=["']|>))(\d)""")


def cleaned(data: bytes, losses: list[str]) -> bytes:
    """The packet without pictures, and the very same bytes if it has none. Notes are added to ``losses``."""
    if not data:
        return data
    removed: list[str] = []
    try:
        # A document type could name other files, or expand entities without end. XMP never has one.
        text = data.rstrip(b"\0").lstrip().decode(errors="replace")
        if len(data) > MOST_BYTES or text.count("<") > MOST_TAGS or "<!DOCTYPE" in text or "\0" in text:
            raise ExpatError
        document = minidom.parseString(text)
        _prune(document, removed)
        kept = "".join(node.toxml() for node in document.childNodes).encode() if removed else data
    except (ExpatError, RecursionError, ValueError):
        losses.append(notes.DAMAGED_XMP)
        return b""
    losses.extend(removed)
    return kept


def orientation(data: bytes) -> int | None:
    found = ORIENTATION.search(data)
    return int(found[2]) if found else None


def oriented(data: bytes, to: int) -> bytes:
    return ORIENTATION.sub(rb"\g<1>%d" % to, data)


def _prune(parent: minidom.Document | minidom.Element, removed: list[str]) -> None:
    for node in list(parent.childNodes):
        if not isinstance(node, minidom.Element):
            if previews.holds_picture((node.nodeValue or "").encode()):
                removed.append(notes.PREVIEWS)
                node.nodeValue = ""
        elif note := _objection(node):
            removed.append(note)
            parent.removeChild(node)
        else:
            for attribute in list(node.attributes.values()):
                if note := _objection(attribute):
                    removed.append(note)
                    node.removeAttributeNode(attribute)
            _prune(node, removed)
            _forget_namespaces(node)


def _objection(node: minidom.Element | minidom.Attr) -> str | None:
    name = f"{node.namespaceURI}{node.localName}"
    if previews.holds_picture((node.nodeValue or "").encode()):
        return notes.PREVIEWS
    return next((note for start, note in LEFT_OUT.items() if name.startswith(start)), None)


def _forget_namespaces(element: minidom.Element) -> None:
    """Drop the declarations of what is left out whole, since some programs look no further than those."""
    for attribute in list(element.attributes.values()):
        if attribute.prefix == "xmlns" and attribute.value.startswith(tuple(LEFT_OUT)):
            element.removeAttributeNode(attribute)
