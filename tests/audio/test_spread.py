import hashlib
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from scipy import fft, linalg, signal

from dyetrace.audio.blind.marker import OPENING_SECONDS, AudioMarker
from dyetrace.audio.blind.spread import Spread, carrier, embedding, ica, lpc, ripples
from dyetrace.audio.blind.spread.masking import Masking
from dyetrace.audio.common import waveform
from dyetrace.audio.identify import leak
from dyetrace.audio.synthetic import RATE as SONG_RATE
from dyetrace.codes.payload.detection import Detection, symbols
from dyetrace.interfaces.finder import Content
from dyetrace.interfaces.marker import Mark
from tests.audio.files import embed_unchecked

KEY, PAYLOAD, LONG_PAYLOAD = b"a key", b"64 bits!", b"128 bits, twice!"
MARKER = AudioMarker({"spread": Spread()})
RATE = waveform.RATE


def mark_of(payload=PAYLOAD, strength=1.0):
    return Mark("spread", KEY, symbols(KEY, "spread", payload), strength)


def rumble(seconds, seed=0):
    """Noise that falls with frequency, as most sound does."""
    white = np.random.default_rng(seed).standard_normal(round(seconds * RATE))
    return 0.02 * signal.lfilter([1], [1, -0.97], white)


def decibels(samples, change):
    return 10 * np.log10(np.sum(samples**2) / np.sum(change**2))


@dataclass(frozen=True)
class SpreadKit:
    """Marks and reads arrays of samples by way of 16-bit files."""

    folder: Path

    def file(self, samples, rate=RATE):
        soundfile.write(self.folder / "sound", samples, rate, "PCM_16", format="WAV")
        return self.folder / "sound"

    def mark(self, samples, rate=RATE, payload=PAYLOAD, strength=1.0):
        embed_unchecked(self.file(samples, rate), mark_of(payload, strength), self.folder / "marked")
        return soundfile.read(self.folder / "marked")[0]

    def finds(self, samples, rate=RATE, key=KEY, wanted=None):
        detection = Detection(key, wanted)
        MARKER.search(
            samples if isinstance(samples, Path) else self.file(samples, rate), ["spread"], detection
        )
        return {find.payload: find for find in detection.finds.values()}

    def alignment(self, samples):
        finds = self.finds(samples)
        assert set(finds) == {PAYLOAD}
        return finds[PAYLOAD].alignment


@pytest.fixture(scope="module")
def spread(tmp_path_factory):
    return SpreadKit(tmp_path_factory.mktemp("spread"))


@pytest.fixture(scope="module")
def tune(samples):
    return soxr.resample(samples.mean(axis=1), SONG_RATE, RATE)


@pytest.fixture(scope="module")
def marked(spread, tune):
    return spread.mark(tune)


@pytest.fixture(scope="module")
def marked_rumble(spread):
    return spread.mark(rumble(26))


def test_the_carriers_are_those_of_marks_already_sent_out():
    layout, cells = carrier.layout(KEY), ripples.cells(KEY)
    turns = [np.angle(lines.phases) * 128 / np.pi for lines in (layout.symbols, layout.pilot)]
    parts = [layout.symbols.numbers, layout.pilot.numbers, *turns, cells.positions, cells.signs]
    numbers = np.rint(np.concatenate([part.ravel() for part in parts])).astype(int) % 2**20
    assert hashlib.sha256(numbers.astype("<u4").tobytes()).hexdigest()[:16] == "cec89fa8aeac8ab5"


def test_a_mark_is_faint_and_reads_after_mp3(spread, song):
    measures = MARKER.host(song).embed(mark_of(), spread.folder / "mp3", "mp3")
    assert measures["snr_db"] > 25
    assert spread.finds(spread.folder / "mp3")[PAYLOAD].clarity > 30


def test_another_key_and_the_master_give_nothing(spread, tune, marked):
    assert not spread.finds(marked, key=b"another key")
    assert not spread.finds(tune)


