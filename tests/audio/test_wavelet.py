import tracemalloc
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

from dyetrace.audio.blind.marker import AudioMarker
from dyetrace.audio.blind.spread import speed
from dyetrace.audio.blind.wavelet import Wavelet, frames, kfcm, packets
from dyetrace.audio.common import waveform
from dyetrace.audio.synthetic import RATE
from dyetrace.codes.payload.detection import Detection, symbols
from dyetrace.formats.audio import decode
from dyetrace.interfaces.marker import Mark
from dyetrace.registry import MARKERS
from tests.audio.files import embed_unchecked

KEY, PAYLOAD, LONG_PAYLOAD = b"a key", b"64 bits!", b"128 bits, twice!"
MARKER = AudioMarker({"wavelet": Wavelet()})
STRONGEST = Wavelet().trials[-1].strength
LOW_RATE = waveform.RATE


def noise(*shape, seed=0):
    return 0.1 * np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def tone(hertz, seconds=8, rate=RATE):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(seconds * rate) / rate)


def embed(master, target, payload=PAYLOAD, strength=1.0, format="wav"):
    mark = Mark("wavelet", KEY, symbols(KEY, "wavelet", payload), strength)
    return embed_unchecked(master, mark, target, format)["snr_db"]


def detect(file, key=KEY, wanted=None):
    detection = Detection(key, wanted)
    MARKER.search(file, ["wavelet"], detection)
    return {payload: find for (_, payload), find in detection.finds.items()}


@dataclass(frozen=True)
class WaveletKit:
    folder: Path

    def save(self, samples, rate=RATE, name="saved"):
        soundfile.write(self.folder / name, samples, rate, "PCM_16", format="WAV")
        return self.folder / name

    def marked(self, samples, rate=RATE, **options):
        embed(self.save(samples, rate), self.folder / "marked", **options)
        return soundfile.read(self.folder / "marked")[0]

    def detect(self, samples, rate=RATE, **options):
        return detect(self.save(samples, rate), **options)

    def reads_back(self, samples, rate, format):
        """Whether the strength of some trial gives a file that reads as clearly as that trial asks."""
        master, target = self.save(samples, rate), self.folder / "marked"
        for trial in Wavelet().trials:
            assert embed(master, target, LONG_PAYLOAD, trial.strength, format) > 22
            find = detect(target, wanted=LONG_PAYLOAD).get(LONG_PAYLOAD)
            if find and find.clarity >= trial.clarity:
                return True
        return False


@pytest.fixture
def wavelet(tmp_path):
    return WaveletKit(tmp_path)


@pytest.fixture(scope="module")
def marked(samples, tmp_path_factory):
    return WaveletKit(tmp_path_factory.mktemp("wavelet")).marked(samples)


def test_kernel_distances_are_those_to_the_centroids_in_the_feature_space():
    rng = np.random.default_rng(0)
    mapped = rng.standard_normal((20, 5))
    mapped /= np.linalg.norm(mapped, axis=1, keepdims=True)
    sample, degrees = mapped[:12], rng.dirichlet(np.ones(3), 12).T
    weights = degrees**kfcm.FUZZINESS
    centroids = weights @ sample / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(
        kfcm.distances(degrees, sample @ sample.T, sample @ mapped.T),
        np.sum((mapped - centroids[:, None]) ** 2, axis=2),
    )


def test_memberships_fall_with_squared_distance_and_sum_to_one():
    np.testing.assert_allclose(kfcm.memberships(np.array([[1.0], [2], [4]]))[:, 0], np.array([4, 2, 1]) / 7)


def test_clustering_a_sample_sorts_every_point_into_groups_of_unequal_size():
    groups = np.repeat([0, 1, 2], [500, 1200, 300])
    points = np.array([[0, 0], [10, 10], [20, 0]])[groups] + 10 * noise(len(groups), 2)
    np.testing.assert_array_equal(kfcm.cluster(points, 3).argmax(axis=0), groups)


def test_pauses_silence_and_frames_between_classes_are_left_out():
    levels = np.array([1, 0.2, 1, 0.2, 0.002] * 12 + [0, 0.025])
    strengths = frames.strengths((noise(len(levels), frames.FRAME) * levels[:, None]).ravel())
    assert not strengths[levels < 0.1].any()
    assert np.mean(strengths[levels > 0.1] > 0.9) > 0.9


def test_packets_give_back_the_sound_within_their_bands():
    sound = (tone(250, rate=LOW_RATE) + tone(3141.5, rate=LOW_RATE)).astype(np.float32)
    np.testing.assert_allclose(packets.synthesise(packets.analyse(sound)), sound, atol=1e-4)


def test_packets_are_reanalysed_as_if_they_had_been_made_into_sound():
    coefficients = noise(packets.BANDS, 4 * packets.FRAME_STEPS).view(np.complex64)
    expected = packets.analyse(packets.synthesise(coefficients))
    np.testing.assert_allclose(packets.reanalysed(coefficients), expected, atol=1e-5)


def test_a_find_spares_the_search_for_a_spread_mark_at_other_speeds(wavelet, marked):
    detection = Detection(KEY)
    with mock.patch.object(speed, "find") as find:
        MARKERS["audio"].search(wavelet.save(marked), ["spread", "wavelet"], detection)
    assert list(detection.finds) == [("wavelet", PAYLOAD)]
    find.assert_not_called()


def test_the_mark_is_faint_and_only_its_key_reads_it(wavelet, samples, marked):
    assert 10 * np.log10(np.sum(samples**2) / np.sum((marked - samples) ** 2)) > 24
    assert list(wavelet.detect(marked)) == [PAYLOAD]
    assert not wavelet.detect(marked, key=b"another key")
    assert not wavelet.detect(samples)


