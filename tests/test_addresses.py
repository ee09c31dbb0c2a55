"""When two names are one person, and how a search compares text."""

import pytest

from dyetrace.core import addresses
from dyetrace.core.folding import folded

PEOPLE = [
    [
        "ana@example.com",
        "Ana@EXAMPLE.com",
        " ana@example.com\xa0",
        "\u200bana@example.com,",
        "<ana@example.com>",
        "Ruiz, Ana <ana@example.com>",
        '"desk@example.org" <ana@example.com>',
        "ana@example.com <ana@example.com>",
        "Ana <mailto:ana@example.com>",
        "MAILTO:ana%40example.com?subject=Hi",
        "ana@example.com (Ana)",
        '"ana"@example.com',
    ],
    ["a.na@example.com"],
    ["ana+press@example.com"],
    ["ana@straße.example", "ANA@xn--strae-oqa.example"],
    ["ana@strasse.example"],
    ["bo@bücher.example", "bo@xn--bcher-kva.example", "bo@BU\u0308CHER.example"],
    ["straße@example.com"],
    ["strasse@example.com"],
    ["юля@почта.example", "ЮЛЯ@Почта.example"],
    ["o'neil@corp.local", "O'Neil@Corp.Local"],
]


def test_all_spellings_of_an_address_are_one_person_and_no_two_addresses_are():
    identities = [{addresses.parse(spelling).identity for spelling in person} for person in PEOPLE]
    assert [len(each) for each in identities] == [1] * len(PEOPLE)
    assert len(set().union(*identities)) == len(PEOPLE)


@pytest.mark.parametrize(
    "name",
    [
        "Order 7",
        " ana ",
        "@Ana",
        "Ana@home",
        "desk:Ana@example.com",
        "Ana..r@example.com",
        "bo@example.com, Ana <ana@example.com>",
        "mailto:ana@example.com,bo@example.com",
        "ana@example.com\nBcc: bo@example.com",
    ],
)
def test_anything_else_is_compared_exactly(name):
    assert (addresses.parse(name), addresses.identity(name)) == (None, name)


@pytest.mark.parametrize(
    ("text", "sought"),
    [
        ("ÉMILE", "émile"),
        ("Émile", "emile"),
        ("Иван", "иВАН"),
        ("IŞIK", "\u0131ş\u0131k"),
        ("ΟΔΟΣ", "οδος"),
        ("Straße", "SS"),
    ],
)
def test_a_search_ignores_case_and_accents_in_any_script(text, sought):
    assert folded(sought) in folded(text)
