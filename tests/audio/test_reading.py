from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

from dyetrace.audio.align import search
from dyetrace.audio.carrier import locating, sampling
from dyetrace.audio.common import waveform
from dyetrace.audio.plugin import AudioCarrier
from dyetrace.audio.synthetic import RATE, compose
from dyetrace.core import scratch_space


def noisy(samples, snr_db):
    noise = np.random.default_rng(0).standard_normal(samples.shape)
    return samples + noise * samples.std() * 10 ** (-snr_db / 20)


def gain(symbols, truth):
    precisions = 1 / symbols.variances
    return np.sum(precisions * truth * symbols.values) / np.sum(precisions * truth**2)


def cut(samples, start, stop):
    return samples[round(start * RATE) : round(stop * RATE)]


@pytest.mark.parametrize("strength", [1, 2])
def test_an_intact_mark_reads_as_plus_or_minus_one(studio, song, strength):
    studio = replace(studio, parameters=replace(studio.parameters, strength=strength))
    symbols = studio.read(song, studio.render(song)).symbols
    np.testing.assert_array_equal(symbols.values > 0, studio.codeword)
    assert gain(symbols, 2.0 * studio.codeword - 1) == pytest.approx(1, abs=0.1)


def test_an_average_of_two_copies_reads_as_the_average_of_their_symbols(studio, song):
    average = (studio.marked(song) + studio.marked(song, studio.other_codeword)) / 2
    truth = 1.0 * studio.codeword + studio.other_codeword - 1
    assert np.std(studio.read(song, average).symbols.values - truth) < 0.15


def test_the_master_itself_reads_as_zero(studio, song):
    symbols = studio.read(song, song).symbols
    assert np.abs(symbols.values).max() < 0.1
    assert np.all((symbols.variances > 1e-5) & (symbols.variances < 0.05))


@pytest.mark.parametrize("snr_db", [10, 25])
def test_variances_match_the_noise(studio, song, samples, snr_db):
    symbols = studio.read(song, noisy(samples, snr_db)).symbols
    deviations = (symbols.values / np.sqrt(symbols.variances))[symbols.read]
    assert deviations.mean() == pytest.approx(0, abs=0.1)
    assert deviations.std() == pytest.approx(1, abs=0.1)


def test_a_wrong_key_reads_nothing(studio, song):
    stranger = replace(studio, parameters=replace(studio.parameters, key=b"another key"))
    assert abs(stranger.clarity(song, studio.render(song))) < 4


def test_other_sounds_are_not_the_master(studio, song):
    compose(studio.folder / "other", seconds=10, seed=1)
    hiss = np.random.default_rng(0).uniform(-0.5, 0.5, 3 * RATE)
    for leak in (studio.folder / "other", hiss, np.zeros(3 * RATE), hiss[:100], hiss[:0]):
        assert studio.read(song, leak) is None


def test_shuffled_cuts_are_located(studio, song):
    copy = studio.marked(song)
    reading = studio.read(song, np.concatenate([cut(copy, 6.123, 8.623), cut(copy, 1.5, 4)]))
    offsets = [part["master_start"] - part["leak_start"] for part in reading.alignment["stretches"]]
    assert offsets == pytest.approx([6.123, -1], abs=0.005)
    assert reading.alignment["matched_seconds"] == pytest.approx(5, abs=0.4)
    assert reading.symbols.clarity(studio.codeword) > 50


@pytest.mark.parametrize("speed", [0.82, 0.97, 1.004, 1.23])
def test_a_change_of_speed_is_undone(studio, song, speed):
    reading = studio.read(song, soxr.resample(cut(studio.marked(song), 2, 8), RATE * speed, RATE))
    assert reading.alignment["speed"] == pytest.approx(speed, abs=0.001)
    assert reading.alignment["pitch"] == pytest.approx(speed, abs=0.001)
    assert reading.symbols.clarity(studio.codeword) > 50


def test_a_change_of_tempo_is_undone(studio, song):
    grain, copy = 1764, studio.marked(song)
    kept = np.arange(len(copy)) % grain < grain * 0.9
    reading = studio.read(song, copy[kept])
    assert reading.alignment["speed"] == pytest.approx(1 / 0.9, abs=0.005)
    assert reading.symbols.clarity(studio.codeword) > 15


