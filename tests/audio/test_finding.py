from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

from dyetrace.audio.align import search
from dyetrace.audio.carrier import hints, locating, sampling
from dyetrace.audio.common.waveform import HOP_SECONDS
from dyetrace.audio.identify import fingerprint, peaks
from dyetrace.audio.identify.finder import AudioFinder
from dyetrace.audio.plugin import AudioCarrier
from dyetrace.audio.synthetic import FILLER_RATE as RATE
from dyetrace.audio.synthetic import compose, filler
from dyetrace.errors import UnsupportedMediaError
from dyetrace.formats.audio import decode
from dyetrace.interfaces.candidates import MemoryIndex
from dyetrace.interfaces.finder import Content
from dyetrace.registry import MARKERS

CARRIER, FINDER = AudioCarrier(), AudioFinder()
ASSETS, SECONDS = 12, 12


@dataclass(frozen=True)
class Catalogue:
    masters: list[Path]
    index: MemoryIndex

    def sound(self, asset):
        return soundfile.read(self.masters[asset])[0]


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogue")
    masters = [folder / str(number) for number in range(ASSETS)]
    for number, master in enumerate(masters):
        filler(master, number, seconds=SECONDS)
    return Catalogue(masters, index_of(*masters))


@pytest.fixture
def examine(studio):
    return lambda samples: FINDER.examine(studio.save("leak", samples, RATE))


@pytest.fixture
def decoded(monkeypatch):
    """How many seconds each call has decoded."""
    seconds, blocks = [], decode.blocks

    def counted(recording, **options):
        seconds.append(0)
        for block in blocks(recording, **options):
            seconds[-1] += block.shape[1] / recording.rate
            yield block

    monkeypatch.setattr(decode, "blocks", counted)
    return seconds


def index_of(*masters):
    return MemoryIndex(FINDER.landmarks(master) for master in masters)


def part(samples, start, stop):
    return samples[round(start * RATE) : round(stop * RATE)]


def hiss(seconds, level=0.1):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE))


def at_speed(samples, speed):
    return soxr.resample(samples, RATE * speed, RATE)


def at_tempo(samples, tempo):
    starts = np.arange(0, len(samples) - 800, 800 * tempo).astype(int)
    return samples[starts[:, None] + np.arange(800)].ravel()


def in_a_room(samples):
    echoes = hiss(0.4) * np.logspace(0, -3, round(0.4 * RATE))
    return (samples + signal.fftconvolve(samples, echoes / np.linalg.norm(echoes))[: len(samples)]) / 3


def under_a_voice(samples):
    time = np.arange(len(samples)) / RATE
    buzz = signal.sawtooth(2 * np.pi * 160 * time + 60 * np.sin(5 * time)) * np.sin(9 * time) ** 2
    return (samples + buzz * samples.std() / buzz.std()) / 2