def compressed(samples):
    envelope = signal.lfilter([1e-3], [1, 1e-3 - 1], np.abs(samples).mean(axis=1))
    return 0.2 * samples / np.sqrt(envelope + 0.01)[:, None]


DAMAGE = {
    "cut": lambda samples: samples[123_457:][: 5 * RATE],
    "quiet mono": lambda samples: -0.02 * samples.mean(axis=1),
    "filter": lambda samples: signal.lfilter(*signal.butter(2, [300, 3400], "band", fs=RATE), samples, 0),
    "compressor": compressed,
    "noise": lambda samples: samples + noise(*samples.shape) * 10 * samples.std() * 10 ** (-25 / 20),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_mark_survives(wavelet, marked, damage):
    assert list(wavelet.detect(DAMAGE[damage](marked))) == [PAYLOAD]


def test_a_reader_that_chooses_other_frames_still_reads(wavelet, marked):
    def every_other(samples):
        return np.arange(len(samples) // frames.FRAME) % 2.0

    detection = Detection(KEY)
    AudioMarker({"wavelet": Wavelet(every_other)}).search(wavelet.save(marked), ["wavelet"], detection)
    assert list(detection.finds) == [("wavelet", PAYLOAD)]


def test_each_marked_stretch_in_other_sound_is_found_and_placed(wavelet, marked):
    first = soxr.resample(marked.mean(axis=1), RATE, LOW_RATE)
    second = wavelet.marked(noise(40 * LOW_RATE), LOW_RATE, payload=LONG_PAYLOAD)
    finds = wavelet.detect(np.concatenate([noise(777_777), first, second, noise(200_000)]), LOW_RATE)
    assert {payload: list(find.alignment.values()) for payload, find in finds.items()} == {
        PAYLOAD: pytest.approx([48.6, 58.6], abs=1),
        LONG_PAYLOAD: pytest.approx([58.6, 98.6], abs=1),
    }


def test_a_long_file_is_marked_throughout_in_bounded_memory(wavelet, monkeypatch):
    monkeypatch.setattr(waveform, "HELD_BYTES", 2**20)

    def peak_bytes(seconds):
        master = wavelet.save(noise(seconds * 8000), 8000)
        tracemalloc.start()
        embed(master, wavelet.folder / "long")
        detect(wavelet.folder / "long")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert 1.15 * peak_bytes(70) > peak_bytes(200)
    assert detect(wavelet.folder / "long", wanted=PAYLOAD)[PAYLOAD].alignment["end_seconds"] < 34
    long = soundfile.read(wavelet.folder / "long")[0]
    for second in (30, 129, 195):  # across two sections, across the dither's period, and at the end
        assert list(wavelet.detect(long[second * 8000 :][: 5 * 8000], 8000)) == [PAYLOAD]


@pytest.mark.parametrize(
    ("rate", "gains", "format"),
    [
        (8_000, [1], "mp3"),
        (22_050, [0, 1], "m4a"),
        (44_100, [1, -1], "mp3"),
        (192_000, [0.01], "wav"),
    ],
)
def test_eight_seconds_read_back_at_any_rate_and_panning(wavelet, samples, rate, gains, format):
    assert wavelet.reads_back(soxr.resample(samples[: 8 * RATE, :1], RATE, rate) * gains, rate, format)


@pytest.mark.parametrize("channels", range(3, 9))
def test_surround_sound_reads_back_after_a_downmix(wavelet, channels):
    assert wavelet.reads_back(noise(6 * 8000, channels), 8000, "mp3")


@pytest.mark.parametrize(("hertz", "format"), [(50, "wav"), (440, "mp3"), (1000, "m4a"), (10_000, "wav")])
def test_a_pure_tone_reads_back(wavelet, hertz, format):
    assert wavelet.reads_back(tone(hertz), RATE, format)


def test_digital_silence_stays_zero(wavelet, samples):
    gapped = samples * [1, 0]
    gapped[3 * RATE : 5 * RATE] = 0
    marked = wavelet.marked(gapped, strength=STRONGEST)
    assert not marked[3 * RATE : 5 * RATE].any()
    assert not marked[:, 1].any()
    assert list(wavelet.detect(marked)) == [PAYLOAD]


@pytest.mark.parametrize("sound", [noise(1), noise(3000), np.zeros(RATE), np.full(RATE, 0.5)])
def test_sound_that_can_hold_no_mark_keeps_its_length_and_reads_as_nothing(wavelet, sound):
    marked = wavelet.marked(sound, strength=STRONGEST)
    assert marked.shape == sound.shape
    assert not wavelet.detect(marked)


@pytest.mark.parametrize("trimmed", [0, 10_001])
def test_marking_again_reads_back_the_new_payload(wavelet, marked, trimmed):
    finds = wavelet.detect(wavelet.marked(marked[trimmed:], payload=LONG_PAYLOAD))
    assert max(finds.values(), key=lambda find: find.clarity).payload == LONG_PAYLOAD


def test_a_copy_of_a_marked_master_holds_both(wavelet, studio, marked):
    master = wavelet.save(marked)
    copy = studio.render(master)
    assert list(detect(copy)) == [PAYLOAD]
    assert studio.clarity(master, copy) > 25


def test_a_marked_copy_holds_both(wavelet, studio, song):
    embed(studio.render(song), wavelet.folder / "both")
    assert list(detect(wavelet.folder / "both")) == [PAYLOAD]
    assert studio.clarity(song, wavelet.folder / "both") > 25


def test_unmarked_sound_seldom_costs_a_decoding(wavelet):
    with waveform.spooled(decode.probe(wavelet.save(noise(30 * LOW_RATE), LOW_RATE))) as sound:
        assert sum(len(list(Wavelet().stretches(sound, bytes([key])))) for key in range(20)) <= 3
