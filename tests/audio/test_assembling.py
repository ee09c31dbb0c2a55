import io
from dataclasses import replace

import mutagen
import numpy as np
import pytest
import soundfile
import soxr

from dyetrace.audio import assembling
from dyetrace.audio.copies import AudioCopies
from dyetrace.audio.synthetic import RATE
from dyetrace.codes import accuse, tardos
from dyetrace.errors import DyetraceError, UnusableInputError
from dyetrace.media import assembly
from dyetrace.media.assembly import Assembly
from dyetrace.media.audio import decode, demuxing, encode, mp3


@pytest.fixture
def studio(studio):
    return replace(studio, carrier=replace(studio.carrier, assembled=True))


def prepared(studio, master):
    assembling.prepare(master, studio.carrier, studio.folder / "assembly")
    return Assembly(io.BytesIO((studio.folder / "assembly").read_bytes()))


def download(studio, pieces, codeword):
    (studio.folder / "download").write_bytes(b"".join(pieces.chunks(codeword)))
    return studio.folder / "download"


def decoded(file):
    return np.concatenate(list(decode.blocks(decode.probe(file))), axis=1)


def test_a_download_keeps_length_and_tags_and_is_what_render_gives(studio, jingle):
    master = studio.folder / "master"
    encode.write(decode.blocks(decode.probe(jingle)), decode.probe(jingle), master, "flac")
    tagged = mutagen.File(master)
    tagged.update({"TITLE": "Études", "CHAPTER000": "00:00:01.000", "CHAPTER000NAME": "One"})
    tagged.save()
    pieces = prepared(studio, master)
    copy = download(studio, pieces, studio.codeword)

    assert (pieces.format, pieces.size) == ("mp3", copy.stat().st_size)
    assert decoded(copy).shape == (2, 4 * RATE) == soundfile.read(copy)[0].T.shape
    tags = mutagen.File(copy).tags
    assert (tags["TIT2"], tags["CHAP:ch0"].start_time) == ("Études", 1000)
    assert studio.render(master, "mp3").read_bytes() == copy.read_bytes()
    assert studio.carrier.key not in (studio.folder / "assembly").read_bytes()


def test_ten_seconds_at_48_kilobits_name_one_buyer_of_many(studio, samples):
    master = studio.save("master", soxr.resample(samples[:, 0], RATE, 22_050), 22_050)
    ledger = tardos.draw_codewords(studio.carrier.biases, 2000, np.random.default_rng(0).bytes)
    copy = decode.probe(download(studio, prepared(studio, master), np.unpackbits(ledger[77]).astype(bool)))
    encode.write(decode.blocks(copy), copy, studio.folder / "leak", "mp3", bit_rate=48_000)
    symbols = studio.read(master, studio.folder / "leak").symbols
    leads = accuse.decode(symbols, studio.carrier.biases, [ledger]).leads
    assert [lead.place for lead in leads if lead.bound] == [77]


@pytest.mark.parametrize(("rate", "channels"), [(44_100, 2), (48_000, 1), (16_000, 2), (22_050, 1)])
def test_joins_add_no_error_even_among_sharp_attacks(studio, rate, channels):
    rng = np.random.default_rng(0)
    bursts = np.repeat(rng.random((300, channels)) ** 6, rate // 100, axis=0)
    master = studio.save("master", 0.2 * bursts * rng.standard_normal(bursts.shape), rate)
    pieces, errors, frames = prepared(studio, master), [], []
    for codeword in (np.zeros(1024, bool), np.ones(1024, bool), np.arange(1024) % 2 == 0):
        errors.append(np.sum((decoded(download(studio, pieces, codeword)) - decoded(master)) ** 2))
        with demuxing.opened(studio.folder / "download", "mp3") as opened:
            frames.append([bytes(packet) for packet in opened.demux(audio=0) if packet.size])
    assert errors[2] < 1.05 * max(errors[:2])
    assert not any(frame[4] for frame in frames[2])  # no frame begins in the bit reservoir
    chosen = np.equal(frames[1], frames[2])
    joins = np.flatnonzero(chosen[1:] != chosen[:-1]) + 1
    windows = np.array([list(map(mp3.opening_windows, variant)) for variant in frames[:2]])
    assert len(joins) > 25
    assert 0 < np.count_nonzero(windows) < windows.size
    np.testing.assert_array_equal(*windows[:, joins])


def test_any_range_is_that_part_of_the_whole(monkeypatch):
    monkeypatch.setattr(assembly, "CHUNK_BYTES", 4)
    stored = io.BytesIO()
    variants = io.BytesIO(b"abcdefghij"), io.BytesIO(b"ABCDEFGHIJ")
    assembly.write(stored, "mp3", b"head ", variants, np.array([2, 2, 5, 6, 10]), b" tail")
    pieces, codeword, whole = Assembly(stored), np.array([True, True, False]), b"head ABcdeFGHIJ tail"
    assert pieces.size == len(whole)
    for start in range(len(whole) + 2):
        for stop in range(start, len(whole) + 2):
            assert b"".join(pieces.chunks(codeword, start, stop)) == whole[start:stop]
    with pytest.raises(DyetraceError, match="truncated"):
        Assembly(io.BytesIO(stored.getvalue()[:-1]))


def test_other_formats_carry_the_same_symbols(studio, jingle):
    assert studio.clarity(jingle, studio.render(jingle, "flac")) > 25


def test_a_survey_says_what_assembling_costs(studio, samples, jingle):
    survey = AudioCopies().survey(jingle, assembled=True)
    assert (survey.format, survey.extent.scattered) == ("mp3", False)
    assert "come as mp3" in survey.notes[0]
    with pytest.raises(UnusableInputError, match="6 channels"):
        AudioCopies().survey(studio.save("surround", np.tile(samples[:RATE], 3)), assembled=True)
