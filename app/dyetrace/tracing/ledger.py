"""The codewords that were issued, as a trace needs them of whoever keeps them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from dyetrace.core.arrays import Bytes


@dataclass(frozen=True)
class Entry:
    """A copy in the ledger. ``holder`` stands for its recipient, and is the same for all of their copies."""

    copy_id: str
    holder: str
    codeword: bytes


class Ledger(Protocol):
    """It must not change while a trace uses it."""

    def codewords(self, asset_id: str) -> Iterable[Bytes]:
        """Every codeword that was issued, in batches of packed rows."""

    def holders(self, asset_id: str) -> Sequence[str]:
        """The holder of each of `codewords`. One may have several."""

    def entries_at(self, asset_id: str, places: Collection[int]) -> Mapping[int, Entry]:
        """The copies whose codewords have these places among `codewords`."""
