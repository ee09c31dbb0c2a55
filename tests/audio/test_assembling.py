import io
from dataclasses import replace

import mutagen
import numpy as np
import pytest
import soxr

from dyetrace.audio.carrier import assembling
from dyetrace.audio.plugin import AudioCarrier
from dyetrace.audio.synthetic import RATE
from dyetrace.codes.tardos import accuse, code
from dyetrace.errors import DyetraceError, UnusableInputError
from dyetrace.formats import assembly
from dyetrace.formats.assembly import Assembly
from dyetrace.formats.audio import aac, decode, encode
from dyetrace.formats.audio.metadata import portable
from dyetrace.formats.audio.metadata.filtering import MetadataFilter
from tests.audio.files import converted, decoded


@pytest.fixture
def studio(studio):
    return replace(studio, parameters=replace(studio.parameters, assembled=True))


def prepared(studio, master):
    assembling.prepare(decode.probe(master), studio.parameters, studio.folder / "assembly")
    return Assembly(io.BytesIO((studio.folder / "assembly").read_bytes()))


def download(studio, pieces, codeword):
    (studio.folder / "download").write_bytes(b"".join(pieces.chunks(codeword)))
    return studio.folder / "download"


@pytest.mark.parametrize(("own", "format"), [("flac", "mp3"), ("m4b", "m4b")])
def test_a_download_keeps_length_and_labels_and_is_what_render_gives(studio, samples, own, format):
    tagged = mutagen.File(studio.save("tagged", samples[: 6 * RATE, 0], format="FLAC"))
    tagged.update({"TITLE": "Études", "CHAPTER000": "00:00:00.000", "CHAPTER000NAME": "One"})
    tagged.update({"CHAPTER001": "00:00:02.000", "CHAPTER001NAME": "Two"})
    tagged.save()
    master = converted(studio.folder / "tagged", own)
    pieces = prepared(studio, master)
    copy = download(studio, pieces, studio.codeword)

    assert (pieces.format, pieces.size) == (format, copy.stat().st_size)
    assert decoded(copy).shape == decoded(master).shape
    known = portable.read(decode.probe(copy), MetadataFilter())
    assert known.tags["title"] == "Études"
    assert [(chapter.start_ms, chapter.title) for chapter in known.chapters] == [(0, "One"), (2000, "Two")]
    assert studio.clarity(master, copy) > 20
    assert studio.render(master, format).read_bytes() == copy.read_bytes()
    assert studio.parameters.key not in (studio.folder / "assembly").read_bytes()


def test_ten_seconds_at_48_kilobits_name_one_buyer_of_many(studio, samples):
    master = studio.save("master", soxr.resample(samples[:, 0], RATE, 22_050), 22_050)
    ledger = code.draw_codewords(studio.parameters.biases, 2000, np.random.default_rng(0).bytes)
    copy = decode.probe(download(studio, prepared(studio, master), np.unpackbits(ledger[77]).astype(bool)))
    encode.write(decode.blocks(copy), copy, studio.folder / "leak", "mp3", bit_rate=48_000)
    symbols = studio.read(master, studio.folder / "leak").symbols
    leads = accuse.decode(symbols, studio.parameters.biases, [ledger]).leads
    assert [lead.place for lead in leads if lead.bound] == [77]


@pytest.mark.parametrize(
    ("format", "rate", "channels"),
    [("mp3", 32_000, 2), ("mp3", 48_000, 1), ("mp3", 16_000, 2), ("m4a", 16_000, 2), ("m4a", 22_050, 1)],
)
def test_joins_add_no_error_even_among_sharp_attacks(studio, format, rate, channels):
    rng = np.random.default_rng(0)
    bursts = np.repeat(rng.random((300, 1)) ** 6, rate // 100, axis=0)
    master = converted(
        studio.save("master", 0.2 * bursts * rng.standard_normal((len(bursts), channels)), rate), format
    )
    pieces, errors, sounds = prepared(studio, master), [], []
    for codeword in (np.zeros(1024, bool), np.ones(1024, bool), np.arange(1024) % 2 == 0):
        sounds.append(decoded(download(studio, pieces, codeword)))
        errors.append(np.sum((sounds[-1] - decoded(master)) ** 2))
    assert errors[2] < 1.05 * max(errors[:2])
    assert all(
        np.sum((sounds[2] - sound) ** 2) > 0.2 * np.sum((sounds[0] - sounds[1]) ** 2) for sound in sounds[:2]
    )


@pytest.mark.parametrize("longer", [0, 1, 2, 256, 257, 700])
def test_two_aac_frames_are_evened_by_whole_elements(longer):
    short, long = b"\x01" * 9, b"\x01" * (9 + longer)
    padded = aac.evened(short, long)
    assert len(padded) == len(aac.evened(long, short)) <= len(long) + 2
    while padded[0] == aac.DATA_ELEMENT:
        assert padded[1] < 255
        padded = padded[2 + padded[1] :]
    assert padded == short


def test_any_range_is_that_part_of_the_whole(monkeypatch):
    monkeypatch.setattr(assembly, "CHUNK_BYTES", 4)
    stored = io.BytesIO()
    variants = io.BytesIO(b"abcdefghij"), io.BytesIO(b"ABCDEFGHIJ")
    assembly.write(stored, "mp3", b"head ", variants, np.array([2, 2, 5, 6, 10]))
    pieces, codeword, whole = Assembly(stored), np.array([True, True, False]), b"head ABcdeFGHIJ"
    assert pieces.size == len(whole)
    for start in range(len(whole) + 2):
        for stop in range(start, len(whole) + 2):
            assert b"".join(pieces.chunks(codeword, start, stop)) == whole[start:stop]
    with pytest.raises(DyetraceError, match="truncated"):
        Assembly(io.BytesIO(stored.getvalue()[:-1]))


def test_other_formats_carry_the_same_symbols(studio, jingle):
    assert studio.clarity(jingle, studio.render(jingle, "flac")) > 25


def test_a_survey_says_what_assembling_costs(studio, samples, jingle):
    survey = AudioCarrier().survey(jingle, assembled=True)
    assert (survey.format, survey.extent.scattered) == ("mp3", False)
    assert "come as mp3" in survey.notes[0]
    with pytest.raises(UnusableInputError, match="6 channels"):
        AudioCarrier().survey(studio.save("surround", np.tile(samples[:RATE], 3)), assembled=True)
