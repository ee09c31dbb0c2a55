"""Personal links, by which a recipient fetches their copies with no key."""

import base64
import hmac
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from dyetrace.errors import ConflictError, ForbiddenError, GoneError, NotFoundError, UnusableInputError
from dyetrace.formats import names
from dyetrace.services.access import Caller, add_once, owned
from dyetrace.services.assets.assets import registered
from dyetrace.store.opening import Store
from dyetrace.store.tables import Asset, Copy, Link, Recipient, Terms, new_id, now
from dyetrace.store.vault import LINKS

TERMS = ("not_before", "expires_at", "max_downloads", "format")
SEAL_BYTES = 18

Changes = Mapping[str, Any]
"""Some of `TERMS`, by name."""


class NotOpenError(GoneError):
    def __init__(self, message: str, link: Link) -> None:
        super().__init__(message)
        self.link = link


class EmbargoedError(NotOpenError):
    status = ForbiddenError.status


class Tokens:
    """A token is a link's id and an HMAC of it. So it can be shown again without being stored."""

    def __init__(self, store: Store) -> None:
        with store.database.reading() as session:
            self._key = store.vault.key(session, LINKS)

    def of(self, link_id: str) -> str:
        seal = hmac.digest(self._key, link_id.encode(), "sha256")[:SEAL_BYTES]
        return f"{link_id.removeprefix('lnk_')}-{base64.b32encode(seal).decode().rstrip('=').lower()}"


def resolve(store: Store, token: str) -> Link:
    link_id = f"lnk_{token.partition('-')[0]}"
    if hmac.compare_digest(Tokens(store).of(link_id).encode(), token.encode()):
        with store.database.reading() as session:
            if link := session.get(Link, link_id):
                return link
    raise NotFoundError("This link is not known. Check that all of it was copied.")


def create(store: Store, caller: Caller, copy_id: str, terms: Changes) -> Link:
    with store.database.writing() as session:
        copy = owned(session, caller, Copy, copy_id)
        _require_served(copy.recipient)
        registration = registered(owned(session, caller, Asset, copy.asset_id))
        names.chosen(terms.get("format"), registration.format, registration.formats)
        new = Link(
            id=new_id("lnk"),
            key_id=caller.key_id,
            recipient_id=copy.recipient_id,
            copy_id=copy.id,
            details={},
        )
        set_terms(new, terms)
        if (link := add_once(session, caller, new)) is new:
            require_future_end(link)
            caller.log(session, "link.made", link_id=link.id, recipient_id=link.recipient_id, copy_id=copy.id)
        session.refresh(link)
        return link


def amend(store: Store, caller: Caller, link_id: str, changes: Changes) -> Link:
    with store.database.writing() as session:
        set_terms(link := owned(session, caller, Link, link_id), changes)
        caller.log(session, "link.changed", link_id=link.id, **terms_of(link))
        return link


def revoke(store: Store, caller: Caller, link_id: str) -> None:
    with store.database.writing() as session:
        if not (link := owned(session, caller, Link, link_id)).revoked_at:
            link.revoked_at = now()
            caller.log(session, "link.revoked", link_id=link.id)


def replace(store: Store, caller: Caller, link_id: str) -> Link:
    """Revoke a link that has got out, and make another to the same copies on the same terms.

    Anyone may have spent the old one's downloads or confirmed its notice, so the new one starts afresh.
    """
    with store.database.writing() as session:
        old = owned(session, caller, Link, link_id)
        kept = {
            name: getattr(old, name) for name in (*TERMS, "recipient_id", "copy_id", "campaign_id", "details")
        }
        new = Link(id=new_id("lnk"), key_id=caller.key_id, replaces_id=old.id, **kept)
        if (link := add_once(session, caller, new)) is new:
            _require_served(old.recipient)
            if old.revoked_at:
                raise ConflictError("The link is revoked, so it cannot be replaced. Make or reinstate one.")
            old.revoked_at = now()
            caller.log(session, "link.revoked", link_id=old.id, replaced_by=new.id)
            made = {name: kept[name] for name in ("recipient_id", "copy_id", "campaign_id") if kept[name]}
            caller.log(session, "link.made", link_id=new.id, replaces_id=old.id, **made)
        session.refresh(link)
        return link


def terms_of(row: Terms) -> dict[str, str | None]:
    """As the log holds them."""
    return {name: None if (term := getattr(row, name)) is None else str(term) for name in TERMS}


def set_terms(row: Terms, changes: Changes) -> None:
    for name in TERMS:
        setattr(row, name, changes.get(name, getattr(row, name)))
    row.format = row.format and names.spelt(row.format)
    if row.not_before and row.expires_at and row.expires_at <= row.not_before:
        raise UnusableInputError(
            f"The end, {_spelt(row.expires_at)}, must come after the embargo, which lasts until"
            f" {_spelt(row.not_before)}. Otherwise the link would never open."
        )


def require_future_end(new: Terms) -> None:
    """For new terms. A change may set an end in the past, which closes a link at once."""
    if new.expires_at and new.expires_at <= now():
        raise UnusableInputError(
            f"The end, {_spelt(new.expires_at)}, is in the past, so the link would never open."
            " Choose a later one."
        )


def state(link: Link) -> str:
    if link.revoked_at or not link.recipient.may_be_served:
        return "revoked"
    if link.campaign and link.campaign.closed_at:
        return "closed"
    if link.expires_at and link.expires_at <= now():
        return "expired"
    return "embargoed" if link.not_before and now() < link.not_before else "open"


def require_open(link: Link) -> None:
    match state(link):
        case "revoked":
            raise NotOpenError("This link has been withdrawn.", link)
        case "closed":
            raise NotOpenError("The sender has closed this campaign.", link)
        case "expired":
            raise NotOpenError(f"This link expired on {_spelt(link.expires_at)}.", link)
        case "embargoed":
            raise EmbargoedError(f"This link opens on {_spelt(link.not_before)}.", link)


def _require_served(recipient: Recipient) -> None:
    if not recipient.may_be_served:
        raise GoneError(
            f"This person was {'erased' if recipient.erased_at else 'revoked'}, and gets no new link."
        )


def _spelt(time: datetime | None) -> str:
    return f"{time:%d %B %Y at %H:%M} UTC"
