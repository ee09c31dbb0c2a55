"""No copy is unlike its master: samples of every width, and channels from their own loudspeakers."""

import itertools
import struct

import numpy as np
import pytest
import soundfile

from dyetrace.formats.audio import decode, speakers
from dyetrace.formats.audio.formats import native_format
from tests.audio import lossless
from tests.audio.files import converted, decoded

RATE = 8_000
SPEAKERS = speakers.SPEAKERS.split()
EXTRA_CHUNKS = [(b"JUNK", bytes(27)), (b"APPL", b"odd size!"), (b"NAME", b"Take")]


def noise(rng, bits, channels, frames=None):
    return (
        rng.integers(-(2**31), 2**31, (frames or rng.integers(200, 600), channels)) >> 32 - bits << 32 - bits
    )


def drawn_file(rng, container):
    """A file's samples and bytes, and whether libsndfile reads its kind."""
    channels, width = int(rng.integers(1, 9)), int(rng.integers(1, 5))
    mask = int(sum(1 << rng.choice(len(SPEAKERS), channels, replace=False))) * int(rng.random() < 0.8)
    is_narrow = container != "aiff" and rng.random() < 0.4
    bits = int(rng.choice([8, 12, 16, 20, 24][: 2 * width - 1])) if is_narrow else 8 * width
    bits -= 4 * (container == "aiff" and width > 1 and rng.random() < 0.3)
    samples = noise(rng, bits, channels)
    if container == "flac":
        return samples, lossless.flac(samples, RATE, bits, mask), bits in (8, 16, 24)
    if container == "aiff":
        own = {8: [b"raw "], 24: [b"in24", b"42n1"], 32: [b"in32", b"23ni"]}.get(bits, [])
        types = [b"", b"NONE", b"twos", b"sowt", *own]
        chunks = lossless.aiff_chunks(
            samples, RATE, bits, types[rng.integers(len(types))], rng.choice([0, 6])
        )
        is_known = True
    else:
        is_extensible = rng.random() < 0.6
        chunks = lossless.wav_chunks(samples, RATE, width, bits, mask if is_extensible else None)
        is_known = is_extensible or bits > 8 * width - 8
    if container == "w64":
        return samples, lossless.wave64(chunks), False  # libsndfile takes its padding for samples
    description, sound = chunks
    chunks += EXTRA_CHUNKS[: rng.integers(4)]
    chunks = [chunks[place] for place in rng.permutation(len(chunks))]
    is_known &= chunks.index(description) < chunks.index(sound)
    return samples, (lossless.aiff if container == "aiff" else lossless.wav)(chunks), is_known


@pytest.mark.parametrize("container", ["wav", "w64", "aiff", "flac"])
def test_samples_are_read_and_written_as_libsndfile_reads_them(tmp_path, container):
    master = tmp_path / "master"
    for seed in range(40):
        samples, content, is_known = drawn_file(np.random.default_rng(seed), container)
        master.write_bytes(content)
        files = [master, converted(master, native_format(decode.probe(master)))]
        readings = [decoded(file).T for file in files]
        readings += [soundfile.read(file, always_2d=True)[0] for file in files if is_known]
        readings += [
            soundfile.read(converted(master, format), always_2d=True)[0] for format in ("aiff", "flac")
        ]
        for reading in readings:
            np.testing.assert_allclose(reading, samples / 2**31, rtol=0, atol=2**-23, err_msg=f"seed {seed}")


@pytest.mark.parametrize(("width", "bits", "mask"), [(3, 16, 4), (4, 24, 4), (4, 24, None), (4, 16, None)])
def test_a_master_in_wider_words_gives_a_copy_like_it_that_can_be_read(studio, samples, width, bits, mask):
    words = (samples[: 4 * 44_100, :1] * 2**31).astype(int) >> 32 - bits << 32 - bits
    (master := studio.folder / "master").write_bytes(
        lossless.wav(lossless.wav_chunks(words, 44_100, width, bits, mask))
    )
    copy = studio.render(master)
    assert copy.read_bytes()[:44] == master.read_bytes()[:44]
    assert np.std(decoded(copy) - decoded(master)) < 0.1 * np.std(decoded(master))
    assert studio.clarity(master, copy) > 25


def test_a_wrong_size_of_frame_does_not_widen_the_samples(tmp_path):
    samples = noise(np.random.default_rng(0), 16, 1, 400)
    (name, description), sound = lossless.wav_chunks(samples, RATE, 2, 16)
    (tmp_path / "file").write_bytes(lossless.wav([(name, description[:12] + b"\4\0\x10\0"), sound]))
    assert np.array_equal(decoded(tmp_path / "file").T, samples / 2**31)


