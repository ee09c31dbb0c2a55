"""Mail addresses in the spellings that people type and paste, and when two names are one person."""

import re
import unicodedata
from typing import NamedTuple
from urllib.parse import unquote

import email_validator
from email_validator import EmailNotValidError, validate_email

LONGEST_SPELLING = 1000
LONGEST_ADDRESS = 254
INVISIBLE = re.compile("[\0-\b\x1b\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# Most addresses. The validator would take longer over one than it takes to issue a copy.
PLAIN = re.compile(r"[\w+-]++(\.[\w+-]++)*@([a-z\d]{1,30}+(-[a-z\d]{1,30}+)?\.)+[a-z]{1,30}", re.ASCII | re.I)
NAME_FIRST = re.compile(r"(?P<name>[^<>\t\r\n]*)<(?P<address>[^<>]*)>")
NAME_LAST = re.compile(r"(?P<address>[^\s()]+) *\((?P<name>[^()@]*)\)")
# Whatever stands around it. The matches may overlap, as when two addresses have run together.
# `@ana@social.example` is a handle.
MENTION = re.compile(r"(?<![\w.+-])(?<!\B@)(?=([\w.+-]++@[\w-]++\.[\w.-]++))")

# An address at .local or .test is one person too. Whether mail gets there is for the relay to say.
email_validator.SPECIAL_USE_DOMAIN_NAMES.clear()


class Address(NamedTuple):
    """``typed`` is the address as it was spelt, and ``mailbox`` has its domain in ASCII and lower case."""

    typed: str
    mailbox: str
    display_name: str = ""

    @property
    def identity(self) -> str:
        return self.mailbox.lower()  # not casefold, which makes ß into ss


def parse(text: str) -> Address | None:
    """The one address that the text is: bare, as a `mailto:`, as `Name <address>` or as `address (Name)`."""
    if len(text) > LONGEST_SPELLING or ("@" not in text and "%40" not in text):
        return None
    text, name = INVISIBLE.sub("", unicodedata.normalize("NFC", text)).strip().strip(",;").strip(), ""
    if named := NAME_FIRST.fullmatch(text) or NAME_LAST.fullmatch(text):
        text, name = named["address"].strip(), named["name"].strip()
    if text[:1] == text[-1:] == "'":  # as Outlook copies it
        text = text[1:-1]
    if text[:7].lower() == "mailto:":
        text = unquote(text[7:].partition("?")[0])
    if not (mailbox := _mailbox(text)):
        return None
    is_quoted = name[:1] == name[-1:] == '"' and '"' not in name[1:-1]
    name = name.strip("\"'").strip()
    if name.lower() != text.lower() and not is_quoted and mentioned(name):
        return None  # two people, of whom only the second is in brackets
    return Address(text, mailbox, "" if "@" in name and _mailbox(name) else name)


def identity(name: str) -> str:
    """What all spellings of one recipient have in common. Only a mail address has more than one."""
    return address.identity if (address := parse(name)) else name


def mentioned(text: str) -> set[str]:
    """The addresses among other text, for counting. One with a rare sign in it may be cut short."""
    found = (_mailbox(each.strip(".-")) for each in MENTION.findall(text)) if "@" in text else ()
    return {mailbox.lower() for mailbox in found if mailbox}


def _mailbox(text: str) -> str | None:
    local, _, domain = text.rpartition("@")
    if len(text) > LONGEST_ADDRESS or not local:
        return None
    if PLAIN.fullmatch(text):
        return f"{local}@{domain.lower()}"
    try:
        valid = validate_email(text, allow_quoted_local=True, check_deliverability=False)
    except EmailNotValidError:
        return None
    return f"{valid.local_part}@{valid.ascii_domain}"
