"""The formats in which a web page plays or shows a copy."""

SCREEN = "screen"  # a picture as a JPEG of a screen's size. It is never offered as a download.
BY_MEDIUM = {"audio": "mp3", "image": SCREEN, "text": "txt"}


def format_for(medium: str, own: str, *, assembled: bool) -> str | None:
    """None for a medium that no page can present. Assembled copies are MP3 or AAC, and need no encoder."""
    return own if assembled else BY_MEDIUM.get(medium)
