"""Lists of recipients, as spreadsheets save them."""

import pytest

from dyetrace.errors import FaultyRowsError, UnusableInputError
from dyetrace.services.people import rosters

CLEAN = 'name,email\n"Brontë, Zoë",zoe@example.com\nBen,ben@example.com\n'
SEMICOLONS = "name;email\r\nBrontë, Zoë;zoe@example.com\r\nBen;ben@example.com\r\n"
SAVED = {
    "clean": CLEAN.encode(),
    "with a mark": CLEAN.encode("utf-8-sig"),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "semicolons": SEMICOLONS.encode(),
    "with a hint": f"sep=;\r\n{SEMICOLONS}".encode(),
    "Unicode text": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "title and gaps": f"Press list, spring;\n;\n{SEMICOLONS};\n\n".encode(),
    "spare columns": SEMICOLONS.replace("\r\n", ";;\r\n").encode(),
    "header again": SEMICOLONS.replace("Ben;", "name;email\r\nBen;").encode(),
    "padded": CLEAN.replace(",email", " , E-Mail ")
    .replace("të", "te\u0308")
    .replace(",ben", "\xa0, \u200bben")
    .encode(),
    "from a mail program": CLEAN.replace("zoe@example.com", "Zoë <zoe@example.com>")
    .replace(",ben@", ",mailto:ben@")
    .encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_list_reads_the_same_however_it_was_saved(way):
    assert [(member.name, member.details) for member in rosters.read(SAVED[way])] == [
        ("zoe@example.com", {"name": "Brontë, Zoë"}),
        ("ben@example.com", {"name": "Ben"}),
    ]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (b"a@x.org\nb@x.org", {}, ["a@x.org", "b@x.org"]),
        (b"Ana,a@x.org\nBen,b@x.org", {}, ["a@x.org", "b@x.org"]),
        (b'Name\nDoe, Jane\n"Roe, Ric"', {}, ["Doe, Jane", "Roe, Ric"]),
        (b"Recipients,,\nOutlet,Name,Email\nBBC,Ana,a@x.org\nBBC,Ben,b@x.org", {}, ["a@x.org", "b@x.org"]),
        (b"Recipients\nEmail\na@x.org\nEmail\nb@x.org", {}, ["a@x.org", "b@x.org"]),
        (b"Name,Outlet\nAna,Mail\nBen,BBC", {}, ["Ana", "Ben"]),
        (b"recipient,email\n007,a@x.org", {}, ["007"]),
        (b"Kunde;email\nK-1;a@x.org", {"column": "kunde"}, ["K-1"]),
        ("name\nZoë".encode("cp1252"), {"encoding": "windows-1252"}, ["Zoë"]),
    ],
)
def test_the_column_of_recipients_is_found(content, options, expected):
    assert [member.name for member in rosters.read(content, **options)] == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SEMICOLONS.encode("cp1252"), "Line 2 is not in UTF-8"),
        (b"PK\3\4", "workbook"),
        (b"Ana\nBen", "which column"),
        (b"name,contact\nAna,a@x.org", "which column"),
        (b"email,E-Mail\na@x.org,b@x.org", "two columns"),
        (b"Recipient,Email\nJo,jo@x.org\nJo,jo@y.org", "Row 3: Row 2 has the same"),
        (b"Recipients,\nOutlet,Kontakt\nBBC,Ana", "no heading"),
        (b"email\n", "no recipients"),
        (b"", "which column"),
    ],
)
def test_a_list_that_could_be_misread_is_refused_with_the_cause(content, cause):
    with pytest.raises(UnusableInputError, match=cause):
        rosters.read(content)


def test_every_faulty_row_is_named_as_a_spreadsheet_numbers_it():
    content = b'email,name\na@x.org,"Ana\nB"\n,Ben\n\nc@x.org,Doe,Cy\nd@x.org d2@x.org,Di\n'
    content += b'e@x.org,"Eve\nf@x.org,Fay\n'
    with pytest.raises(FaultyRowsError) as raised:
        rosters.read(content)
    assert [row for row, _ in raised.value.faults] == [3, 5, 6, 7]


def listed(found):
    return [(member.name, member.details) for member in found]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("email,Note,,note,\na@x.org,1,2,3,", {"Note": "1", "column 3": "2", "note 4": "3"}),
        ("Ana;a@x.org;BBC", {"column 1": "Ana", "column 3": "BBC"}),
        ('a@x.org,"Call,\nor not"', {"column 2": "Call,\nor not"}),
        ('email,note\r\na@x.org,"Call,\r\nb@x.org, her boss"\r\n', {"note": "Call,\nb@x.org, her boss"}),
        (f"email,note\na@x.org,{'long' * 200}", {"note": "long" * 200}),
        ("email\nAna <a@x.org>", {"name": "Ana"}),
    ],
)
def test_no_column_is_lost(content, expected):
    assert listed(rosters.read(content.encode())) == listed(rosters.typed(content)) == [("a@x.org", expected)]


@pytest.mark.parametrize(
    "text",
    [
        "a@x.org, b@x.org",
        "a@x.org b@x.org;",
        "a@x.org\tb@x.org",
        "\na@x.org\r\n\r\n mailto:b@x.org?subject=Hi\n",
        '"Ruiz, Ana" <a@x.org>; Roe, Ben <b@x.org>',
        "a@x.org (Ana), <b@x.org>",
        "Ana Ruiz a@x.org\nBen, b@x.org",
        "Ana\ta@x.org\t@ana\nb@x.org",
        "Name\tE-mail\nAna\ta@x.org\nBen\tb@x.org",
        '"a@x.org","b@x.org"',
    ],
)
def test_two_people_stay_two_however_they_are_typed(text):
    for found in (rosters.typed(text), rosters.named([text]), rosters.read(text.encode())):
        assert [member.name for member in found] == ["a@x.org", "b@x.org"]


def test_a_typed_line_without_an_address_is_a_name():
    names = ["Doe, Jane", "Mail", "@handle", "a@x.org"]
    assert [member.name for member in rosters.typed("\n".join(names))] == names


@pytest.mark.parametrize(
    "line",
    [
        "a@x.org, b@x",
        "Ana\ta@x.org\tboss@x.org",
        "Ana\tBBC",
        "ana@gmail,com",
        "Kontakt;Firma\na@x.org;BBC",
        '"Ana\nBen',
    ],
)
def test_a_typed_line_that_could_be_misread_is_named(line):
    with pytest.raises(FaultyRowsError, match=r"^Row 2"):
        rosters.typed(f"c@x.org\n{line}")
