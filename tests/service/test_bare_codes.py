"""Bare codes over HTTP, which also show the ledger and the verdicts without any carrier in the way."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.servers import accused, names, refusal

LENGTH = 1203


@pytest.fixture(scope="module")
def asset(client):
    return client.register(code_length=LENGTH)


@pytest.fixture(scope="module")
def copies(client, asset):
    return client.issue(asset, names(300))


def interleaved(copies):
    sources = np.random.default_rng(0).integers(len(copies), size=LENGTH)
    return "".join(copies[source]["codeword"][position] for position, source in enumerate(sources)).encode()


def test_a_copy_is_its_codeword(client, asset, copies):
    assert (asset["medium"], asset["code_length"]) == ("code", LENGTH)
    assert (len(copies[0]["codeword"]), set(copies[0]["codeword"])) == (LENGTH, {"0", "1"})
    assert client.fetch(copies[0]).decode() == copies[0]["codeword"]
    assert client.everything(f"/v1/assets/{asset['id']}/copies")[:300] == copies


@pytest.mark.parametrize("decoder", ["joint", "wfinger", "symmetric", "tardos"])
def test_every_decoder_names_a_lone_leaker(client, asset, copies, decoder):
    trace = client.trace(asset, copies[77]["codeword"].encode(), decoder=decoder)
    assert (accused(trace), trace["decoder"]) == ([copies[77]["recipient"]], decoder)


def test_a_coalition_is_named_and_the_same_way_each_time(client, asset, copies):
    first, second = (client.trace(asset, interleaved(copies[10:13])) for _ in range(2))
    assert sorted(accused(first)) == [copy["recipient"] for copy in copies[10:13]]
    assert (first["accused"], first["leads"]) == (second["accused"], second["leads"])
    assert second["trace_number"] == first["trace_number"] + 1


def test_too_little_evidence_gives_leads_but_accuses_nobody(client, asset, copies):
    trace = client.trace(asset, copies[5]["codeword"][:12].ljust(LENGTH, "?").encode())
    assert (trace["verdict"], trace["accused"], trace["asset_id"]) == ("inconclusive", [], asset["id"])
    assert [lead["accused"] for lead in trace["leads"]] == [False] * 10


def test_a_tighter_bound_asks_for_more_evidence(client, asset, copies):
    excerpt = copies[5]["codeword"][:200].ljust(LENGTH, "?").encode()
    assert accused(client.trace(asset, excerpt)) == [copies[5]["recipient"]]
    assert client.trace(asset, excerpt, false_accusation_bound=1e-100)["verdict"] == "inconclusive"


@pytest.mark.parametrize("word", ["?" * 64, "01" * 32])
def test_with_nothing_read_or_nobody_issued_the_trace_is_inconclusive(client, word):
    trace = client.trace(client.register(code_length=64), word.encode())
    assert (trace["verdict"], trace["leads"]) == ("inconclusive", [])


@pytest.mark.parametrize(
    "saved",
    [
        lambda word: f"\ufeff{word}\r\n",
        lambda word: "\r\n".join(word[start : start + 80] for start in range(0, len(word), 80)),
        ", ".join,
    ],
)
def test_a_word_reads_the_same_however_it_was_saved(client, asset, copies, saved):
    word = copies[9]["codeword"]
    assert (
        client.trace(asset, saved(word).encode())["accused"] == client.trace(asset, word.encode())["accused"]
    )


@pytest.mark.parametrize(("word", "cause"), [(b"0101", "has 4 symbols"), (b"01\n0x", "Line 2 holds 'x'")])
def test_a_malformed_word_is_refused_with_its_cause(client, asset, word, cause):
    assert cause in refusal(client.upload("/v1/traces", word, asset_id=asset["id"]), 422)


def test_simultaneous_requests_for_one_recipient_give_one_codeword(client):
    asset = client.register(code_length=64)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: client.issue(asset, ["ana", "ben"]), range(8)))
    assert all(answer == answers[0] for answer in answers)
    assert client.get(f"/v1/assets/{asset['id']}").json()["recipient_count"] == 2


def test_ten_thousand_are_issued_in_one_call_and_in_order(client):
    asset = client.register(code_length=256)
    copies = client.issue(asset, names(10_000))
    assert [copy["recipient"] for copy in copies] == names(10_000)
    assert accused(client.trace(asset, copies[-1]["codeword"].encode())) == [copies[-1]["recipient"]]


def test_a_name_is_kept_as_it_was_given(client):
    odd = ["Zoë", "Zoe\u0308", "zoë", " 李 ", "'; DROP TABLE copies; --", "=1+1", "<b>\r\nX: y", "🙂"]
    asset = client.register(code_length=256, title="<i>50% & more</i>")
    copies = client.issue(asset, odd)
    assert (asset["title"], [copy["recipient"] for copy in copies]) == ("<i>50% & more</i>", odd)
    assert accused(client.trace(asset, client.fetch(copies[6]))) == [odd[6]]


def test_the_forecast_follows_the_number_of_recipients_and_warns(client):
    def forecast():
        return client.get(f"/v1/assets/{asset['id']}").json()["forecast"]

    asset = client.register(code_length=56)
    client.issue(asset, names(2))
    few = forecast()
    assert (few["recipients"], few["largest_coalition"], few["unit"]) == (2, 1, "symbols")
    assert "once it has 1,000 recipients" in few["warning"]
    client.issue(asset, names(500))
    many = forecast()
    assert (many["recipients"], many["largest_coalition"], many["smallest_excerpt"]) == (500, 0, None)
    assert "accusing anyone, even" in many["warning"]
    assert client.register(code_length=500)["forecast"]["warning"] is None
