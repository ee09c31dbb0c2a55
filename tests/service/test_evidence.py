"""The signed evidence, and `dyetrace verify`."""

import hashlib
import io
import json
import random
from pathlib import Path
from zipfile import ZipFile

import pytest

from dyetrace.errors import UnusableInputError
from dyetrace.evidence import signing
from dyetrace.evidence.chain import Head, digest
from dyetrace.evidence.verification import verify
from tests.servers import accused, created, dyetrace, names, on_the_spot, refusal

LENGTH = 600
RELEASED = Path(__file__).parents[1] / "released" / "v1" / "sent"


@pytest.fixture(scope="module")
def case(client, tmp_path_factory):
    """Two of fifty recipients splice their words. The log's head was lodged before that."""
    folder, asset = tmp_path_factory.mktemp("case"), client.register(code_length=LENGTH)
    copies = client.issue(asset, names(50))
    (folder / "head.json").write_bytes(client.get("/v1/log/head").content)
    (folder / "key.pem").write_bytes(client.get("/v1/signing-key").content)
    leak = client.fetch(copies[7])[: LENGTH // 2] + client.fetch(copies[8])[LENGTH // 2 :]
    trace = client.trace(asset, leak)
    assert sorted(accused(trace)) == names(9)[7:]
    (folder / "evidence.zip").write_bytes(client.get(f"/v1/traces/{trace['id']}/evidence").content)
    return folder, copies, leak, trace


def members(file):
    with ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_verify_recomputes_each_bound_with_no_deployment(case, tmp_path):
    folder, _, _, trace = case
    options = "--public-key", folder / "key.pem", "--head", folder / "head.json"
    outcome = dyetrace("verify", folder / "evidence.zip", *options, data_dir=tmp_path / "none")
    assert outcome.returncode == 0, outcome.stderr
    assert signing.fingerprint(signing.sealed_by(folder / "evidence.zip")) in outcome.stdout
    assert outcome.stdout.count("before the lodged head") == 2
    for each in trace["accused"]:
        assert f"recomputed: {each['false_accusation_bound']:.2e}" in outcome.stdout


def test_it_holds_the_leak_and_nothing_of_anyone_who_is_not_accused(case):
    folder, copies, leak, _ = case
    held = members(folder / "evidence.zip")
    assert held["leak-1"] == leak
    everything = b"".join(held.values()).decode("latin-1")
    for number, copy in enumerate(copies):
        packed = int(copy["codeword"], 2).to_bytes(LENGTH // 8).hex()
        assert [each in everything for each in (f'"{copy["recipient"]}"', copy["id"], packed)] == [
            number in (7, 8)
        ] * 3


def test_a_changed_byte_anywhere_fails(case, tmp_path):
    whole, changed, rng = (case[0] / "evidence.zip").read_bytes(), tmp_path / "changed.zip", random.Random(0)
    places = [*range(100), *rng.sample(range(len(whole)), 300), *range(len(whole) - 900, len(whole))]
    variants = [whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :] for at in places for bit in (1, 32)]
    for variant in (*variants, whole + b"0", b"0" + whole, whole[:-1], b""):
        changed.write_bytes(variant)
        with pytest.raises(UnusableInputError, match="signature"):
            verify(changed)
    assert dyetrace("verify", changed).returncode == 1


def forged(case, target, change):
    """The evidence with a change, signed anew by someone with a key of their own."""
    held = members(case[0] / "evidence.zip")
    documents = {name: json.loads(content) for name, content in held.items() if name.endswith(".json")}
    change(documents, held)
    with ZipFile(target, "w") as archive:
        for name, content in held.items():
            archive.writestr(name, json.dumps(documents[name]) if name in documents else content)
    signing.Signer(bytes(32)).seal(target)
    return target


def grounds(documents):
    return documents["workings.json"]["accusations"][0]


def renamed(documents, _):
    grounds(documents)["recipient"] = documents["result.json"]["result"]["accused"][0]["recipient"] = "eve"


def swapped(documents, held):
    held["leak-1"] = b"0" * LENGTH
    documents["result.json"]["leak_files"]["leak-1"] = hashlib.sha256(held["leak-1"]).hexdigest()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (renamed, "someone else"),
        (lambda documents, _: grounds(documents)["parts"][0].update(codeword="00" * 75), "codeword is not"),
        (lambda documents, _: grounds(documents).update(chances=1), "every recipient"),
        (lambda documents, _: grounds(documents)["parts"][0]["weights"].reverse(), "bound comes to"),
        (lambda _, held: held.update({"leak-1": b"0" * LENGTH}), "not the file"),
        (lambda _, held: held.update({"log-digests.bin": held["log-digests.bin"][:-32]}), "chain is broken"),
        (lambda _, held: held.update({"leak-2": b"0" * LENGTH}), "not in the result"),
        (swapped, "not the file"),
        (lambda documents, _: documents["result.json"]["origins"]["leak-1"].update(locator="x"), "place"),
        (lambda documents, _: documents["workings.json"].clear(), "malformed"),
    ],
)
def test_contents_that_do_not_add_up_fail_even_if_they_are_signed(case, tmp_path, change, complaint):
    with pytest.raises(UnusableInputError, match=complaint):
        verify(forged(case, tmp_path / "forged.zip", change))


