"""A campaign's notice, which a link's holder confirms before anything plays or downloads."""

import hashlib

from dyetrace.errors import ConflictError, ForbiddenError
from dyetrace.services.delivery import activity, links
from dyetrace.store.opening import Store
from dyetrace.store.tables import Action, Link, Wording, now


def sha256_of(notice: str) -> str:
    return hashlib.sha256(notice.encode()).hexdigest()


def unconfirmed(link: Link) -> str | None:
    """The notice that is yet to be confirmed by this link. A change of its wording asks anew."""
    notice = link.campaign.notice if link.campaign else None
    return notice if notice and sha256_of(notice) != link.notice_sha256 else None


def require_confirmed(link: Link) -> None:
    if unconfirmed(link):
        raise ForbiddenError("The sender asks you to confirm a notice first. It is on the link's page.")


def confirm(store: Store, token: str, notice_sha256: str, visitor: activity.Visitor) -> None:
    """``notice_sha256`` is that of the wording that they were shown. Confirming twice logs it once."""
    link_id = links.resolve(store, token).id
    with store.database.writing() as session:
        links.require_open(link := session.get_one(Link, link_id))
        if not (notice := unconfirmed(link)):
            return
        if sha256_of(notice) != notice_sha256:
            raise ConflictError("The notice has changed. Reload the page to read it.")
        session.merge(Wording(sha256=notice_sha256, text=notice))
        session.flush()
        link.notice_sha256, link.notice_confirmed_at = notice_sha256, now()
        activity.add(session, link, Action.CONFIRM, visitor)
        entry = {
            "recipient_id": link.recipient_id,
            "campaign_id": link.campaign_id,
            "notice_sha256": notice_sha256,
        }
        activity.log_by(session, link, "link.confirmed", [entry])
