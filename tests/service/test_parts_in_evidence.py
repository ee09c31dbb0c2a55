"""Which parts of a leak the report, the exhibits and the evidence show, and which they never do."""

import hashlib
import io
import json
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from mutagen.flac import FLAC
from PIL import Image

from dyetrace.codes.tardos.decoding import Verdict
from dyetrace.evidence.exhibits import Exhibits
from dyetrace.evidence.report import document
from dyetrace.image.plugin import ImageCarrier
from dyetrace.registry import CARRIERS
from dyetrace.services import access
from dyetrace.services.admin import keys
from dyetrace.services.exports.reporting import case_of
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import Trace
from dyetrace.tracing.result import TraceNote
from tests.service.office import Office, Report, template, zipped
from tests.service.test_relatives import as_the_first_release_registered, cut, with_cover
from tests.service.test_report import picture

RELEASE = Path(__file__).parents[1] / "released" / "v1"


@pytest.fixture
def office(store):
    return Office(store)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def leaks(evidence):
    return {name: content for name, content in evidence.items() if name.startswith("leak")}


def test_three_peoples_files_each_stand_beside_their_own_copy_and_no_master_is_enclosed(office, masters):
    held = office.issue(masters["image"], ["ana", "bo", "cy"], "Cover")[:3]
    ana, bo, cy = map(office.fetch, held)
    Image.open(io.BytesIO(masters["image"])).reduce(3).save(thumbnail := io.BytesIO(), "jpeg")
    hostile = "#panic() *x* <b>.png"
    archive = zipped(
        {"thumb.jpg": thumbnail.getvalue(), "master": masters["image"], "b.png": bo, hostile: cy}
    )
    trace = office.trace(None, archive, ana, b"\0" * 999, names=["forum.zip", "a.png", "junk.bin"])
    result = office.result(trace)
    assert [bool(part.asset_ids) for part in result.parts] == [True] * 5

    own = {"ana": "a.png", "bo": "forum.zip/b.png", "cy": f"forum.zip/{hostile}"}
    shown = office.exhibits(trace)
    assert sorted((each["recipient"], each["locator"]) for each in shown) == list(own.items())
    assert all(result.parts[each["part"]].locator == each["locator"] for each in shown)

    evidence = office.evidence(trace)
    assert leaks(evidence) == {"leak-1-part-3.png": bo, "leak-1-part-4.png": cy, "leak-2.png": ana}
    origins = json.loads(evidence["result.json"])["origins"]
    assert origins["leak-2.png"]["container_sha256"] is None
    assert origins["leak-1-part-3.png"] == {
        "part": 2,
        "locator": own["bo"],
        "sha256": sha256(bo),
        "container_sha256": sha256(archive),
    }
    assert not Report(evidence["report.pdf"]).lacks(
        *(f"{locator} “Cover” The copy issued to {name} Yes" for name, locator in own.items()),
        "forum.zip/master “Cover” Unmarked No",
        "junk.bin The file is not audio",
        "neither accused nor cleared",
        "22 recipients in grey",
        sha256(archive),
        *result.advice,
        *(each.odds for each in result.accused),
    )


@pytest.mark.parametrize("way", ["beside it", "in an appended archive"])
def test_a_copy_is_not_enclosed_if_its_file_holds_the_master_too(office, masters, way):
    leak = office.fetch(office.issue(masters["image"], ["ana"])[0])
    if way == "beside it":
        both = np.hstack([Image.open(io.BytesIO(each)) for each in (leak, masters["image"])])
        Image.fromarray(both).save(file := io.BytesIO(), "png")
        trace = office.trace(None, file.getvalue())
    else:
        trace = office.trace(None, leak + zipped({"master.png": masters["image"]}))
    assert [each.recipient for each in office.result(trace).accused] == ["ana"]
    assert leaks(office.evidence(trace)) == {}


def test_parts_that_name_someone_only_together_are_not_paired_with_anyone_elses_file(office, tmp_path):
    ana, bo = map(office.fetch, office.issue(template(tmp_path, 240), ["ana", "bo"])[:2])
    eighth = len(ana) // 8
    trace = office.trace(None, bo, *(ana[n * eighth : (n + 1) * eighth] for n in range(8)), bound=1e-20)
    result = office.result(trace)
    assert {each.recipient: each.together for each in result.accused} == {"ana": True, "bo": False}
    assert all((each["recipient"] == "bo") == (each["file"] == 0) for each in office.exhibits(trace))
    evidence = office.evidence(trace)
    marked = {reading.file + 1 for reading in result.assets[0].readings if reading.shows_mark}
    assert set(leaks(evidence)) == {f"leak-{file}" for file in marked}
    assert not Report(evidence["report.pdf"]).lacks(
        "These parts do together", "Only together with other parts: ana"
    )


