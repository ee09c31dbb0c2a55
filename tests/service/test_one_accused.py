"""Mails, notices and fetches in the report and the evidence, and both for one accused alone."""

import json
from zipfile import ZipFile

import pytest

from dyetrace.errors import UnusableInputError
from dyetrace.evidence.verification import verify
from dyetrace.services.exports import exports
from tests.relay import relaying
from tests.servers import names, refusal
from tests.service.label import labels
from tests.service.office import Report, template, zipped

ANA, BEN = "ana.silva@example.com", "benedikt.oyelaran@example.com"
NOTICE = "Embargoed until *Friday* #panic()\nNo sharing."


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """Two people's copies in one leak, which also names the second in its files' names and contents."""
    folder = tmp_path_factory.mktemp("case")
    with relaying(folder) as relay, labels() as new_label:
        yield leaked(new_label(folder, **relay.settings), folder)


def leaked(label, folder):
    label.begin([ANA, BEN, *names(2)], label.register(template(folder), title="Liner notes"), notice=NOTICE)
    label.mail(subject="For {address}")
    copies = {}
    for name, browser in ((ANA, "Ana's browser"), (BEN, "Benedikt's browser")):
        page = label.links()[name]["page_url"]
        label.confirm(page)
        [copy] = label.everything("/v1/copies", recipient=name)
        copies[name] = label.get(f"{page}/{copy['id']}", headers={"User-Agent": browser}).content
    members = {
        "from BENEDIKT/a.txt": copies[ANA] + b"\nThanks to Benedikt.\n",
        f"{BEN}.txt": copies[BEN],
        "Oyelaran.bin": b"\0" * 999,
    }
    files = {"file": ("Benedikt.zip", zipped(members))}
    trace = label.post("/v1/traces", files=files).json()
    assert sorted(each["recipient"] for each in trace["accused"]) == [ANA, BEN]
    return label, f"/v1/traces/{trace['id']}"


def evidence(case, tmp_path, name=None):
    label, trace = case
    alone = {"recipient_id": label.links()[name]["recipient_id"]} if name else {}
    (file := tmp_path / "evidence.zip").write_bytes(label.get(f"{trace}/evidence", params=alone).content)
    with ZipFile(file) as archive:
        return file, {name: archive.read(name) for name in archive.namelist()}


def test_the_full_evidence_has_everyones_mails_notices_and_fetches(case, tmp_path):
    file, members = evidence(case, tmp_path)
    assert (len(verify(file).accused), sum(name.startswith("leak") for name in members)) == (2, 2)
    said = (f"For {ANA}", f"For {BEN}", *NOTICE.splitlines(), "Notice confirmed", "Benedikt's browser")
    assert not Report(members["report.pdf"]).lacks(*said)


def test_one_accuseds_evidence_verifies_and_holds_nobody_elses_name(case, tmp_path):
    file, members = evidence(case, tmp_path, ANA)
    checked, report = verify(file), Report(members.pop("report.pdf"))
    assert ([each.recipient for each in checked.accused], checked.summary.others_left_out) == ([ANA], 1)
    assert not report.lacks(f"For {ANA}", "No sharing.", "Ana's browser", "Liner notes", "also names 1 other")
    everything = (report.text.replace(" ", "").encode() + b"".join([*members.values()])).lower()
    assert [word for word in (b"benedikt", b"oyelaran", b"recipient-") if word in everything] == []
    [record] = json.loads(members["delivery.json"])["accused"]
    assert (list(record["notices"].values()), len(record["mails"])) == ([NOTICE], 1)
    assert [each["kind"] for each in record["activity"]] == ["confirm", "download"]


def test_only_an_accused_has_a_report_of_their_own(case):
    label, trace = case
    for id in (label.links()[names(1)[0]]["recipient_id"], "rcp_unknown", ""):
        assert "accuses nobody" in refusal(label.get(f"{trace}/report", params={"recipient_id": id}), 404)


@pytest.mark.parametrize(
    ("member", "old", "new", "complaint"),
    [
        ("delivery.json", b"No sharing", b"No reviews", "notices are not"),
        ("delivery.json", b'"status": "sent"', b'"status": "failed"', "mails are not"),
        ("result.json", b'"others_left_out": 1', b'"others_left_out": null', "others are accused"),
    ],
)
def test_what_the_log_does_not_bear_out_is_refused_even_if_it_is_signed(
    case, tmp_path, member, old, new, complaint
):
    file, members = evidence(case, tmp_path, ANA)
    file.write_bytes(zipped(members | {member: members[member].replace(old, new)}))
    with (store := case[0].store).database.reading() as session:
        exports.signer(store, session).seal(file)
    with pytest.raises(UnusableInputError, match=complaint):
        verify(file)