@pytest.fixture(scope="module")
def three_files(client, tmp_path_factory):
    """Three of fifty recipients' words, which makes three tests alone and one joint test."""
    folder, asset = tmp_path_factory.mktemp("three"), client.register(code_length=LENGTH)
    files = [("file", ("word", client.fetch(copy))) for copy in client.issue(asset, names(50))[:3]]
    trace = created(client.post("/v1/traces", files=files, data={"asset_id": asset["id"]}))
    assert (trace["tests"], trace["accused"][0]["chances"]) == ({"alone": 3, "joint": 1}, 6 * 50)
    (folder / "evidence.zip").write_bytes(client.get(f"/v1/traces/{trace['id']}/evidence").content)
    assert len(verify(folder / "evidence.zip").accused) == 3
    return (folder,)


def relogged(log, held, **facts):
    """Changes the trace's entry, and mends the chain."""
    number, body = next(each for each in log["bodies"].items() if "trace.made" in each[1])
    log["bodies"][number] = json.dumps(json.loads(body) | facts)
    digests = held["log-digests.bin"].replace(digest(body), digest(log["bodies"][number]))
    head = Head(**log["start"])
    for start in range(0, len(digests), 32):
        head = head.after_digest(digests[start : start + 32])
    held["log-digests.bin"], log["head"] = digests, vars(head)


def with_factor(factor, *, in_result=None, in_log=None):
    """Gives the first accused another factor, and the bound that follows from it."""

    def change(documents, held):
        result, log = documents["result.json"]["result"], documents["log.json"]
        first, chances = result["accused"][0], factor * result["recipients_tested"]
        first["false_accusation_bound"] *= chances / grounds(documents)["chances"]
        first["chances"] = grounds(documents)["chances"] = chances
        result["tests"] = in_result or result["tests"]
        if in_log:
            relogged(log, held, tests=in_log)

    return change


ONE_TEST = {"alone": 0, "joint": 1}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (with_factor(1), "needs a factor of 6"),
        (with_factor(2), "needs a factor of 6"),  # which is the joint test's
        (with_factor(1, in_result=ONE_TEST), "not the one in the log"),
        (with_factor(1, in_result=ONE_TEST, in_log=ONE_TEST), "more tests than the log"),
    ],
)
def test_a_bound_that_leaves_tests_uncounted_fails_even_if_signed(three_files, tmp_path, change, complaint):
    assert verify(forged(three_files, tmp_path / "same.zip", with_factor(6)))
    with pytest.raises(UnusableInputError, match=complaint):
        verify(forged(three_files, tmp_path / "forged.zip", change))


def test_the_first_releases_evidence_needs_a_factor_for_each_asset_and_one_more(tmp_path):
    def with_second_asset(documents, held):
        result, log = documents["result.json"]["result"], documents["log.json"]
        result["assets"].append(result["assets"][0] | {"asset_id": "ast_2", "verdict": "inconclusive"})
        relogged(log, held, asset_ids=[found["asset_id"] for found in result["assets"]])

    with pytest.raises(UnusableInputError, match="needs a factor of 3"):
        verify(forged((RELEASED,), tmp_path / "forged.zip", with_second_asset))


def test_another_signer_or_another_head_is_found_out(case, tmp_path):
    resigned = forged(case, tmp_path / "resigned.zip", lambda *_: None)
    assert on_the_spot("verify", resigned).exit_code == 0
    assert "another key" in str(
        on_the_spot("verify", resigned, "--public-key", case[0] / "key.pem").exception
    )
    head = json.loads((case[0] / "head.json").read_text())
    signing.sealed_by(case[0] / "evidence.zip").verify(
        bytes.fromhex(head["signature"]), head["statement"].encode()
    )
    (tmp_path / "head.json").write_text(json.dumps(head | {"hash": "0" * 64}))
    assert "does not pass" in str(on_the_spot("verify", resigned, "--head", tmp_path / "head.json").exception)


def test_a_trace_that_names_nobody_has_evidence_without_its_leak(client, tmp_path):
    trace = client.trace(client.register(code_length=8), b"01010101")
    (tmp_path / "e.zip").write_bytes(content := client.get(f"/v1/traces/{trace['id']}/evidence").content)
    assert verify(tmp_path / "e.zip").accused == []
    assert not any(name.startswith("leak") for name in members(io.BytesIO(content)))
    assert refusal(client.get("/v1/traces/trc_0/evidence"), 404)


def test_a_head_request_makes_no_export(client, case):
    trace_id = case[3]["id"]
    before = client.everything("/v1/log", about=trace_id)
    response = client.head(f"/v1/traces/{trace_id}/report")
    assert (response.status_code, "etag" in response.headers) == (200, False)
    assert client.head("/v1/traces/trc_0/report").status_code == 404
    assert client.everything("/v1/log", about=trace_id) == before