@pytest.mark.parametrize("length", [1, RATE // 4, RATE])
@pytest.mark.parametrize("level", [0.0, 0.5])
def test_tiny_silent_and_constant_files_give_nothing(spread, length, level):
    assert len(spread.mark(np.full(length, level))) == length
    assert not spread.finds(np.full(length, level))


def test_digital_silence_stays_zero(spread, tune):
    gapped = np.concatenate([np.zeros(RATE), tune[: 3 * RATE], np.zeros(RATE // 50), tune[3 * RATE :]])
    result = spread.mark(gapped)
    assert not result[:RATE].any()
    assert not result[4 * RATE : 4 * RATE + RATE // 50].any()
    assert PAYLOAD in spread.finds(result, wanted=PAYLOAD)


def test_the_mark_does_not_depend_on_how_the_sound_is_cut_into_blocks(tune):
    whole = tune[None].astype(np.float32)
    one, many = (
        np.concatenate([added for _, added in embedding.signal(blocks, RATE, mark_of())], axis=1)
        for blocks in ([whole], np.array_split(whole, 37, axis=1))
    )
    assert one.shape == whole.shape
    np.testing.assert_array_equal(one, many)


@pytest.mark.parametrize(
    ("rate", "channels"),
    [
        (8_000, [1]),
        (22_051, [0, 1]),
        (48_000, [1, -1]),
        (11_025, [0, 1, -1]),
        (192_000, [1]),
        (16_000, [1, 1, 0.5, 0.1, -0.9, 0.5, 0, 0.3]),
    ],
)
def test_any_rate_and_any_channels_carry_128_bits(spread, tune, rate, channels):
    master = np.outer(soxr.resample(tune[: 4 * RATE], RATE, rate), channels)
    result = spread.mark(master, rate, LONG_PAYLOAD).reshape(master.shape)
    assert LONG_PAYLOAD in spread.finds(result, rate, wanted=LONG_PAYLOAD)
    for before, after in zip(master.T, result.T, strict=True):
        assert decibels(before, after - before) > 25 if before.any() else not after.any()


def test_opposed_channels_do_not_leave_the_mark_alone_in_their_sum(spread, tune):
    result = spread.mark(np.outer(tune, [1, -1]))
    assert decibels(tune, result.sum(axis=1)) > 60


@pytest.mark.parametrize(
    "sound",
    [
        lambda time: np.random.default_rng(0).normal(0, 0.1, len(time)),
        lambda time: np.random.default_rng(0).normal(0, 1e-4, len(time)),
        lambda time: 0.5 * np.sin(2 * np.pi * 50 * time),
        lambda time: 0.5 * np.sin(2 * np.pi * 1000 * time),
    ],
    ids=["hiss", "faint hiss", "hum", "tone"],
)
def test_eight_seconds_of_the_barest_sound_read_back_at_some_strength(spread, sound):
    master = sound(np.arange(8 * 8000) / 8000)
    results = (spread.mark(master, 8000, LONG_PAYLOAD, trial.strength) for trial in Spread.trials[::-1])
    assert any(spread.finds(result, 8000, wanted=LONG_PAYLOAD) for result in results)


def test_a_long_silent_opening_does_not_stop_the_read_back(spread, tune):
    result = spread.mark(np.append(np.zeros(33 * RATE), tune))
    assert PAYLOAD in spread.finds(result, wanted=PAYLOAD)


def test_a_clear_mark_is_read_back_from_the_opening_alone(spread, tune):
    find = spread.finds(spread.mark(np.tile(tune, 2)), wanted=PAYLOAD)[PAYLOAD]
    assert find.clarity >= Spread.trials[0].clarity
    assert find.alignment["end_seconds"] <= OPENING_SECONDS[0]


@pytest.mark.parametrize(("rate", "channels"), [(8_000, [1]), (44_101, [1, -1]), (96_000, [0, 1])])
def test_the_fingerprint_that_is_taken_while_marking_matches_at_any_rate(spread, tune, rate, channels):
    master = spread.file(np.outer(soxr.resample(tune[: 4 * RATE], RATE, rate), channels), rate)
    host = MARKER.host(master, fingerprinted=True)
    host.embed(mark_of(), spread.folder / "marked", "wav")
    master.unlink()  # it is not decoded again
    with leak.examine(spread.folder / "marked") as leaked:
        assert leaked.resembles(host.fingerprint()) == Content.MATCHES


def test_two_seconds_read_with_their_polarity_inverted(spread, marked):
    assert spread.alignment(-marked[51_234 : 51_234 + 2 * RATE])["speed"] == 1


@pytest.mark.parametrize("speed", [0.8, 1.0437, 1.25])
def test_a_change_of_speed_is_measured_and_undone(spread, marked, speed):
    alignment = spread.alignment(soxr.resample(marked[12_345:], RATE * speed, RATE))
    assert alignment["speed"] == alignment["pitch"] == pytest.approx(speed, abs=2e-5)


def test_a_drift_is_undone_where_the_mark_is_too_faint_to_show_its_lines(spread, marked_rumble):
    drowned = soxr.resample(marked_rumble, RATE * 1.0004, RATE)
    drowned = (drowned + 3 * rumble(26, seed=1)[: len(drowned)]) / 3
    assert spread.alignment(drowned)["speed"] == pytest.approx(1.0004, abs=1e-5)


def test_a_room_with_a_loud_echo_and_a_small_loudspeaker_is_read(spread, marked):
    time = np.arange(RATE // 3) / RATE
    response = np.random.default_rng(0).standard_normal(len(time)) * 10 ** (-9 * time)
    response /= np.linalg.norm(response)
    response[[0, 1500]] = 1, -0.8
    speaker = signal.butter(4, [300, 3400], "bandpass", fs=RATE, output="sos")
    assert spread.alignment(signal.sosfilt(speaker, signal.fftconvolve(marked, response)) / 3)


def test_shuffled_pieces_that_are_too_faint_alone_are_summed(spread, marked_rumble):
    drowned = (marked_rumble + 1.3 * rumble(26, seed=1)) / 2
    pieces = [
        drowned[start : start + 2 * RATE] for start in np.random.default_rng(0).permutation(10) * 40_001
    ]
    assert not any(spread.finds(piece) for piece in pieces[:3])
    assert spread.alignment(np.concatenate(pieces))


@pytest.mark.parametrize(("tempo", "pitch"), [(1.13, 1), (0.95, 1.09)])
def test_tempo_and_pitch_are_found_apart_from_each_other(spread, marked_rumble, tempo, pitch):
    source, hop = soxr.resample(marked_rumble, RATE * pitch, RATE), 384
    starts = np.arange(0, len(source) - 2 * hop, hop * tempo / pitch).astype(int)
    grains = source[starts[:, None] + np.arange(2 * hop)] * signal.windows.cosine(2 * hop)
    alignment = spread.alignment((grains[:-1, hop:] + grains[1:, :hop]).ravel())
    assert (alignment["speed"], alignment["pitch"]) == pytest.approx((tempo, pitch), abs=3e-3)


def test_a_marked_stretch_is_placed_in_a_long_file(spread, marked):
    alignment = spread.alignment(np.concatenate([rumble(61), marked, rumble(30, seed=1)]))
    assert (alignment["start_seconds"], alignment["end_seconds"]) == pytest.approx((61, 71), abs=1)


def test_marking_takes_no_more_memory_for_a_longer_file(spread):
    peaks = []
    for seconds in (30, 300):
        master = spread.file(rumble(seconds))
        tracemalloc.start()
        MARKER.host(master).embed(mark_of(), spread.folder / "marked", "wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_joined_files_and_a_file_marked_twice_give_both_payloads(spread, tune, marked):
    joined = np.append(marked, spread.mark(tune[: 3 * RATE], payload=LONG_PAYLOAD))
    for both in (joined, spread.mark(marked, payload=LONG_PAYLOAD)):
        assert set(spread.finds(both)) == {PAYLOAD, LONG_PAYLOAD}


def test_a_copy_of_a_marked_master_holds_both(spread, studio, marked):
    master = studio.save("master", marked, RATE)
    copy = studio.render(master)
    assert PAYLOAD in spread.finds(copy)
    assert studio.clarity(master, copy) > 25


def test_a_marked_copy_holds_both(spread, studio, tune):
    master = studio.save("master", tune, RATE)
    both = spread.mark(studio.marked(master))
    assert PAYLOAD in spread.finds(both)
    assert studio.clarity(master, both, RATE) > 25


def test_noise_hides_more_than_a_tone_and_both_hide_more_above_than_below():
    hertz = np.arange(240) * 31.25
    tone, noise = np.zeros((2, 2, len(hertz)), np.float32)
    tone[:, 64], noise[:, 60:69] = 9e-3, 1e-3
    by_tone, by_noise = (
        Masking(hertz).hidden(powers, np.full(2, 1e3, np.float32))[0] for powers in (tone, noise)
    )
    assert by_noise[64] > 2 * by_tone[64]
    for hidden in (by_tone, by_noise):
        assert hidden[64] > hidden[88] > 10 * hidden[46]
        assert 0 < hidden[200] < 1e-6 * hidden[64]


def test_the_prediction_filter_solves_the_normal_equations():
    frame = rumble(0.064) * signal.windows.cosine(1024)
    correlations = fft.irfft(np.abs(fft.rfft(frame)) ** 2)[: lpc.ORDER + 1]
    found = lpc.error_filters(np.abs(fft.rfft(frame)) ** 2)
    expected = linalg.solve_toeplitz(correlations[:-1], correlations[1:])
    np.testing.assert_allclose(-found[1:] / found[0], expected, atol=1e-5)


def test_ica_beats_the_mean_of_its_sensors_on_a_spiky_host_and_learns_which_is_empty():
    rng = np.random.default_rng(0)
    mark = rng.standard_normal(20_000)
    sensors = rng.standard_t(2, (4, len(mark))) + np.outer([0.7, 0.7, 0.7, 0], mark)
    estimates = (
        sensors.mean(axis=0),
        *(ica.mark(sensors, np.ones_like(sensors), sweeps) for sweeps in (1, 30)),
    )
    plain, first, learnt = (np.corrcoef(estimate, mark)[0, 1] for estimate in estimates)
    assert learnt > 1.05 * first > 1.3 * plain
