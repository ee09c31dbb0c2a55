"""What each release stored and sent out must open and trace for ever. See `make`."""

import json
import shutil
from pathlib import Path

import pytest

from dyetrace import library
from dyetrace.registry import MARKERS, newest
from tests.servers import accused, on_the_spot, serving

RELEASES = {
    file.parent: json.loads(file.read_text()) for file in sorted(Path(__file__).parent.glob("v*/facts.json"))
}
KEPT_SHARE = 0.8  # of the evidence; a reader that drifts from its format loses that before it loses a name


def each(kind):
    cases = [
        pytest.param(folder, case, id=f"{folder.name}-{case['file']}")
        for folder, facts in RELEASES.items()
        for case in facts[kind]
    ]
    return pytest.mark.parametrize(("release", "case"), cases, indirect=["release"], scope="module")


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def client(release, tmp_path_factory):
    data = shutil.copytree(release / "data", tmp_path_factory.mktemp("released") / "data")
    with serving(data) as service, service.client(RELEASES[release]["key"]) as client:
        yield client


def traced(client, case, leak):
    """A bare code is the only leak that cannot say which asset it is of."""
    return client.trace({"id": case["asset_id"]}, leak) if case["medium"] == "code" else client.search(leak)


def test_every_carrier_and_scheme_of_today_has_been_kept():
    assert {medium.version for medium in (*newest().values(), *MARKERS.values())} <= {
        int(folder.name[1:]) for folder in RELEASES
    }
    kept = [case for facts in RELEASES.values() for case in facts["copies"] + facts["marks"]]
    assert {case.get("medium") or case["scheme"] for case in kept} == {
        *newest(),
        *(scheme for marker in MARKERS.values() for scheme in marker.schemes),
    }


@each("copies")
def test_a_copy_that_was_sent_out_names_its_recipient(client, release, case):
    (named,) = traced(client, case, (release / "sent" / case["file"]).read_bytes())["accused"]
    assert (named["recipient"], named["copy_id"]) == (case["recipient"], case["copy_id"])
    assert named["false_accusation_bound"] <= case["bound"] ** KEPT_SHARE


@each("copies")
def test_a_stored_trace_still_says_what_it_said(client, case):
    trace = client.get(f"/v1/traces/{case['trace_id']}").json()
    assert accused(trace) == accused(trace["assets"][0]) == accused(trace["parts"][0]) == [case["recipient"]]
    assert trace["accused"][0]["false_accusation_bound"] == case["bound"]
    assert (trace["leads"][0]["recipient"], trace["asset_id"]) == (case["recipient"], case["asset_id"])


@each("copies")
def test_a_recording_from_before_covers_were_marked_says_so(client, release, case):
    notes = " ".join(client.get(f"/v1/assets/{case['asset_id']}").json()["notes"])
    assert ("cover art goes out without a mark" in notes) == (
        case["medium"] == "audio" and release.name == "v1"
    )


@each("copies")
def test_a_link_still_gives_its_recipients_copy(client, case):
    leak = client.get(case["link"], headers={"Authorization": ""}).content
    assert accused(traced(client, case, leak)) == [case["recipient"]]


@each("marks")
def test_a_mark_reads_under_a_rotated_key_and_knows_its_content(client, release, case):
    (found,) = client.detect((release / "sent" / case["file"]).read_bytes())
    assert all(found[fact] == case[fact] for fact in ("scheme", "payload", "mark_id"))
    assert found["content"] == "matches"
    assert found["clarity"] >= KEPT_SHARE * case["clarity"]


@each("library")
def test_the_library_reads_its_marks(release, case):
    (found,) = library.detect_file(release / "sent" / case["file"], key=bytes.fromhex(case["key"]))
    assert found.payload == case["payload"]


def test_evidence_verifies(release):
    sent = release / "sent"
    options = "--public-key", sent / "signing-key.pem", "--head", sent / "head.json"
    outcome = on_the_spot("verify", sent / "evidence.zip", *options)
    assert outcome.exit_code == 0, outcome.output


def test_the_data_restores_as_a_backup_with_its_log_unbroken(release, tmp_path):
    for command in (("restore", release / "data"), ("check",)):
        outcome = on_the_spot(*command, data_dir=tmp_path / "restored")
        assert outcome.exit_code == 0, outcome.output