DAMAGE = {
    "none": lambda x: x,
    "quiet": lambda x: x / 100,
    "two seconds": lambda x: part(x, 5.01, 7.01),
    "shuffled": lambda x: np.concatenate([part(x, start, start + 2) for start in (7, 1, 9.5, 4)]),
    "faster": lambda x: at_speed(x, 1.23),
    "slower": lambda x: at_speed(x, 0.82),
    "tempo": lambda x: at_tempo(x, 1.15),
    "pitch": lambda x: at_tempo(at_speed(x, 0.92), 1 / 0.92),
    "higher and slower": lambda x: at_tempo(at_speed(x, 1.12), 0.78),
    "room": in_a_room,
    "voice": under_a_voice,
    "noise": lambda x: (x + hiss(SECONDS, x.std())) / 2,
    "opposed channels": lambda x: np.stack([x, -x], axis=1),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_leak_gives_its_asset_first_and_matches_its_fingerprint(catalogue, examine, damage):
    with examine(DAMAGE[damage](catalogue.sound(3))) as leak:
        best, *others = leak.candidates(catalogue.index)
        assert best.asset == 3
        assert all(other.score < 1 for other in others)
        assert leak.resembles(MARKERS["audio"].host(catalogue.masters[3]).fingerprint()) == Content.MATCHES


def test_a_clear_leak_asks_little_of_the_index_and_gives_one_candidate(catalogue, examine):
    asked = []
    with examine(catalogue.sound(3)) as leak:
        candidates = leak.candidates(lambda keys: asked.append(len(keys)) or catalogue.index(keys))
    assert len(candidates) == 1
    assert sum(asked) < 2600


def test_unrelated_sound_is_read_as_no_asset_and_differs(catalogue, studio):
    filler(stranger := studio.folder / "stranger", ASSETS, seconds=SECONDS)
    with FINDER.examine(stranger) as leak:
        candidates = leak.candidates(catalogue.index)
        assert len(candidates) <= 3
        assert not any(
            CARRIER.read(leak, catalogue.masters[c.asset], studio.parameters, c.hint) for c in candidates
        )
        assert leak.resembles(MARKERS["audio"].host(catalogue.masters[0]).fingerprint()) == Content.DIFFERS


def test_another_tune_on_the_same_instruments_differs(studio, song):
    compose(other := studio.folder / "other", seconds=4, seed=1)
    with FINDER.examine(other) as leak:
        assert leak.resembles(MARKERS["audio"].host(song).fingerprint()) == Content.DIFFERS


@pytest.mark.parametrize("samples", [np.zeros(0), hiss(0.01), hiss(1), np.zeros(5 * RATE)], ids=len)
def test_too_little_sound_gives_no_candidate_and_cannot_be_judged(catalogue, examine, samples):
    with examine(samples) as leak:
        assert leak.candidates(catalogue.index) == []
        assert leak.resembles(MARKERS["audio"].host(catalogue.masters[0]).fingerprint()) == Content.UNKNOWN


def test_a_master_with_hardly_any_landmarks_is_found_by_its_length(catalogue, studio, examine):
    seconds = np.arange(3 * RATE) / RATE
    beeps = 0.5 * np.sin(2 * np.pi * 880 * seconds) * (seconds % 2 < 0.2)
    index = index_of(catalogue.masters[0], studio.save("beeps", beeps, RATE))
    for sound, assets in (beeps, [1]), (np.tile(beeps, 4), []), (catalogue.sound(0)[: 3 * RATE], [0]):
        with examine(sound) as leak:
            assert [each.asset for each in leak.candidates(index)] == assets


@pytest.mark.parametrize("level", [0, 0.5])
def test_silence_or_a_steady_tone_is_never_said_to_differ(studio, examine, level):
    tone = level * np.sin(2 * np.pi * 440 * np.arange(6 * RATE) / RATE)
    with examine(tone + hiss(6, 0.05)) as leak:
        assert (
            leak.resembles(MARKERS["audio"].host(studio.save("tone", tone, RATE)).fingerprint())
            != Content.DIFFERS
        )


def test_a_long_recording_has_a_thinner_fingerprint_that_still_matches(catalogue, examine, monkeypatch):
    whole = MARKERS["audio"].host(catalogue.masters[3]).fingerprint()
    monkeypatch.setattr(fingerprint, "WHOLE_SECONDS", 1)
    thinned = MARKERS["audio"].host(catalogue.masters[3]).fingerprint()
    assert 1.5 * len(thinned) < len(whole) < 100 * SECONDS
    with examine(part(catalogue.sound(3), 3, 9)) as leak:
        assert leak.resembles(thinned) == Content.MATCHES


def test_landmarks_do_not_depend_on_where_the_pieces_end(catalogue, monkeypatch):
    whole = index_of(catalogue.masters[0]).table
    monkeypatch.setattr(peaks, "PIECE_FRAMES", 70)
    cut = index_of(catalogue.masters[0]).table
    assert whole.min() >= 0
    assert 45 < catalogue.index.table.shape[1] / (ASSETS * SECONDS) < 60
    assert len(set(map(tuple, whole.T)) ^ set(map(tuple, cut.T))) < 0.01 * whole.shape[1]


def test_a_file_that_is_not_sound_is_refused(tmp_path):
    (tmp_path / "file").write_text("not sound")
    with pytest.raises(UnsupportedMediaError):
        MARKERS["audio"].host(tmp_path / "file").fingerprint()


def test_a_twin_and_a_remaster_are_candidates_too(catalogue, studio, examine):
    remaster = studio.save("remaster", np.tanh(signal.lfilter([1.5, -1.2], 1, catalogue.sound(3))), RATE)
    index = index_of(catalogue.masters[3], catalogue.masters[4], remaster, catalogue.masters[3])
    with examine(part(catalogue.sound(3), 2, 7)) as leak:
        assert {candidate.asset for candidate in leak.candidates(index)} == {0, 2, 3}


def test_two_equally_loud_recordings_at_once_are_both_found(catalogue, examine):
    with examine(sum(0.05 * sound / sound.std() for sound in map(catalogue.sound, (1, 2)))) as leak:
        assert {candidate.asset for candidate in leak.candidates(catalogue.index)} == {1, 2}


def test_an_album_gives_every_track_and_each_is_read_only_near_its_place(
    catalogue, studio, examine, monkeypatch
):
    tracks = [catalogue.sound(asset) for asset in range(8)]
    tracks[2], tracks[7] = at_speed(tracks[2], 1.2), studio.marked(catalogue.masters[7])[:, 0]
    searched, find = [], search.CoarseAligner.find
    monkeypatch.setattr(search.CoarseAligner, "find", lambda *a, **k: searched.append(1) or find(*a, **k))
    with examine(np.concatenate(tracks)) as leak:
        found = {candidate.asset: candidate.hint for candidate in leak.candidates(catalogue.index)}
        [reading] = CARRIER.read(leak, catalogue.masters[7], studio.parameters, found[7])
    assert set(found) == set(range(8))
    assert reading.alignment["stretches"][0]["leak_start"] == pytest.approx(82, abs=0.2)
    assert reading.symbols.clarity(studio.codeword) > 30
    assert len(searched) == 1


def test_a_clip_of_a_long_master_is_read_from_an_excerpt(studio, examine, decoded):
    filler(master := studio.folder / "master", 100, seconds=140)
    index, clip = index_of(master), at_speed(part(studio.marked(master), 101.3, 105), 1.1)
    with examine(clip) as leak:
        [candidate] = leak.candidates(index)
        decoded.clear()
        [reading] = CARRIER.read(leak, master, studio.parameters, candidate.hint)
    assert sum(decoded) < 70
    assert reading.alignment["stretches"][0]["master_start"] == pytest.approx(101.3, abs=0.1)
    assert reading.alignment["speed"] == pytest.approx(1.1, abs=0.002)
    assert reading.symbols.clarity(studio.codeword) > 20


@pytest.mark.parametrize("repeats", [0, 10], ids=["other music", "other repeats of a loop"])
def test_a_wrong_hint_is_followed_by_a_search_of_everything(catalogue, studio, examine, monkeypatch, repeats):
    monkeypatch.setattr(hints, "SHORT_MASTER_SECONDS", 0)
    bar = part(catalogue.sound(0), 0, 4.096)
    opening = np.tile(bar, repeats) if repeats else catalogue.sound(1)
    master = studio.save("master", np.concatenate([opening, hiss(120)[len(opening) :], bar]), RATE)
    indexed = studio.save("indexed", np.tile(bar, max(1, repeats)), RATE)
    with examine(part(studio.marked(master), 120, 124)) as leak:
        [candidate] = leak.candidates(index_of(indexed))
        [reading] = CARRIER.read(leak, master, studio.parameters, candidate.hint)
    assert reading.alignment["stretches"][0]["master_start"] == pytest.approx(120, abs=0.1)


@pytest.mark.parametrize(("episodes", "seconds"), [(150, 11), (500, 11), (500, 2)])
def test_every_episode_that_shares_an_intro_is_a_candidate(catalogue, examine, episodes, seconds):
    index = MemoryIndex([list(FINDER.landmarks(catalogue.masters[0]))] * episodes)
    with examine(part(catalogue.sound(0), 0.5, 0.5 + seconds)) as leak:
        assert len(leak.candidates(index)) == episodes


def test_every_short_edit_of_a_recording_is_a_candidate(catalogue, studio, examine):
    whole = np.concatenate([catalogue.sound(asset) for asset in range(3)])
    edits = [studio.save(f"edit-{n}", part(whole, 4 * n, 4 * n + 3.5), RATE) for n in range(8)]
    with examine(whole) as leak:
        assert len(leak.candidates(index_of(studio.save("whole", whole, RATE), *edits))) == 9


def test_an_episode_is_compared_with_a_long_relative_only_in_their_intro(
    catalogue, studio, examine, decoded, monkeypatch
):
    episode = np.concatenate([catalogue.sound(asset) for asset in range(6)])
    relative = studio.save("relative", np.concatenate([catalogue.sound(0), hiss(130)]), RATE)
    index = index_of(studio.save("episode", episode, RATE), relative)
    searched, find = [], search.CoarseAligner.find
    monkeypatch.setattr(
        search.CoarseAligner, "find", lambda *a, **k: searched.append(len(a[1])) or find(*a, **k)
    )
    with examine(episode) as leak:
        _, candidate = leak.candidates(index)
        decoded.clear()
        [reading] = CARRIER.read(leak, relative, studio.parameters, candidate.hint)
    assert reading.alignment["matched_seconds"] == pytest.approx(SECONDS, abs=0.5)
    assert sum(decoded) < 30
    assert sum(searched) * HOP_SECONDS < 17


def test_a_whole_copy_of_a_loop_is_followed_through_more_repeats_than_are_ever_compared(
    catalogue, studio, examine, monkeypatch
):
    monkeypatch.setattr(sampling, "PIECE_FRAMES", 250)
    monkeypatch.setattr(locating, "MOST_RIVALS", 1)
    master = studio.save("master", np.tile(part(catalogue.sound(0), 0, 4.1), 8), RATE)
    with examine(studio.marked(master)) as leak:
        [candidate] = leak.candidates(index_of(master))
        [reading] = CARRIER.read(leak, master, studio.parameters, candidate.hint)
    assert reading.alignment["matched_seconds"] > 30
    assert reading.symbols.clarity(studio.codeword) > 100
