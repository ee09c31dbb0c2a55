"""One person's mail, as plain text and HTML, and as the bytes that the relay is given."""

import re
from dataclasses import dataclass
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, quote
from functools import cache

import jinja2

from dyetrace.core.addresses import Address
from dyetrace.services.mail import wording
from dyetrace.services.mail.wording import Wording
from dyetrace.services.people import details
from dyetrace.store.tables import Campaign, Link, now

# Headers are set raw and never folded again, since the parser would decode what looks like an encoded word.
POLICY = policy.SMTP.clone(refold_source="none", cte_type="7bit", max_line_length=76)
URL = re.compile(r"""(https?://[^\s<>"]*[^\s<>".,;:!?)'])""")


@dataclass(frozen=True)
class Content:
    subject: str
    text: str
    html: str


def page_url(base_url: str, token: str) -> str:
    return f"{base_url.rstrip('/')}/l/{token}"


def content(template: Wording, campaign: Campaign, link: Link | None, url: str) -> Content:
    """The mail for the holder of ``link``, or for nobody. It may hold no personal link but ``url``."""
    filled = wording.filled(template, _values(campaign, link), url)
    blocks = re.split(rf"\n\s*\n|^[ \t]*({re.escape(url)})[ \t]*$", filled.text, flags=re.MULTILINE)
    paragraphs = [_pieces(block.strip("\n"), url) for block in blocks if block and block.strip()]
    html = _page().render(
        subject=filled.subject,
        title=campaign.title,
        button=wording.button(template),
        paragraphs=paragraphs,
        url=url,
    )
    return Content(filled.subject, filled.text, html)


def encoded(content: Content, sender: Address, to: str, id: str) -> bytes:
    """``to`` is a parsed mailbox. It goes without a display name, which a relay might take for an address."""
    message = EmailMessage(POLICY.clone(utf8=not to.isascii()))
    headers = {
        "From": f"{_phrase(sender.display_name)} <{sender.mailbox}>".lstrip(),
        "To": to,
        "Subject": content.subject if _is_plain(content.subject) else _as_words(content.subject),
        "Date": format_datetime(now()),
        "Message-ID": f"<{id}@{sender.mailbox.rpartition('@')[2]}>",
    }
    for name, value in headers.items():
        message.set_raw(name, value)
    message.set_content(content.text, cte="quoted-printable")
    message.add_alternative(content.html, subtype="html", cte="quoted-printable")
    return message.as_bytes()


def _values(campaign: Campaign, link: Link | None) -> dict[str, str]:
    """An imported column, such as "First name", goes before what would be derived from the name."""
    cells = {heading: cell for heading, cell in (details.of_link(link) if link else {}).items() if cell}
    name = details.display_name(cells) or ""
    own = {"name": name, "address": (link and link.recipient.address) or "", "title": campaign.title}
    return wording.by_key({"first_name": details.first_name(name)}, cells, own)


def _pieces(paragraph: str, url: str) -> list[str]:
    """Text and URLs by turns. The personal link is found first, so that no text next to it joins it."""
    pieces = list[str]()
    for around in paragraph.split(url):
        pieces += [*URL.split(around), url]
    return pieces[:-1]


def _phrase(name: str) -> str:
    return name and (f'"{quote(name)}"' if _is_plain(name) else _as_words(name))


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and "=?" not in text


def _as_words(text: str) -> str:
    """As the encoded words of RFC 2047."""
    return Header(text, "utf-8", header_name="Subject").encode()


@cache
def _page() -> jinja2.Template:
    loader = jinja2.PackageLoader(__package__, ".")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("mail.html")
