"""Tracing without being told the asset: one among several, several at once, and several files."""

import sqlite3
from contextlib import closing
from io import BytesIO

import numpy as np
import pytest
import soundfile
from PIL import Image

from dyetrace.audio.synthetic import compose
from dyetrace.evidence.verification import verify
from dyetrace.image.synthetic import paint
from dyetrace.text.synthetic import write
from tests.servers import accused, names, on_the_spot, refusal
from tests.service.test_round_trip import DAMAGE

MAKERS = {
    "audio": lambda file, seed: compose(file, seconds=11, seed=seed),
    "image": lambda file, seed: paint(file, size=(512, 384), seed=seed),
    "text": lambda file, seed: write(file, slots=400, seed=seed),
}


@pytest.fixture(scope="module")
def archive(service):
    with service.client(service.new_key("an archive")) as client:
        yield client


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    def make(medium, seed):
        MAKERS[medium](file := tmp_path_factory.mktemp("made") / "master", seed)
        return file.read_bytes()

    return make


@pytest.fixture(scope="module")
def issued(archive, made):
    """For each medium, two assets with ana's copy of each."""
    assets = {medium: [archive.register(made(medium, seed)) for seed in (1, 2)] for medium in MAKERS}
    return {
        medium: [
            (asset, archive.fetch(archive.issue(asset, ["ana", *names(200)])[0])) for asset in assets[medium]
        ]
        for medium in MAKERS
    }


def found(trace):
    return {each["asset_id"]: (each["verdict"], accused(each)) for each in trace["assets"]}


def joined(medium, files):
    whole = BytesIO()
    if medium == "audio":
        tracks = [soundfile.read(BytesIO(file)) for file in files]
        soundfile.write(
            whole, np.concatenate([samples for samples, _ in tracks]), tracks[0][1], format="FLAC"
        )
    elif medium == "image":
        Image.fromarray(np.hstack([Image.open(BytesIO(file)) for file in files])).save(
            whole, "JPEG", quality=90
        )
    else:
        whole.write(b"\n\n".join(files))
    return whole.getvalue()


@pytest.mark.parametrize("medium", MAKERS)
def test_a_leak_finds_its_asset_and_other_media_finds_none(archive, issued, made, medium):
    asset, copy = issued[medium][1]
    trace = archive.search(DAMAGE.get(medium, lambda text: text[len(text) // 4 :].upper())(copy))
    assert (trace["asset_id"], found(trace)) == (asset["id"], {asset["id"]: ("attributed", ["ana"])})
    assert trace["alignment"] == trace["assets"][0]["readings"][0]["alignment"] != {}
    stranger = archive.search(made(medium, 3))
    assert (stranger["verdict"], stranger["asset_id"], stranger["assets"]) == ("unknown_asset", None, [])


@pytest.mark.parametrize("medium", MAKERS)
def test_an_album_or_a_collage_reports_each_asset_and_shares_the_bound(archive, issued, medium):
    (first, anas), (second, _) = issued[medium]
    bens = archive.fetch(archive.issue(second, ["ben"])[0])
    trace = archive.search(joined(medium, [anas, bens]))
    assert found(trace) == {first["id"]: ("attributed", ["ana"]), second["id"]: ("attributed", ["ben"])}
    assert sorted(accused(trace)) == ["ana", "ben"]


def test_the_bound_is_shared_by_each_asset_and_by_their_pool(archive, issued):
    (first, one), (_, other) = issued["text"]
    alone = archive.search(one)["accused"][0]["false_accusation_bound"]
    both = archive.search(one, other)
    [shared] = [each["accused"][0] for each in both["assets"] if each["asset_id"] == first["id"]]
    assert shared["false_accusation_bound"] / alone == pytest.approx(3)
    assert accused(both) == ["ana"]


def test_a_master_registered_twice_is_told_apart_and_a_deleted_one_is_forgotten(archive, issued, made):
    first, twin = issued["image"][0][0], archive.register(made("image", 1))
    leak = archive.fetch(archive.issue(twin, ["cy"])[0])
    trace = archive.search(leak)
    assert (trace["asset_id"], accused(trace), set(found(trace))) == (
        twin["id"],
        ["cy"],
        {first["id"], twin["id"]},
    )
    archive.delete(f"/v1/assets/{twin['id']}", params={"confirm": twin["id"]})
    after = archive.search(leak)
    assert (accused(after), set(found(after))) == ([], {first["id"]})


def test_one_file_sent_many_times_is_no_more_evidence(archive, issued):
    text = issued["text"][0][1]
    excerpt = text[: len(text) // 12]
    once = archive.search(excerpt)
    assert (once["verdict"], "More of the text" in once["advice"][0]) == ("inconclusive", True)
    again = archive.search(excerpt, excerpt, excerpt + b"\n", excerpt.upper())
    assert (again["verdict"], again["leads"]) == ("inconclusive", once["leads"])
    assert accused(
        archive.search(
            *(text[start : start + len(excerpt)] for start in range(0, len(text) // 2, len(excerpt)))
        )
    ) == ["ana"]


def test_an_unmarked_master_beside_a_leak_does_not_drown_it(archive, issued, made):
    trace = archive.search(made("image", 2), DAMAGE["image"](issued["image"][1][1]))
    assert (accused(trace), [reading["used"] for reading in trace["assets"][0]["readings"]]) == (
        ["ana"],
        [False, True],
    )


def test_evidence_too_weak_in_each_asset_adds_up_across_them(archive, made, tmp_path):
    assets = [archive.register(made("text", seed)) for seed in range(10, 17)]
    texts = [archive.fetch(archive.issue(asset, ["dee", *names(200)])[0]) for asset in assets]
    trace = archive.search(*(text[: len(text) // 16] for text in texts))
    assert found(trace) == {asset["id"]: ("inconclusive", []) for asset in assets}
    assert (trace["verdict"], accused(trace), len(trace["accused"][0]["pooled_copy_ids"])) == (
        "attributed",
        ["dee"],
        7,
    )
    (tmp_path / "e.zip").write_bytes(archive.get(f"/v1/traces/{trace['id']}/evidence").content)
    assert [each.recipient for each in verify(tmp_path / "e.zip").accused] == ["dee"]


def test_a_bad_file_among_several_is_a_note(archive, issued):
    files = [("file", issued["text"][0][1]), ("file", bytes(range(256)))]
    trace = archive.post("/v1/traces", files=files).json()
    assert (trace["verdict"], [note["file"] for note in trace["notes"]]) == ("attributed", [1])
    assert refusal(archive.post("/v1/traces", files=files[1:]), 415)


def test_a_lost_index_heals_and_can_be_rebuilt(tmp_path, made):
    (tmp_path / "text").write_bytes(made("text", 1))
    data = {"data_dir": tmp_path / "data"}
    assert (
        on_the_spot("issue", tmp_path / "text", "--to", "ana", "--out", tmp_path / "out", **data).exit_code
        == 0
    )
    with closing(sqlite3.connect(tmp_path / "data" / "dyetrace.sqlite", isolation_level=None)) as database:
        count = database.execute("SELECT count(*) FROM landmarks").fetchone()
        database.executescript("DELETE FROM landmarks; DELETE FROM index_entries")
        assert "issued to ana" in on_the_spot("trace", tmp_path / "out", **data).stdout
        assert "Indexed 1 " in on_the_spot("reindex", **data).stdout
        assert database.execute("SELECT count(*) FROM landmarks").fetchone() == count > (0,)