def test_a_copy_played_in_a_room_is_read(studio, song):
    time = np.arange(RATE // 3) / RATE
    echoes = np.random.default_rng(0).standard_normal(len(time)) * 10 ** (-9 * time)
    echoes /= np.linalg.norm(echoes)
    echoes[0] = 1
    assert studio.clarity(song, signal.fftconvolve(studio.marked(song).mean(axis=1), echoes) / 2) > 12


def test_what_is_not_the_master_is_an_erasure(studio, song):
    leak = studio.marked(song)
    leak[3 * RATE : 7 * RATE] = np.random.default_rng(0).normal(0, leak.std(), (4 * RATE, 2))
    reading = studio.read(song, leak)
    assert reading.alignment["matched_seconds"] < 7.5
    assert gain(reading.symbols, 2.0 * studio.codeword - 1) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("piece_frames", [sampling.PIECE_FRAMES, 130])
def test_a_repeat_is_no_new_evidence(studio, song, monkeypatch, piece_frames):
    monkeypatch.setattr(sampling, "PIECE_FRAMES", piece_frames)
    clip = noisy(cut(studio.marked(song), 2, 6), 20)
    once, thrice = (studio.read(song, leak).symbols for leak in (clip, np.tile(clip, (3, 1))))
    assert np.sum(1 / thrice.variances) == pytest.approx(np.sum(1 / once.variances), rel=0.25)


def test_the_right_repeat_of_a_loop_is_found(studio, samples):
    master = studio.save("master", np.tile(cut(samples, 0, 2.1), (6, 1)))
    copy = studio.marked(master)
    for start in (2.3, 8.6):
        reading = studio.read(master, cut(copy, start, start + 1.8))
        assert reading.alignment["stretches"][0]["master_start"] == pytest.approx(start, abs=0.1)


def test_a_loop_with_too_many_repeats_is_never_read_at_a_wrong_one(studio, samples, monkeypatch):
    monkeypatch.setattr(locating, "MOST_RIVALS", 2)
    loop = np.tile(cut(samples, 0, 2.1), (6, 1))
    assert not studio.read(studio.save("master", loop), cut(loop, 2.3, 4.1)).symbols.read.any()


def test_a_short_clip_is_found_in_a_master_that_must_be_narrowed_down(studio, monkeypatch):
    monkeypatch.setattr(search, "SHORTLIST_SECTIONS", 2)
    master = studio.folder / "master"
    compose(master, seconds=45, seed=2)
    reading = studio.read(master, cut(studio.marked(master), 31.7, 34.2))
    assert reading.alignment["stretches"][0]["master_start"] == pytest.approx(31.7, abs=0.1)
    assert reading.symbols.clarity(studio.codeword) > 30


def test_the_simulated_channel_keeps_the_middle_and_passes_the_trial(studio, song):
    audio, degraded = AudioCarrier(), studio.folder / "degraded"
    audio.simulate_channel(studio.render(song), degraded, keep=0.5)
    reading = studio.read(song, degraded)
    assert soundfile.info(degraded).duration == pytest.approx(5, abs=0.05)
    assert reading.alignment["stretches"][0]["master_start"] == pytest.approx(2.5, abs=0.1)
    assert reading.symbols.clarity(studio.codeword) > audio.trials[0].clarity


def test_a_small_file_that_would_overfill_the_scratch_space_is_refused_before_it_is_decoded(
    tmp_path, monkeypatch
):
    soundfile.write(tmp_path / "silence", np.zeros((8_000 * 100, 8), np.int16), 8_000, format="FLAC")
    monkeypatch.setattr(waveform.decode, "blocks", None)
    with (
        scratch_space.managed_by(lambda size, held: scratch_space.require_free(size + held, 2**26)),
        pytest.raises(scratch_space.NoRoomError, match=r"needs 49\."),
        AudioCarrier().finder.examine(tmp_path / "silence"),
    ):
        pass


def test_decoding_stops_when_there_is_no_more_scratch_space(song, monkeypatch):
    monkeypatch.setattr(waveform, "HELD_BYTES", 2**18)
    monkeypatch.setattr(waveform, "RESERVED_BYTES", 2**19)
    with (
        scratch_space.managed_by(lambda size, held: scratch_space.require_free(size + held, 2**24 + 2**19)),
        pytest.raises(scratch_space.NoRoomError),
        AudioCarrier().finder.examine(song),
    ):
        pass
