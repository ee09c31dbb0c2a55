"""A mail's subject and text, and their placeholders. Inserted values are never read as templates."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from dyetrace.errors import UnusableInputError
from dyetrace.store.tables import MailKind

LINK = "link"
BUILT_IN = ("name", "first_name", "address", "title", LINK)
PLACEHOLDER = re.compile(r"\{\{?(?P<name>[^{}|\n]{1,200})(?:\|(?P<fallback>[^{}\n]{0,200}))?\}\}?")
NAME = re.compile(r"[^\W\d][\w -]*")  # braces around anything else are just text, unless it heads a column
TOKEN = re.compile(r"[0-9a-f]{30}-[a-z2-7]{29}", re.IGNORECASE)
CONTROLS = re.compile(r"[\0-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f]")  # but tabs and line breaks
LONGEST_SUBJECT = 300
LONGEST_TEXT = 20_000
LONGEST_FILLED_TEXT = 200_000


@dataclass(frozen=True)
class Wording:
    subject: str
    text: str


_PERSONAL = "This link is yours alone, and the copy is marked for you. Please do not pass it on."
DEFAULTS: Mapping[str, Wording] = {
    MailKind.INVITATION: Wording(
        "{title}",
        f"Hello {{first_name|there}},\n\nHere is your copy of {{title}}.\n\n{{link}}\n\n{_PERSONAL}",
    ),
    MailKind.REMINDER: Wording(
        "Reminder: {title}",
        f"Hello {{first_name|there}},\n\nYour copy of {{title}} is waiting.\n\n{{link}}\n\n{_PERSONAL}",
    ),
}


def check(wording: Wording, columns: Collection[str]) -> None:
    """Refuse a wording that would reach the whole list with a misspelt placeholder or someone's link."""
    _require_no_link(wording.subject + "\n" + wording.text)
    known = set(map(_key, (*BUILT_IN, *columns)))
    for found in PLACEHOLDER.finditer(f"{wording.subject}\n{wording.text}"):
        if (key := _key(found["name"])) not in known and NAME.fullmatch(key):
            offered = ", ".join(f"{{{name}}}" for name in placeholders(columns))
            raise UnusableInputError(f"{found[0]} is not a placeholder of this campaign. It has {offered}.")
    if _has_link(wording.subject):
        raise UnusableInputError("{link} belongs in the text, not in the subject.")


def placeholders(columns: Collection[str]) -> list[str]:
    names = dict[str, str]()
    for name in (*BUILT_IN, *columns):
        if (found := PLACEHOLDER.fullmatch(f"{{{name}}}")) and found["name"] == name:
            names.setdefault(_key(name), name)
    return list(names.values())


def button(wording: Wording) -> str:
    """The words on the link's button, as in `{link|Listen now}`."""
    links = (found for found in PLACEHOLDER.finditer(wording.text) if _key(found["name"]) == LINK)
    return next(filter(None, ((found["fallback"] or "").strip() for found in links)), "Open your copy")


def by_key(*sources: Mapping[str, str]) -> dict[str, str]:
    """Values for placeholders. A later source goes before an earlier one."""
    return {_key(name): value for source in sources for name, value in source.items()}


def filled(wording: Wording, values: Mapping[str, str], url: str) -> Wording:
    """One person's mail, with values from `by_key`. A text without the link gets it at its end."""
    values, room = {**values, LINK: url}, LONGEST_FILLED_TEXT

    def value_of(found: re.Match[str]) -> str:
        nonlocal room
        if (key := _key(found["name"])) not in values and not NAME.fullmatch(key):
            return found[0]
        value = values.get(key, "").strip() or (found["fallback"] or "").strip()
        if (room := room - len(value)) < 0:
            raise UnusableInputError("With this recipient's details filled in, the mail is too long.")
        return value

    text = wording.text if _has_link(wording.text) else f"{wording.text.rstrip()}\n\n{{{LINK}}}"
    subject, text = (without_controls(PLACEHOLDER.sub(value_of, each)) for each in (wording.subject, text))
    _require_no_link("\n".join([subject, text.replace(url, ""), values["title"]]))
    one_line = " ".join(subject.split() or without_controls(values["title"]).split())
    return Wording(one_line[:LONGEST_SUBJECT], "\n".join(text.strip().splitlines()))


def without_controls(text: str) -> str:
    return CONTROLS.sub("", text)


def _require_no_link(text: str) -> None:
    if TOKEN.search(text):
        raise UnusableInputError(
            "The mail would hold a personal link that may be someone else's. Take it out of the subject, the"
            " text, the title or the imported column. {link} gives each recipient their own."
        )


def _has_link(text: str) -> bool:
    return any(_key(found["name"]) == LINK for found in PLACEHOLDER.finditer(text))


def _key(name: str) -> str:
    """`{First name}`, `{first_name}` and `{ first_name }` are the same."""
    return "_".join(name.casefold().split())
