"""What the holder of a link may play and fetch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select

from dyetrace.errors import ForbiddenError, GoneError, NotFoundError
from dyetrace.formats import browsers
from dyetrace.services.access import Caller
from dyetrace.services.assets.assets import registered
from dyetrace.services.delivery import archives, confirmations, deliveries, links, windows
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.services.delivery.renders import Renderer
from dyetrace.services.jobs import jobs
from dyetrace.services.people import finding
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, Link

ARCHIVE = "zip"  # the item that holds all the others


@dataclass(frozen=True)
class Item:
    """One copy behind a link. ``stem`` is unique among them, so it can name the file.

    It is downloaded as ``format``, and played or shown as ``stream_format``, if it has one.
    """

    copy_id: str
    title: str
    stem: str
    medium: str
    format: str
    stream_format: str | None
    properties: Mapping[str, Any]


@dataclass(frozen=True)
class Visit:
    """The ``cover`` can be downloaded only if it is among the ``items`` too."""

    store: Store
    link: Link
    items: Sequence[Item]
    cover: Item | None

    def renderer(self, send: jobs.Send) -> Renderer:
        """Renders are queued in the name of the key that made the link."""
        return Renderer(self.store, Caller(self.link.workspace_id, self.link.key_id), send, is_for_link=True)

    @property
    def streams(self) -> list[Item]:
        """What the page plays or shows, roughly in the order in which it is wanted."""
        shown = sorted(self.items, key=lambda item: item.medium != "audio")
        shown[1:1] = [self.cover] if self.cover else []
        return [item for item in shown if item.stream_format]

    def of_medium(self, medium: str) -> list[Item]:
        return [item for item in self.items if item.medium == medium]

    def downloads_left(self, item: str) -> int | None:
        return windows.downloads_left(self.link, item)

    def may_fetch(self, item: str) -> bool:
        return windows.may_fetch(self.store, self.link, item)

    def chosen(self, item: str) -> list[Item]:
        """The copies that a download holds. ``item`` is a copy's id, or `ARCHIVE` for all of them."""
        if not (chosen := [each for each in self.items if item in (each.copy_id, ARCHIVE)]):
            raise NotFoundError("This link has no such file.")
        if self.link.max_downloads == 0:
            raise ForbiddenError("This link allows no downloads. Its page plays or shows your copies.")
        confirmations.require_confirmed(self.link)
        return chosen

    def file(self, renderer: Renderer, item: str, *, start_work: bool = True) -> Delivery:
        """An item's download. Raises `NotReadyError` while it is being made."""
        chosen, is_archive = self.chosen(item), item == ARCHIVE
        wanted = [(each.copy_id, each.format) for each in chosen]
        files = deliveries.of_copies(renderer, wanted, for_archive=is_archive, start_work=start_work)
        named = [replace(file, stem=each.stem) for file, each in zip(files, chosen, strict=True)]
        return (
            archives.zipped(self.link.title or "files", named, (self.link.campaign or self.link).created_at)
            if is_archive
            else named[0]
        )

    def streamed(self, copy_id: str) -> Item:
        confirmations.require_confirmed(self.link)
        if item := next((each for each in self.streams if each.copy_id == copy_id), None):
            return item
        raise NotFoundError("This link has no such thing to play or show.")

    def stream(self, renderer: Renderer, item: Item, *, start_work: bool = True) -> Delivery:
        """Raises `NotReadyError` while it is being made."""
        (file,) = deliveries.of_copies(renderer, [(item.copy_id, item.stream_format)], start_work=start_work)
        return replace(file, stem=item.stem)

    def prepare_track_after(self, renderer: Renderer, item: Item) -> None:
        """So that the album goes on without a pause."""
        if item in (tracks := self.of_medium("audio"))[:-1]:
            following = tracks[tracks.index(item) + 1]
            deliveries.prepare(renderer, following.copy_id, str(following.stream_format))


def begin(store: Store, token: str) -> Visit:
    """What a token leads to, if its link is open."""
    links.require_open(link := links.resolve(store, token))
    if not (visit := of(store, link)).items and link.copy_id:
        raise GoneError("This file has been withdrawn.")
    return visit


def of(store: Store, link: Link) -> Visit:
    campaign, cover_id = link.campaign, link.campaign and link.campaign.cover_asset_id
    theirs = (
        Copy.asset_id.in_([*campaign.asset_ids, cover_id])
        & Copy.recipient_id.in_(finding.ids_of(link.recipient_id))
        if campaign
        else Copy.id == link.copy_id
    )
    # Of a person's two copies of an asset, a link keeps its own spelling's, or else gives the older.
    held = select(Copy.id, Asset).join(Asset).order_by(Copy.recipient_id == link.recipient_id, Copy.id.desc())
    with store.database.reading() as session:
        rows = session.execute(held.where(theirs, Asset.deleted_at.is_(None)))
        by_asset = {asset.id: _item(link, copy_id, asset) for copy_id, asset in rows}
    items, seen = list[Item](), set[str]()
    for item in filter(None, map(by_asset.get, campaign.asset_ids if campaign else by_asset)):
        stem = item.stem
        while (name := deliveries.safe_name(stem).casefold()) in seen:
            stem = f"{len(items) + 1} {stem}"
        seen.add(name)
        items.append(replace(item, stem=stem))
    return Visit(store, link, items, by_asset.get(cover_id or ""))


def _item(link: Link, copy_id: str, asset: Asset) -> Item:
    registration = registered(asset)
    title, medium, own = asset.title or copy_id, str(asset.medium), registration.format
    format = str(link.format) if link.format in registration.formats else own
    stream_format = browsers.format_for(medium, own, assembled=asset.assembled)
    return Item(copy_id, title, title, medium, format, stream_format, registration.properties)
