"""Personal links, by which a recipient fetches their copies with no key."""

import base64
import hmac
from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, select

from dyetrace.errors import ForbiddenError, GoneError, NotFoundError, UnusableInputError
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


def terms_of(row: Terms) -> dict[str, str | None]:
    """As the log holds them."""
    return {name: None if (term := getattr(row, name)) is None else str(term) for name in TERMS}


def set_terms(row: Terms, changes: Changes) -> None:
    for name in TERMS:
        setattr(row, name, changes.get(name, getattr(row, name)))
    row.format = row.format and names.spelt(row.format)
    if row.not_before and row.expires_at and row.expires_at <= row.not_before:
        raise UnusableInputError("`expires_at` must come after `not_before`, or the link would never open.")


def held_by(caller: Caller, name: str) -> ColumnElement[bool]:
    """A condition on links: that they are this recipient's."""
    return Link.recipient_id.in_(select(Recipient.id).filter_by(workspace_id=caller.workspace_id, name=name))


def state(link: Link) -> str:
    if link.revoked_at:
        return "revoked"
    if link.expires_at and link.expires_at <= now():
        return "expired"
    return "embargoed" if link.not_before and now() < link.not_before else "open"


def require_open(link: Link) -> None:
    match state(link):
        case "revoked":
            raise GoneError("This link has been withdrawn.")
        case "expired":
            raise GoneError(f"This link expired on {link.expires_at:%d %B %Y at %H:%M} UTC.")
        case "embargoed":
            raise ForbiddenError(f"This link opens on {link.not_before:%d %B %Y at %H:%M} UTC.")
