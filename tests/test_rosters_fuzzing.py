"""A damaged list of recipients ends in its members or in a refusal."""

import pytest

from dyetrace.errors import TooLargeError
from dyetrace.services.people import rosters, sheets
from dyetrace.services.people.members import distinct
from tests.fuzzing import fuzz, is_accepted

LISTS = [
    'Press list\n\nName,E-mail,Note\n"Ruiz, Ana",ana@example.com,"Two\nlines"\nBo,Bo <bo@example.com>,\n',
    "recipient;outlet\r\nÉmile;Radio\r\nЮля;TV\r\n",
    "mailto:ana@example.com\tAna\nbo@example.com\tBo\n",
]


def read(content):
    members = distinct(rosters.read(content))
    assert members
    assert all(member.name and member.name.isprintable() for member in members)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", LISTS)
def test_a_mutated_list_gives_members_or_a_refusal(text, encoding):
    fuzz(read, text.encode(encoding), 100)


COSTLY_LISTS = {
    "dots": b"email\n" + (b"a@" + b"b." * 60_000 + b"\n") * 20,
    "brackets": b"email\n" + (b"<" * 120_000 + b"\n") * 20,
    "cells": b"email" + b"," * 8 * 10**6,
    "faulty rows": b"email\n" + b"a\n" * 4 * 10**6,
    "wide header": b"email" + b",a" * 10**5 + b"\n" + b"a@b.c\n" * 10**5,
    "combining marks": b"email\n" + ("a" + "\u0301\u0316" * 30_000 + "\n").encode() * 20,
}


@pytest.mark.parametrize("name", COSTLY_LISTS)
def test_no_list_within_the_limit_is_costly(name):
    is_accepted(read, COSTLY_LISTS[name])


def test_empty_rows_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(sheets, "MOST_ROWS", 100)
    with pytest.raises(TooLargeError, match="100 rows"):
        rosters.read(b"ana@example.com" + b"\n" * 200)
