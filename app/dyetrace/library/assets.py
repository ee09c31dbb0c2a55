"""Registering a master and making its copies.

An asset's key, biases and codewords all follow from the caller's key, the master and the recipients' names,
so there is no ledger to lose.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from dyetrace.codes.tardos.code import draw_codewords, unpack_codeword
from dyetrace.copying import asset as copying
from dyetrace.copying import registering
from dyetrace.copying.trial import try_format
from dyetrace.core import keyed
from dyetrace.core.arrays import Floats
from dyetrace.errors import UnusableInputError
from dyetrace.formats import names
from dyetrace.interfaces.finder import Landmarks
from dyetrace.library.arguments import StrPath, checked_key, drafted, format_asked, sha256_of
from dyetrace.registry import carrier_of

KEY_BYTES, ID_BYTES = 32, 15


@dataclass(frozen=True)
class Asset:
    """A registered master. ``notes`` say what its copies cannot keep or mark."""

    master: Path
    tracks: Sequence[copying.TrackRecord]
    formats: Sequence[str]
    notes: Sequence[str]
    key: bytes = field(repr=False)
    _tried_formats: set[str] = field(default_factory=set, repr=False, compare=False)

    @property
    def id(self) -> str:
        return f"ast_{keyed.stream(self.key, 'id', ID_BYTES).hex()}"

    @property
    def record(self) -> str:
        """What `load` needs besides the master and the key, as JSON. It holds no secret."""
        tracks = [asdict(track) for track in self.tracks]
        return json.dumps({"id": self.id, "tracks": tracks, "formats": self.formats, "notes": self.notes})

    @cached_property
    def biases(self) -> Floats:
        return registering.biases_of(self.key, self.tracks)

    @cached_property
    def landmarks(self) -> list[list[Landmarks]]:
        """Each track's entries for the index."""
        with TemporaryDirectory() as folder:
            return [
                list(each.carrier.finder.landmarks(each.master()))
                for each in self.opened(Path(folder)).tracks
            ]

    def codeword(self, recipient: str) -> bytes:
        """Packed. Names are compared exactly."""
        return draw_codewords(
            self.biases, 1, partial(keyed.stream, self.key, f"codeword/{recipient}")
        ).tobytes()

    def copy_id(self, recipient: str) -> str:
        return f"cpy_{keyed.stream(self.key, f'copy/{recipient}', ID_BYTES).hex()}"

    def opened(self, scratch: Path) -> copying.Asset:
        return copying.Asset.of(self.tracks, self.key, self.biases, lambda: self.master, scratch)


def register(master: StrPath, *, key: bytes) -> Asset:
    """Check with a trial copy that a recording, picture or text can be traced. Keep the asset's `record`."""
    master = Path(master).resolve()
    own_key = _asset_key(key, sha256 := sha256_of(master))
    with TemporaryDirectory() as folder:
        found = registering.register(carrier_of(master), master, sha256, own_key, Path(folder))
    return Asset(master, found.tracks, list(found.survey.formats), list(found.notes), own_key)


def load(master: StrPath, record: str, *, key: bytes) -> Asset:
    """The asset that has this `record`, with the carriers that its copies were made by."""
    master = Path(master).resolve()
    try:
        kept = json.loads(record)
        tracks, id = [copying.TrackRecord(**track) for track in kept["tracks"]], kept["id"]
        asset = Asset(master, tracks, kept["formats"], kept["notes"], _asset_key(key, sha256_of(master)))
    except (KeyError, TypeError, ValueError):
        raise UnusableInputError("That is not an asset's record. Pass the text of `Asset.record`.") from None
    if asset.id != id:
        raise UnusableInputError(
            "The record is of another master or another key. Pass those that were registered."
        )
    return asset


def make_copy(asset: Asset, recipient: str, target: StrPath) -> None:
    """Write the recipient's own copy, in the format that ``target``'s suffix names."""
    if not isinstance(recipient, str) or not recipient.strip():
        raise UnusableInputError("A recipient is a string that is not blank, such as a mail address.")
    target, own = Path(target), asset.tracks[0].format
    format = names.chosen(format_asked(asset.master, target), own, asset.formats)
    with drafted(asset.master, target) as draft:
        opened = asset.opened(draft.parent)
        if format not in {own, *asset._tried_formats}:
            try_format(opened.main, format, draft.parent)
            asset._tried_formats.add(format)
        opened.render(unpack_codeword(asset.codeword(recipient), len(asset.biases)), draft, format)


def _asset_key(key: bytes, sha256: str) -> bytes:
    return keyed.stream(checked_key(key), f"asset/{sha256}", KEY_BYTES)
