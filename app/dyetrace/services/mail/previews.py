"""A mail as a recipient would get it, to look at or to send to oneself. Its link is only a sample."""

import time
from dataclasses import dataclass

from dyetrace.core import addresses
from dyetrace.errors import BusyError, NotFoundError, UnusableInputError
from dyetrace.services.access import Caller, owned
from dyetrace.services.mail import audiences, messages, pacing, relay, templates
from dyetrace.services.mail.templates import Draft
from dyetrace.services.people import finding
from dyetrace.store.opening import Store
from dyetrace.store.tables import Campaign, Link, Recipient, new_id, now

SAMPLE_TOKEN = "sample"
LONGEST_WAIT_SECONDS = 10  # for the rate


@dataclass(frozen=True)
class Preview:
    to: str | None
    content: messages.Content


def preview(
    store: Store, caller: Caller, campaign_id: str, draft: Draft, recipient_id: str | None, base_url: str
) -> Preview:
    """With this recipient's details, or else with those of the campaign's first."""
    with store.database.reading() as session:
        campaign = owned(session, caller, Campaign, campaign_id)
        members = audiences.members(campaign).order_by(Recipient.address.is_(None), Recipient.person_id)
        if recipient_id:
            members = members.where(Recipient.id.in_(finding.ids_of(recipient_id)))
        member = session.execute(members.group_by(Recipient.address).limit(1)).first()
        if recipient_id and not member:
            raise NotFoundError(f"Nobody with the id {recipient_id!r} has an open link in this campaign.")
        link = session.get_one(Link, member[1]) if member else None
        wording = templates.checked(session, campaign, draft)
    url = messages.page_url(base_url, SAMPLE_TOKEN)
    return Preview(link.recipient.address if link else None, messages.content(wording, campaign, link, url))


def send_test(store: Store, caller: Caller, campaign_id: str, shown: Preview, to: str) -> Preview:
    """Send it at once, so that the caller hears what the relay says. The address is not kept."""
    relay.require_set(store.settings)
    if not (address := addresses.parse(to)):
        raise UnusableInputError("`to` must be one mail address.")
    with store.database.writing() as session:
        if not (moment := pacing.reserve(session, store.settings, LONGEST_WAIT_SECONDS)):
            seconds = round((pacing.state(session).next_at - now()).total_seconds())
            raise BusyError(f"The rate of mails allows the next one in {seconds} s.", seconds)
    time.sleep(max(0, (moment - now()).total_seconds()))
    message = messages.encoded(shown.content, store.settings.sender, address.mailbox, new_id("test"))
    with relay.connected(store.settings) as connection:
        connection.address(address.mailbox)
        connection.deliver(message, relay.TIMEOUT_SECONDS)
    with store.database.writing() as session:
        caller.log(session, "campaign.test_mailed", campaign_id=campaign_id)
    return Preview(address.mailbox, shown.content)