@pytest.mark.parametrize("container", ["wav", "aiff"])
def test_corrected_files_can_be_entered_in_the_middle(tmp_path, container):
    samples = noise(np.random.default_rng(0), 16, 2, 8 * RATE)
    (tmp_path / "file").write_bytes(
        lossless.wav(lossless.wav_chunks(samples, RATE, 3, 16, 3))
        if container == "wav"
        else lossless.aiff(lossless.aiff_chunks(samples, RATE, 24, b"sowt"))
    )
    part = np.concatenate(list(decode.blocks(decode.probe(tmp_path / "file"), start=50_001)), axis=1)
    assert np.array_equal(part.T, samples[50_001:] / 2**31)


def tones(names):
    """Half a second, with a low tone for each speaker that lossy codecs keep even in LFE."""
    hertz = [40 + 4 * SPEAKERS.index(name) for name in names]
    return (0.2 * 2**15 * np.sin(2 * np.pi * np.outer(np.arange(24_000), hertz) / 48_000)).astype(int) << 16


def heard(file):
    """For each speaker of the master, those of the file from which its tone comes."""
    outputs = speakers._speakers(decode.probe(file).layout)
    levels = np.abs(np.fft.rfft(decoded(file)[:, 1024:13_024], axis=1))[:, 10:] / (0.2 * 6000)
    return {
        name: set(itertools.compress(outputs, levels[:, place] > 0.12)) for place, name in enumerate(SPEAKERS)
    }


@pytest.mark.parametrize("format", ["wav", "aiff", "flac", "alac", "mp3", "m4a", "ogg", "opus"])
@pytest.mark.parametrize(
    "layout",
    [
        "FL FR LFE",
        "FL FR BL BR",
        "FL FR FC BC",
        "FL FR FC LFE SL SR",
        "FL FR FC BC SL SR",
        "FL FR FC LFE BC SL SR",
        "FL FR FC LFE BL BR SL SR",
        "FL FR FC LFE BL BR FLC FRC",
        "FL FR FC LFE SL SR TFL TFR",
    ],
)
def test_each_channel_comes_from_its_own_loudspeaker_or_the_nearest(tmp_path, layout, format):
    names = layout.split()
    mask = sum(1 << SPEAKERS.index(name) for name in names)
    (tmp_path / "master").write_bytes(lossless.wav(lossless.wav_chunks(tones(names), 48_000, 2, 16, mask)))
    found = heard(converted(tmp_path / "master", format))
    for name in names:
        if format == "mp3":
            sides = {"L": {"FL"}, "R": {"FR"}, "C": {"FL", "FR"}, "E": set()}
            assert found[name] == sides[name.replace("LC", "L").replace("RC", "R")[-1]], name
        elif format in ("wav", "aiff", "flac"):
            assert found[name] == {name}
        else:
            nearest = {"BL": "SL", "BR": "SR", "SL": "BL", "SR": "BR", "FLC": "FL", "FRC": "FR", "TFL": "FL"}
            others = {"BL", "BR"} if name == "BC" else {(nearest | {"TFR": "FR"}).get(name)}
            assert found[name] in ({name}, others), name


def unnamed_channels(folder, hertz):
    sound = 0.2 * np.sin(2 * np.pi * np.outer(np.arange(24_000), hertz) / 48_000)
    soundfile.write(folder / "master", sound, 48_000, format="WAV")
    return folder / "master"


@pytest.mark.parametrize("format", ["m4a", "aac", "opus", "webm"])
@pytest.mark.parametrize("channels", [6, 7, 8])
def test_no_stem_is_taken_for_lfe_and_lost(tmp_path, channels, format):
    hertz = 2000 + 500 * np.arange(channels)
    sound = decoded(converted(unnamed_channels(tmp_path, hertz), format))[:, 4000:16_000]
    levels = np.abs(np.fft.rfft(sound))[:, hertz // 4] / (0.2 * 6000)
    assert levels.max(axis=0).min() > 0.12
    assert len(set(levels.argmax(axis=0))) == channels


@pytest.mark.parametrize("format", ["m4a", "ogg", "opus"])
def test_six_unnamed_channels_with_only_bass_in_the_fourth_are_surround(tmp_path, format):
    master = unnamed_channels(tmp_path, [2000, 2500, 3000, 60, 4000, 4500])
    assert decode.probe(converted(master, format)).layout.startswith("5.1")


@pytest.mark.parametrize("format", ["wav", "aiff", "flac", "m4a", "ogg"])
def test_channels_in_film_order_are_sorted(tmp_path, format):
    names = ["FL", "FC", "FR", "SL", "SR", "LFE"]
    chunks = lossless.aiff_chunks(tones(names), 48_000, 16)
    chunks.insert(1, (b"CHAN", struct.pack(">III", 123 << 16 | 6, 0, 0)))
    (tmp_path / "master").write_bytes(lossless.aiff(chunks))
    found = heard(converted(tmp_path / "master", format))
    assert [" ".join(found[name]).replace("B", "S") for name in names] == names
