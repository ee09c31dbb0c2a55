"""What the holder of a link may fetch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import select

from dyetrace.errors import GoneError, NotFoundError
from dyetrace.services.access import Caller
from dyetrace.services.delivery import archives, deliveries, links, windows
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.services.delivery.renders import Renderer
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Campaign, Copy, Link

ARCHIVE = "zip"  # the item that holds all the others


@dataclass(frozen=True)
class Item:
    """One copy behind a link. ``title`` is unique among them, so it can name the file."""

    copy_id: str
    title: str
    medium: str
    format: str


@dataclass(frozen=True)
class Visit:
    store: Store
    link: Link
    title: str | None
    items: Sequence[Item]

    @property
    def caller(self) -> Caller:
        """Fetches are made in the name of the key that made the link."""
        return Caller(self.link.workspace_id, self.link.key_id)

    def downloads_left(self, item: str) -> int | None:
        return windows.downloads_left(self.link, item)

    def may_fetch(self, item: str) -> bool:
        return windows.may_fetch(self.store, self.link, item)

    def chosen(self, item: str) -> list[Item]:
        """The copies that an item holds. It is a copy's id, or `ARCHIVE` for all of them."""
        if chosen := [each for each in self.items if item in (each.copy_id, ARCHIVE)]:
            return chosen
        raise NotFoundError("This link has no such file.")

    def file(self, renderer: Renderer, item: str, *, start_work: bool = True) -> Delivery:
        """An item's file. Raises `NotReadyError` while it is being made."""
        chosen, is_archive = self.chosen(item), item == ARCHIVE
        wanted = [(each.copy_id, each.format) for each in chosen]
        files = deliveries.of_copies(renderer, wanted, for_archive=is_archive, start_work=start_work)
        named = [replace(file, stem=each.title) for file, each in zip(files, chosen, strict=True)]
        return archives.zipped(self.title or "files", named, self.link.created_at) if is_archive else named[0]


def begin(store: Store, token: str) -> Visit:
    """What a token leads to, if its link is open."""
    links.require_open(link := links.resolve(store, token))
    with store.database.reading() as session:
        campaign = session.get_one(Campaign, link.campaign_id) if link.campaign_id else None
        theirs = Copy.asset_id.in_(campaign.asset_ids) if campaign else Copy.id == link.copy_id
        held = select(Copy.id, Asset).join(Asset).where(theirs, Copy.recipient_id == link.recipient_id)
        rows = list(session.execute(held.where(Asset.deleted_at.is_(None))))
    if campaign:
        rows.sort(key=lambda row: campaign.asset_ids.index(row[1].id))
    elif not rows:
        raise GoneError("This file has been withdrawn.")
    items, seen = list[Item](), set[str]()
    for copy_id, asset in rows:
        assert asset.registration
        title = asset.title or copy_id
        while (name := deliveries.safe_name(title).casefold()) in seen:
            title = f"{len(items) + 1} {title}"
        seen.add(name)
        format = link.format if link.format in asset.registration.formats else asset.registration.format
        items.append(Item(copy_id, title, str(asset.medium), str(format)))
    return Visit(store, link, campaign.title if campaign else None, items)
