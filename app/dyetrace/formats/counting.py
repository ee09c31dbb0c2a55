"""A limit on the parts of a file, each of which costs far more memory than its few bytes."""

from dyetrace.errors import TooLargeError

MOST_PARTS = 2**19  # a PNG of 4 GB has so many chunks of the usual 8 kB


def require_few(count: int, parts: str, most: int | None = None) -> None:
    if count > (most := most or MOST_PARTS):
        raise TooLargeError(f"The file has more than {most:,} {parts}. Save it again with fewer.")
