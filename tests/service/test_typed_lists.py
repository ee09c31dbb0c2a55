"""Lines as people paste them: two people never become one, and nobody is dropped without a word."""

from uuid import uuid4

import pytest

from dyetrace.errors import FaultyRowsError
from dyetrace.services.people import details, rosters

ANA, BEN = "ana@example.com", "ben@example.com"
READERS = (rosters.typed, lambda line: rosters.named([line]))


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("line", [f"'{ANA}'; '{BEN}'", f"To: {ANA}, {BEN}", f"Cc: <{ANA}>; <{BEN}>"])
def test_a_line_from_a_mail_program_is_everyone_in_it(read, line):
    assert [(each.address, each.details) for each in read(line)] == [(ANA, {}), (BEN, {})]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    "line",
    [
        *(ANA + between + BEN for between in ("/", "&", "\uff0c", "\u3001", "")),
        f"{ANA}/Ben <{BEN}>",
        f"Ana {ANA}, {BEN}",
    ],
)
def test_two_addresses_that_cannot_be_told_apart_are_refused(read, line):
    with pytest.raises(FaultyRowsError, match="Row 1"):
        read(line)


@pytest.mark.parametrize(
    "line", ["Ana <ana@example>", "ana @example.com", "ana@ example.com", f"Ana [mailto:{ANA}]"]
)
def test_a_mistyped_address_is_not_taken_for_a_name(line):
    with pytest.raises(FaultyRowsError, match="Row 1"):
        rosters.typed(line)


def test_a_handle_is_still_a_name():
    names = ["Ana @ Radio Norte", "@ana", "@ana@social.example", "Ana @ana", "https://social.example/@ana"]
    assert [each.name for each in rosters.typed("\n".join(names))] == names


def test_a_bullet_or_a_number_is_nobodys_name():
    found = rosters.typed(f"- {ANA}\n2. Ben Roe: {BEN}")
    assert [(each.name, each.details) for each in found] == [(ANA, {}), (BEN, {"name": "Ben Roe"})]


@pytest.mark.parametrize(
    ("name", "first"),
    [
        *(
            (name, "Ana")
            for name in ("Ana", "Silva, Ana", "Dr. Ana Silva", "Ana Silva, PhD", "Silva, Ana, Jr.")
        ),
        *((name, "") for name in ("", "Ms Silva", "Dr.")),
    ],
)
def test_nobody_is_greeted_by_their_title(name, first):
    assert details.first_name(name) == first


@pytest.mark.parametrize(
    ("later", "name"),
    [
        ("Name,Email\nBen Roe,{}", "Ben Roe"),
        ("Vorname,Nachname,Email\nBen,Roe,{}", "Ben Roe"),
        ("Name,Email\nSilva,{}", "Ana Silva"),
        ("Outlet,Email\nTon,{}", "Ana Silva"),
    ],
)
def test_a_later_list_corrects_a_name_under_other_headings(client, later, name):
    desk = f"desk-{uuid4().hex}@example.com"
    first = f"First name,Last name,Email\nAna,Silva,{desk}"
    untouched, amended = (client.campaign([], text=first) for _ in range(2))
    client.post(f"/v1/campaigns/{amended['id']}/recipients", json={"text": later.format(desk)})
    new = client.campaign([], text=later.format(desk))

    shown = {
        link["campaign_id"]: link["display_name"] for link in client.everything("/v1/links", recipient=desk)
    }
    assert shown == {untouched["id"]: "Ana Silva", amended["id"]: name, new["id"]: name}
    assert [each["display_name"] for each in client.everything("/v1/recipients", recipient=desk)] == [name]


def test_the_name_filter_looks_in_names_alone(client):
    word = uuid4().hex
    campaign = client.campaign([client.register(code_length=64)])
    listed = f"email,note\n{word}@example.com,\nfriend-{uuid4().hex}@example.com,knows {word}@example.com"
    client.upload(f"/v1/campaigns/{campaign['id']}/recipients.csv", listed.encode()).raise_for_status()
    assert len(client.everything("/v1/recipients", search=word)) == 2
    assert [each["name"] for each in client.everything("/v1/recipients", name=word)] == [
        f"{word}@example.com"
    ]
