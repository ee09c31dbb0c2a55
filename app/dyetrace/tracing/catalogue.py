"""The assets that a trace searches, as it needs them of whoever keeps them."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from dyetrace.copying.asset import Asset
from dyetrace.core.arrays import Integers
from dyetrace.interfaces.finder import Hits


class TrackId(NamedTuple):
    asset: str
    number: int


class Catalogue(Protocol):
    """It holds no codeword, so nothing that is read through it can depend on one."""

    def indexed(self, medium: str) -> Mapping[int, TrackId]:
        """The tracks of a medium, by the numbers that they have in the index."""

    def look_up(self, medium: str, numbers: Collection[int], keys: Integers) -> Hits:
        """The landmarks with these keys, of the tracks with these numbers."""

    def asset(self, asset_id: str) -> Asset | None:
        """None if it has been deleted."""

    def possible_heirs(self, asset_id: str) -> Collection[str]:
        """The assets whose masters are not known to be free of this asset's marks."""
