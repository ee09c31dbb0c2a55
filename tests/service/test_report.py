"""The PDF report of a trace, and its pictures."""

import hashlib
import io
import json
from base64 import b64decode
from zipfile import ZipFile

import numpy as np
import pytest
import soundfile
from PIL import Image, ImageColor

from dyetrace.audio import comparison as audio_exhibit
from dyetrace.audio.plugin import AudioCarrier
from dyetrace.audio.synthetic import compose
from dyetrace.evidence.report.lettering import legible
from dyetrace.evidence.signing import fingerprint, sealed_by
from dyetrace.formats.audio import decode
from dyetrace.interfaces.comparison import MATCHED, WIDTH_PIXELS, Issued
from dyetrace.interfaces.embedding import EmbeddingParameters
from dyetrace.services.assets import assets
from dyetrace.services.delivery import links
from dyetrace.services.exports.exhibiting import MOST_EXHIBITS
from dyetrace.services.exports.exports import Form
from dyetrace.services.people import erasing
from dyetrace.store import log
from dyetrace.store.tables import Copy
from tests.service.office import Office, Report, template

SCRIPTS = {
    "Ana Müller": "NotoSans",
    "Ελένη Иванова": "NotoSans",
    "Nguyễn Thị Hương": "NotoSans",
    "محمد عبد الله": "Arabic",
    "שרה כהן": "Hebrew",
    "प्रिया शर्मा": "Devanagari",
    "สมชาย ใจดี": "Thai",
    "王小明 やまだ 김민수": "CJK",
}


@pytest.fixture
def office(store):
    return Office(store)


def picture(uri):
    return Image.open(io.BytesIO(b64decode(uri.removeprefix("data:image/jpeg;base64,"))))


def coloured(image):
    return np.abs(np.asarray(image, int) - ImageColor.getrgb(MATCHED)).max(axis=2) < 30


def test_a_cropped_picture_is_outlined_on_the_copy_and_the_report_says_what_it_rests_on(
    office, masters, tmp_path
):
    copy = office.issue(masters["image"], ["ana"], "Cover")[0]
    Image.open(io.BytesIO(office.fetch(copy))).crop((128, 0, 512, 288)).save(leak := io.BytesIO(), "png")
    trace = office.trace(copy.asset_id, masters["image"], leak.getvalue())
    unmarked = office.trace(copy.asset_id, masters["image"])

    (shown,) = office.exhibits(trace)
    assert (shown["recipient"], shown["copy_id"], shown["file"]) == ("ana", copy.id, 1)
    rows, columns = np.nonzero(coloured(picture(shown["copy"])))
    box = np.array([columns.min(), rows.min(), columns.max(), rows.max()]) * 512 / WIDTH_PIXELS
    assert box == pytest.approx([128, 0, 512, 288], abs=4)

    (tmp_path / "e.zip").write_bytes(office.exported(trace, Form.EVIDENCE))
    with ZipFile(tmp_path / "e.zip") as archive:
        report, head = Report(archive.read("report.pdf")), json.loads(archive.read("log.json"))["head"]
    assert report.pictures == 2
    assert not report.lacks(
        "from the copy issued to ana",
        f"{office.result(trace).accused[0].false_accusation_bound:.2e}",
        "not the chance that the person is innocent",
        "20 recipients in grey",
        "was fetched once",
        "file 1 “Cover” Unmarked No",
        "This was number 1. By now there have been 2",
        *(hashlib.sha256(each).hexdigest() for each in (masters["image"], leak.getvalue())),
        head["hash"],
        fingerprint(sealed_by(tmp_path / "e.zip")),
    )
    assert "recipient-" not in report.text

    report = office.report(unmarked)
    assert (office.exhibits(unmarked), report.pictures, report.lacks("Unmarked: nobody")) == ([], 0, [])

    assets.delete(office.store, office.caller, copy.asset_id, confirmed=True)
    report = office.report(trace)
    assert (report.pictures, report.lacks("The copy cannot be shown. The asset has been deleted")) == (1, [])


