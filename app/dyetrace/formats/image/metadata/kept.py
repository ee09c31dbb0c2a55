"""The metadata that a marked file takes over from its master."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from dyetrace.formats.image.metadata import exif, xmp

Part = tuple[bytes, bytes]
"""A chunk or segment of a file: its name and its body."""


@dataclass(frozen=True)
class Metadata:
    """Metadata without pictures. ``native`` are chunks or segments that only the master's format holds."""

    icc_profile: bytes = b""
    exif: bytes = b""
    xmp: bytes = b""
    dpi: tuple[float, float] | None = None
    native: Sequence[Part] = ()

    @classmethod
    def of(cls, info: Mapping[Any, Any], losses: list[str], native: Sequence[Part] = ()) -> Self:
        """From a dictionary like Pillow's ``info``. Notes on what is left out are added to ``losses``."""
        dpi = info.get("dpi")
        return cls(
            info.get("icc_profile") or b"",
            exif.cleaned(info.get("exif") or b"", losses),
            xmp.cleaned(info.get("xmp") or b"", losses),
            (float(dpi[0]), float(dpi[1])) if dpi and all(1 < side < 2**16 for side in dpi) else None,
            native,
        )

    @property
    def orientation(self) -> int:
        """How the stored pixels are turned, by EXIF's numbers."""
        return exif.orientation(self.exif) or xmp.orientation(self.xmp) or 1

    def oriented(self, to: int) -> Self:
        return replace(self, exif=exif.oriented(self.exif, to), xmp=xmp.oriented(self.xmp, to))

    def portable(self) -> Self:
        """For upright pixels in another format, where viewers may not heed an orientation.

        An orientation in XMP alone stays, with the pixels as stored. Only some viewers heed it, and each of
        them then shows the new file as it shows the master.
        """
        return replace(self.oriented(1) if exif.orientation(self.exif) else self, native=())
