"""The first release made a recipient of each spelling of an address. They become one person."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import update

from dyetrace.codes.tardos.code import draw_codewords, unpack_biases
from dyetrace.evidence.chain import Head, commitment
from dyetrace.services import access
from dyetrace.services.admin import audit
from dyetrace.services.delivery import copies, links
from dyetrace.services.people import campaigns, erasing, finding, recipients
from dyetrace.services.people.members import member
from dyetrace.services.traces import traces
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import Link, Recipient, new_id
from tests.service.office import Office, template

RELEASE = Path(__file__).with_name("v1")
CODE = json.loads((RELEASE / "facts.json").read_text())["copies"][-1]
FIRST, SECOND = CODE["recipient"], f"Seven <{CODE['recipient'].upper()}>"


def add_double(database):
    """A copy and two links for another spelling, as the release wrote them. One link is revoked."""

    def insert(table, like, **columns):
        row = dict(database.execute(f"SELECT * FROM {table} WHERE {like}").fetchone()) | columns
        database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", [*row.values()])

    database.row_factory, salt = sqlite3.Row, hashlib.sha256(b"a salt").digest()[:16]
    holder, copy, of_code = new_id("rcp"), new_id("cpy"), f"asset_id = '{CODE['asset_id']}'"
    asset = database.execute("SELECT * FROM registrations WHERE asset_id = ?", [CODE["asset_id"]]).fetchone()
    word = draw_codewords(unpack_biases(asset["packed_biases"]), 1)[0].tobytes()
    insert("recipients", "true", id=holder, name=SECOND, salt=salt)
    insert(
        "copies",
        of_code,
        id=copy,
        recipient_id=holder,
        number=asset["recipient_count"],
        salt=salt,
        codeword=word,
    )
    database.execute(
        "UPDATE registrations SET recipient_count = recipient_count + 1 WHERE asset_id = ?",
        [CODE["asset_id"]],
    )
    for revoked_at in (None, "2027-01-01 00:00:00.000000"):
        own = {"recipient_id": holder, "copy_id": copy, "details": '{"Outlet": "Радио"}'}
        insert("links", "true", id=new_id("lnk"), revoked_at=revoked_at, **own)

    head = Head(*database.execute("SELECT sequence, hash FROM log ORDER BY sequence DESC").fetchone())
    like = database.execute("SELECT body FROM log WHERE subject = ?", [CODE["copy_id"]]).fetchone()
    body = json.dumps(
        json.loads(like["body"])
        | {"copy_id": copy, "recipient_id": holder, "sequence": head.sequence + 1}
        | {
            "recipient_commitment": commitment(salt, SECOND.encode()),
            "codeword_commitment": commitment(salt, word),
        }
    )
    insert("log", "true", sequence=head.sequence + 1, subject=copy, body=body, hash=head.after(body).hash)


@pytest.fixture
def office(tmp_path):
    data = shutil.copytree(RELEASE / "data", tmp_path / "data")
    with closing(sqlite3.connect(data / "dyetrace.sqlite")) as database, database:
        add_double(database)
    return Office(open_store(Settings.model_construct(data_dir=data)))


def held(office):
    theirs = finding.ids_named(office.caller, FIRST)
    return copies.listed(
        office.store, office.caller, access.Paging(), asset_id=CODE["asset_id"], holders=theirs
    )


def test_they_are_one_person_whose_older_copy_is_issued_and_whose_links_stay_as_they_were(office):
    store, caller, (older, newer) = office.store, office.caller, held(office)
    assert (older.id, older.recipient_id) == (CODE["copy_id"], newer.recipient_id)
    assert copies.issue(store, caller, CODE["asset_id"], [SECOND, FIRST]) == [older, older]
    assert recipients.find(store, caller, older.recipient_id).details == {"name": "Seven", "Outlet": "Радио"}
    sent = access.page(store, caller, Link, access.Paging(), Link.copy_id == newer.id)
    assert [links.state(link) for link in sent] == ["open", "revoked"]
    accusing = traces.page(store, caller, access.Paging(), traces.holding(caller, "радио"))
    assert CODE["trace_id"] in [trace.id for trace in accusing]
    assert list(audit.faults(store)) == []

    erasing.erase(store, caller, sent[0].recipient_id)
    assert (held(office), list(audit.faults(store))) == ([], [])
    assert not any(
        b"recipient-7@" in file.read_bytes().lower() for file in store.settings.data_dir.glob("*.sqlite*")
    )
    assert campaigns.create(store, caller, [member(FIRST)], {"title": "Later"})[1].left_out == {
        FIRST: "erased"
    }


def test_either_copy_accuses_them_and_both_accuse_them_once(office):
    older, newer = held(office)
    for leaked in ([older], [newer], [older, newer]):
        trace = office.trace(CODE["asset_id"], *(copy.codeword.encode() for copy in leaked))
        (accused,) = (result := office.result(trace)).accused
        assert (accused.copy_id, accused.recipient) in [(copy.id, copy.recipient) for copy in leaked]
        assert [lead.accused for lead in result.leads if lead.recipient in (FIRST, SECOND)] == [True]
    office.evidence(trace)


def test_evidence_verifies_when_it_pools_the_copies_of_two_spellings(office, tmp_path):
    first, second = (copy.recipient for copy in held(office))
    issued = [office.issue(template(tmp_path, 60, seed), [first])[0] for seed in range(4)]
    with office.store.database.writing() as session:  # so that the other spelling gets copies of its own
        session.execute(
            update(Recipient).filter_by(name=second).values(identity="second", person_id=Recipient.id)
        )
    issued += [office.issue(template(tmp_path, 60, seed), ["second"])[0] for seed in range(4, 8)]
    with office.store.database.writing() as session:
        session.execute(
            update(Recipient).filter_by(name=second).values(identity=first, person_id=issued[0].recipient_id)
        )

    trace = office.trace(None, *(text[: len(text) // 2] for text in map(office.fetch, issued)), bound=1e-12)
    (accused,) = office.result(trace).accused
    assert set(accused.pooled_copy_ids) >= {copy.id for copy in issued}
    office.evidence(trace)
    erasing.erase(office.store, office.caller, issued[0].recipient_id)
    office.evidence(trace)