def test_a_report_that_accuses_nobody_names_no_lead(office, tmp_path):
    copy = office.issue(template(tmp_path), ["ana@example.com"], "Minutes")[0]
    weak = office.trace(copy.asset_id, office.fetch(copy)[:400])
    foreign = office.trace(copy.asset_id, b"Nothing of the kind.")
    assert office.result(weak).leads
    for trace, words in (
        (weak, "Inconclusive: nobody is named"),
        (foreign, "No part of “Minutes” was found"),
    ):
        report = office.report(trace)
        assert (report.lacks(words), office.exhibits(trace), report.pictures) == ([], [], 0)
        assert "example.com" not in report.text


def test_a_pooled_accusation_claims_only_one_of_the_copies_and_its_exhibits_are_few(office, tmp_path):
    held = [office.issue(template(tmp_path, 60, seed), ["dee"])[0] for seed in range(14)]
    trace = office.trace(None, *(text[: len(text) // 4] for text in map(office.fetch, held)), bound=1e-12)
    assert len(office.result(trace).accused[0].pooled_copy_ids) == 14
    evidence = office.evidence(trace)
    marked = sum(found.readings[0].shows_mark for found in office.result(trace).assets)
    assert sum(name.startswith("leak") for name in evidence) == marked < 14
    report = Report(evidence["report.pdf"])
    assert report.text.count("This copy is one of several") == MOST_EXHIBITS
    assert not report.lacks(
        "from a copy issued to dee At least one of their 14 copies",
        "need not be in the leak",
        "on all their copies together",
        f"{14 - MOST_EXHIBITS} further comparisons",
        "The history of 1 further copy",
    )


def test_each_accused_has_an_exhibit_of_their_own_copy(office, tmp_path):
    held = [
        office.issue(template(tmp_path, 200, seed), [name])[0]
        for seed, name in enumerate(("ana", "bo", "ana"))
    ]
    texts = [office.fetch(copy) for copy in held]
    trace = office.trace(None, *(texts[0][: len(texts[0]) - 200 * less] for less in range(6)), *texts[1:])
    assert not office.report(trace).lacks("from the copies issued to", "Their copies of 2 assets match")
    shown = office.exhibits(trace)
    (bos,) = (each for each in shown if each["recipient"] == "bo")
    assert (len(shown), bos["file"], bos["copy_id"]) == (MOST_EXHIBITS, 6, held[1].id)
    assert " ".join(texts[1].decode().split()[:10]) in bos["caption"]


def test_a_long_history_is_counted_in_full_and_listed_in_part(office):
    copy = office.issue(300, ["ana"])[0]
    link, file = links.create(office.store, office.caller, copy.id, {}), office.copy(copy.id)
    assert b"".join(file.whole()) == copy.codeword.encode()
    parts = [{"copy_id": copy.id, "link_id": link.id, **file.account(range(100, 300))}] * 2000
    with office.store.database.writing() as session:
        log.append(session, office.caller.workspace_id, office.caller.key_id, "copy.fetched", parts)
    trace = office.trace(copy.asset_id, copy.codeword.encode())
    office.fetch(copy)
    report = office.report(trace)
    assert len(report.pages) <= 4
    assert not report.lacks(
        "fetched 2,002 times (2,000 in part",
        f"Fetched in part: 200 of 300 bytes Link {link.id}",
        "1,986 fetches are not listed",
        "Fetched whole (after the trace)",
        f"Link {link.id} 2,000",
    )


def test_an_erased_recipient_is_named_by_their_id_alone(office):
    copy = office.issue(300, ["ana@example.com"])[0]
    trace = office.trace(copy.asset_id, copy.codeword.encode())
    with office.store.database.reading() as session:
        id = session.get_one(Copy, copy.id).recipient_id
    erasing.erase(office.store, office.caller, id)
    report = office.report(trace)
    assert not report.lacks(f"issued to {id}", "name has been erased", "was never fetched")
    assert "example.com" not in report.text


def test_names_in_any_script_get_their_fonts_and_markup_stays_text(office):
    title = '#panic("x") *a* <b> $c$ ] \\ @limits'
    held = office.issue(16_000, [*SCRIPTS, "W" * 400], title)[: len(SCRIPTS) + 1]
    leak = "".join(held[place % len(held)].codeword[place] for place in range(16_000))
    trace = office.trace(held[0].asset_id, leak.encode())
    assert len(office.result(trace).accused) == len(held)
    report = office.report(trace)
    fonts = {font["/BaseFont"] for page in report.pages for font in page["/Resources"]["/Font"].values()}
    assert [script for script in SCRIPTS.values() if not any(script in font for font in fonts)] == []
    assert not report.lacks(title, "Ελένη Иванова", "王小明 やまだ 김민수", "W" * 400)
    assert "[U+" not in report.text
    assert "W" * 100 not in report.text  # which would run off the page


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("ana\u202egpj.exe", "ana[U+202E]gpj.exe"),
        ("a\nb\0\u2069\u200b", "a[U+000A]b[U+0000][U+2069][U+200B]"),
        ("\U00013000\ue000", "[U+13000][U+E000]"),
        ("\u0301z" + "\u0301" * 5, "[U+0301]z" + "\u0301" * 4 + "[U+0301]"),
        ("王\u0e34", "王[U+0E34]"),
        ("a\u200db\ufe0f", "a[U+200D]b[U+FE0F]"),
        ("山田\u3000太郎", "山田\u3000太郎"),
        ("علی\u200cقلی 2", "\u2068علی\u200cقلی 2\u2069"),
    ],
)
def test_what_cannot_print_or_would_garble_its_line_is_shown_as_a_code_point(text, shown):
    assert legible(text) == shown


@pytest.fixture
def recording(tmp_path):
    """A master, and a copy of it that is marked strongly enough to show."""
    compose(master := tmp_path / "master", seconds=6)
    parameters = EmbeddingParameters(bytes(32), np.full(1024, 0.5), strength=3)
    codeword = np.random.default_rng(0).random(1024) < 0.5
    AudioCarrier().render(master, parameters, codeword, tmp_path / "copy", "wav")
    return Issued(
        master, parameters, codeword, lambda: pytest.fail("It was rendered whole.")
    ), tmp_path / "copy"


def matched(start, seconds):
    stretch = {"master_start": start, "leak_start": start, "seconds": seconds, "speed": 1}
    return {"stretches": [stretch], "matched_seconds": seconds, "speed": 1, "pitch": 1, "sampled": False}


def test_a_spectrogram_is_of_the_accuseds_copy_and_not_of_the_master(recording):
    issued, copy = recording
    of_copy, of_master = (
        audio_exhibit.exhibit(file, issued, matched(2, 3)) for file in (copy, issued.master)
    )
    drawn = np.asarray(of_copy.copy, float)
    from_copy, from_master = (np.abs(drawn - np.asarray(pair.leak)).mean() for pair in (of_copy, of_master))
    assert from_copy < 0.7 * from_master
    on_bar = coloured(of_copy.copy)[audio_exhibit.HEIGHT_PIXELS + audio_exhibit.FUNNEL_PIXELS + 5]
    assert np.flatnonzero(on_bar)[[0, -1]] * 6 / WIDTH_PIXELS == pytest.approx([2, 5], abs=0.05)


def test_only_the_seconds_that_are_shown_of_a_long_recording_are_decoded(recording, tmp_path, monkeypatch):
    soundfile.write(long := tmp_path / "long.wav", np.zeros(8000 * 600, np.int16), 8000)
    decoded, blocks = [], decode.blocks

    def counted(*arguments, **options):
        for block in blocks(*arguments, **options):
            decoded.append(block.shape[1])
            yield block

    monkeypatch.setattr(decode, "blocks", counted)
    issued = Issued(long, recording[0].parameters, recording[0].codeword, recording[0].file)
    assert "5 minutes" in audio_exhibit.exhibit(long, issued, matched(200, 300)).caption
    assert sum(decoded) / 8000 == pytest.approx(2 * audio_exhibit.SHOWN_SECONDS, abs=0.1)