def test_a_covers_exhibit_is_of_the_covers_own_track_and_version(office, masters, monkeypatch):
    song = office.fetch(office.issue(with_cover(masters["audio"], masters["image"]), ["ana"])[0])
    trace = office.trace(None, song, names=["song.flac"])

    class Later(ImageCarrier):
        version = 2

        def compare(self, *_):
            pytest.fail("A later version drew the exhibit.")

    monkeypatch.setitem(CARRIERS, ("image", 2), Later())
    shown = {each["locator"]: each for each in office.exhibits(trace)}
    assert {locator: each["track"] for locator, each in shown.items()} == {
        "song.flac": 0,
        "song.flac, cover": 1,
    }
    assert (
        picture(shown["song.flac, cover"]["copy"]).tobytes()
        == picture(shown["song.flac, cover"]["leak"]).tobytes()
    )
    assert set(leaks(office.evidence(trace)).values()) == {song, FLAC(io.BytesIO(song)).pictures[0].data}


def test_a_recording_whose_cover_is_an_unmarked_master_is_not_enclosed(office, masters):
    office.issue(masters["image"], [])
    with as_the_first_release_registered(), patch("dyetrace.audio.plugin.cover_art.of", return_value=[]):
        copy = office.issue(with_cover(masters["audio"], masters["image"]), ["ana"])[0]
    trace = office.trace(None, with_cover(office.fetch(copy), masters["image"]))
    assert office.result(trace).accused
    assert leaks(office.evidence(trace)) == {}


def test_a_damaged_cached_render_does_not_stop_an_exhibit(office, masters, tmp_path):
    trace = office.trace(None, office.fetch(office.issue(masters["image"], ["ana"])[0]))
    (cached,) = (tmp_path / "data" / "blobs" / "cache").iterdir()
    cached.write_bytes(cached.read_bytes()[:-1] + b"!")
    (shown,) = office.exhibits(trace)
    assert shown["copy"] == shown["leak"]


def test_the_report_explains_an_inherited_mark_without_naming_its_holder(office, masters):
    anas = office.issue(masters["image"], ["ana@example.com"], "Original")[0]
    with as_the_first_release_registered():
        bens = office.issue(cut("image", office.fetch(anas)), ["ben"], "Edit")[0]
    evidence = office.evidence(office.trace(None, office.fetch(bens)))
    report = Report(evidence["report.pdf"])
    assert not report.lacks(f"the mark of copy {anas.id} only as far as the master of “Edit” does")
    assert "ana@" not in report.text + str(evidence)


def test_a_report_of_a_thousand_parts_and_many_relatives_is_short_and_says_what_it_omits(office, tmp_path):
    copy = office.issue(template(tmp_path), ["ana"], "Episode")[0]
    trace = office.trace(None, office.fetch(copy), names=["the one.txt"])
    result, unmarked = office.result(trace), {"verdict": Verdict.UNMARKED, "accused": []}
    case = case_of(office.store, trace.id, result, Exhibits(items=[], left_out=0))
    for number in range(150):
        result.assets.append(result.assets[0].model_copy(update=unmarked | {"asset_id": f"ast_{number}"}))
        case.assets[f"ast_{number}"] = case.assets[copy.asset_id].model_copy(update={"title": f"E{number}"})
    other = {"verdict": Verdict.UNKNOWN_ASSET, "accused": [], "asset_ids": [], "sha256": "0" * 64}
    result.parts[:0] = [
        result.parts[0].model_copy(update=other | {"locator": f"{n}.jpg"}) for n in range(999)
    ]
    result.accused[0].parts, result.assets[0].readings[0].part = [999], 999
    result.notes = [TraceNote(file=0, locator=f"{n}.rar", reason="It is not opened.") for n in range(500)]
    document.write(case, tmp_path / "report.pdf")
    report = Report((tmp_path / "report.pdf").read_bytes())
    assert len(report.pages) <= 5
    assert not report.lacks(
        "In the ZIP the one.txt “Episode” The copy issued to ana",
        "989 further parts (989 matching no asset)",
        "485 further notes",
        "150 further assets",
    )


def test_each_trace_that_the_release_stored_exports_evidence_that_verifies(tmp_path):
    store = open_store(
        Settings.model_construct(data_dir=shutil.copytree(RELEASE / "data", tmp_path / "data"))
    )
    office = Office(store)
    for case in json.loads((RELEASE / "facts.json").read_text())["copies"]:
        evidence = office.evidence(access.find(store, keys.operator(store), Trace, case["trace_id"]))
        assert list(leaks(evidence).values()) == [(RELEASE / "sent" / case["file"]).read_bytes()]
        assert not Report(evidence["report.pdf"]).lacks(f"issued to {case['recipient']}")
