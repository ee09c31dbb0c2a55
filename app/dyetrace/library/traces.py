"""Tracing a leak against assets that are held in memory."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dyetrace.codes.tardos.decoding import DEFAULT_BOUND, Decoder, checked_bound
from dyetrace.copying import asset as copying
from dyetrace.core.arrays import Bytes, Integers
from dyetrace.core.names import showable
from dyetrace.errors import UnusableInputError
from dyetrace.interfaces.candidates import MemoryIndex
from dyetrace.interfaces.finder import Hits
from dyetrace.library.arguments import StrPath, sha256_of
from dyetrace.library.assets import Asset
from dyetrace.tracing.advice import advice
from dyetrace.tracing.catalogue import TrackId
from dyetrace.tracing.ledger import Entry
from dyetrace.tracing.parts import Upload
from dyetrace.tracing.result import Result
from dyetrace.tracing.trace import conclude, observe


def trace(
    leak: StrPath | Iterable[StrPath],
    assets: Iterable[Asset],
    recipients: Iterable[str],
    *,
    bound: float = DEFAULT_BOUND,
    decoder: Decoder = Decoder.JOINT,
) -> Result:
    """Say which of the recipients' copies the files, or folders of files, were made from.

    ``recipients`` must be everyone who got a copy of any of the assets: nobody else can be named.
    """
    if isinstance(recipients, str):
        raise UnusableInputError("The recipients are a list of names, not one string.")
    uploads = list(_uploads([leak] if isinstance(leak, str | PathLike) else leak))
    if not uploads:
        raise UnusableInputError("The leak has no files.")
    by_id, bound = {asset.id: asset for asset in assets}, checked_bound(bound)
    with TemporaryDirectory() as folder:
        catalogue, ledger = (
            _Catalogue(by_id, scratch := Path(folder)),
            _Ledger(by_id, sorted(set(recipients))),
        )
        observed = observe(uploads, catalogue, scratch)
        result = conclude(
            uploads, observed, catalogue, ledger, scratch, decoder=Decoder(decoder), bound=bound
        ).result
    for found in result.assets:
        found.title = by_id[found.asset_id].master.name
    result.advice = advice(result)
    return result.headed()


def _uploads(paths: Iterable[StrPath]) -> Iterator[Upload]:
    for path in map(Path, paths):
        for file in filter(Path.is_file, sorted(path.rglob("*"))) if path.is_dir() else [path]:
            yield Upload(file, showable(file.relative_to(path.parent).as_posix()), sha256_of(file))


class _Catalogue:
    def __init__(self, assets: Mapping[str, Asset], scratch: Path) -> None:
        self._assets, self._opened = assets, {id: asset.opened(scratch) for id, asset in assets.items()}
        self._indexes: dict[str, MemoryIndex] = {}

    def indexed(self, medium: str) -> dict[int, TrackId]:
        tracks = (
            TrackId(id, number)
            for id, asset in sorted(self._opened.items())
            for number, track in enumerate(asset.tracks)
            if track.carrier.finder.medium == medium
        )
        return dict(enumerate(tracks))

    def look_up(self, medium: str, numbers: Collection[int], keys: Integers) -> Hits:
        if medium not in self._indexes:
            tracks = self.indexed(medium).values()
            self._indexes[medium] = MemoryIndex(self._assets[id].landmarks[number] for id, number in tracks)
        hits = self._indexes[medium](keys)
        kept = np.isin(hits.assets, list(numbers))
        return Hits(hits.keys[kept], hits.values[kept], hits.assets[kept])

    def asset(self, asset_id: str) -> copying.Asset:
        return self._opened[asset_id]

    def possible_heirs(self, asset_id: str) -> Collection[str]:
        return self._assets.keys() - {asset_id}


@dataclass(frozen=True)
class _Ledger:
    assets: Mapping[str, Asset]
    recipients: Sequence[str]
    _codewords: dict[str, Bytes] = field(default_factory=dict)

    def codewords(self, asset_id: str) -> list[Bytes]:
        if asset_id not in self._codewords:
            rows = map(self.assets[asset_id].codeword, self.recipients)
            self._codewords[asset_id] = np.array([np.frombuffer(row, np.uint8) for row in rows])
        return [self._codewords[asset_id]] if self.recipients else []

    def holders(self, asset_id: str) -> Sequence[str]:
        return self.recipients

    def entries_at(self, asset_id: str, places: Collection[int]) -> dict[int, Entry]:
        return {place: self.entry_of(asset_id, self.recipients[place]) for place in places}

    def entry_of(self, asset_id: str, holder: str) -> Entry:
        asset = self.assets[asset_id]
        return Entry(asset.copy_id(holder), holder, asset.codeword(holder))
