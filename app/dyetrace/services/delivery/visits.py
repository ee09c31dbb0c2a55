"""What the holder of a link may fetch, and the count of what they have fetched."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select, update

from dyetrace.errors import ForbiddenError, GoneError
from dyetrace.services.access import Caller
from dyetrace.services.delivery import deliveries, links
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.store.opening import Store
from dyetrace.store.tables import Allowance, Asset, Campaign, Copy, Link

ARCHIVE = "zip"  # the item that holds all the others
LOGGED_PARTS = 100  # of one download, or anyone with a link could swell the log a byte at a time


@dataclass(frozen=True)
class Item:
    """One copy behind a link. ``title`` is unique among them, so it can name the file."""

    copy_id: str
    title: str
    medium: str
    format: str


@dataclass(frozen=True)
class Visit:
    link: Link
    title: str | None
    items: Sequence[Item]

    @property
    def caller(self) -> Caller:
        """Fetches are made in the name of the key that made the link."""
        return Caller(self.link.workspace_id, self.link.key_id)

    def downloads_left(self, item: str) -> int | None:
        used = sum(allowance.downloads for allowance in self.link.allowances if allowance.item == item)
        return self.link.max_downloads and max(0, self.link.max_downloads - used)


def begin(store: Store, token: str) -> Visit:
    """What a token leads to, if its link is open."""
    _require_open(link := links.resolve(store, token))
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
    return Visit(link, campaign.title if campaign else None, items)


def charge(
    store: Store, visit: Visit, item: str, copy_ids: Sequence[str], file: Delivery, part: range
) -> None:
    """Count and log a part of a file that is about to go out, or refuse it.

    A download buys just under twice the file's bytes. That is enough to resume it from anywhere, and too
    little to fetch it whole again. What a broken connection did not carry is given back by `refund`.
    """
    with store.database.writing() as session:
        _require_open(link := session.get_one(Link, visit.link.id))
        allowance = session.get(Allowance, (link.id, item)) or Allowance(
            link_id=link.id, item=item, downloads=0, bytes_left=0
        )
        if allowance.bytes_left < len(part):
            if link.max_downloads and allowance.downloads >= link.max_downloads:
                raise GoneError("This link's downloads are used up. Ask its sender for a new one.")
            allowance.downloads, allowance.bytes_left = allowance.downloads + 1, 2 * file.size - 1
            allowance.parts = 0
        allowance.bytes_left, allowance.parts = allowance.bytes_left - len(part), allowance.parts + 1
        session.add(allowance)
        for copy_id in copy_ids if allowance.parts <= LOGGED_PARTS else ():
            visit.caller.log(session, "copy.fetched", copy_id=copy_id, link_id=link.id, **file.account(part))


def refund(store: Store, visit: Visit, item: str, unsent: int) -> None:
    own = update(Allowance).filter_by(link_id=visit.link.id, item=item)
    with store.database.writing() as session:
        session.execute(own.values(bytes_left=Allowance.bytes_left + unsent))


def _require_open(link: Link) -> None:
    match links.state(link):
        case "revoked":
            raise GoneError("This link has been withdrawn.")
        case "expired":
            raise GoneError(f"This link expired on {link.expires_at:%d %B %Y at %H:%M} UTC.")
        case "embargoed":
            raise ForbiddenError(f"This link opens on {link.not_before:%d %B %Y at %H:%M} UTC.")
