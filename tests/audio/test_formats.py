from dataclasses import replace

import av
import mutagen
import numpy as np
import pytest
import soundfile
import soxr
from PIL import Image

from dyetrace.audio.plugin import AudioCarrier
from dyetrace.audio.synthetic import RATE
from dyetrace.errors import DyetraceError, TooLargeError, UnsupportedMediaError, UnusableInputError
from dyetrace.formats.audio import decode, packet_statistics, plain
from dyetrace.formats.audio.compress import Setting
from dyetrace.formats.audio.formats import ENCODINGS
from tests.audio.files import converted, decoded

AUDIO = AudioCarrier()


@pytest.mark.parametrize("format", AUDIO.formats)
def test_a_copy_keeps_its_masters_format_and_can_be_read(studio, jingle, format):
    master = converted(jingle, format)
    before = AUDIO.survey(master)
    copy = studio.render(master, before.format)
    after = AUDIO.survey(copy)

    assert AUDIO.recognises(copy)
    assert before.format == after.format == format
    assert not before.notes
    for name in ("codec", "sample_rate", "channels"):
        assert after.properties[name] == before.properties[name]
    assert after.properties["samples"] == before.properties["samples"]
    assert after.properties["bit_rate"] == pytest.approx(before.properties["bit_rate"], rel=0.1)
    assert studio.clarity(master, copy) > 25


@pytest.mark.parametrize(
    ("container", "subtype", "rate"),
    [
        ("WAV", "PCM_U8", 11_025),
        ("WAV", "ULAW", 8_000),
        ("WAV", "PCM_32", 22_050),
        ("WAV", "FLOAT", 48_000),
        ("RF64", "PCM_16", 16_000),
        ("AIFF", "PCM_24", 32_000),
        ("FLAC", "PCM_24", 96_000),
    ],
)
def test_depth_rate_and_length_are_kept(studio, samples, container, subtype, rate):
    master = studio.save("master", soxr.resample(samples[: 4 * RATE], RATE, rate), rate, subtype, container)
    copy = studio.render(master, AUDIO.survey(master).format)
    info = soundfile.info(copy)
    assert (info.format, info.subtype, info.samplerate, info.frames) == (container, subtype, rate, 4 * rate)
    assert studio.clarity(master, copy) > 25


@pytest.mark.parametrize("format", ["wav", "flac", "ogg", "m4a", "alac", "opus"])
@pytest.mark.parametrize("channels", [5, 6, 8])
def test_surround_channels_stay_in_place(studio, format, channels):
    hertz = 60 + 8 * np.arange(channels)
    master = studio.save(
        "master", 0.2 * np.sin(2 * np.pi * np.outer(np.arange(12_000), hertz) / 48_000), 48_000
    )
    assert list(np.abs(np.fft.rfft(decoded(studio.render(master, format)), 48_000)).argmax(axis=1)) == list(
        hertz
    )


@pytest.mark.parametrize("format", ["wav", "aiff", "flac", "mp3", "m4a", "ogg", "opus", "webm"])
def test_a_truncated_master_is_refused(jingle, format):
    master = converted(jingle, format)
    master.write_bytes(master.read_bytes()[: master.stat().st_size * 9 // 10])
    with pytest.raises(UnusableInputError, match="truncated"):
        AUDIO.survey(master)


@pytest.mark.parametrize("format", ["wav", "flac", "mp3", "ogg"])
def test_a_truncated_leak_is_read_as_far_as_it_goes(studio, jingle, format):
    leak = studio.render(jingle, format)
    leak.write_bytes(leak.read_bytes()[: leak.stat().st_size * 2 // 3])
    reading = studio.read(jingle, leak)
    assert 2 < reading.alignment["matched_seconds"] < 3
    assert reading.symbols.clarity(studio.codeword) > 20


@pytest.mark.parametrize("unset", [b"\x00\x00\x00\x00", b"\xff\xff\xff\xff", b"\x00\xf0\xff\x7f"])
def test_a_streamed_wav_with_unset_sizes_is_whole(jingle, unset):
    content = jingle.read_bytes()
    jingle.write_bytes(content[:4] + unset + content[8:40] + unset + content[44:])
    assert AUDIO.survey(jingle).extent.whole == 4


def test_an_mp3_captured_from_mid_frame_is_read(studio, jingle):
    leak = studio.render(jingle, "mp3")
    leak.write_bytes(leak.read_bytes()[5000:])
    assert studio.clarity(jingle, leak) > 25


def test_chained_ogg_streams_are_refused(studio, jingle, samples):
    master, second = (
        converted(file, "ogg").read_bytes() for file in (jingle, studio.save("next", samples[:RATE]))
    )
    jingle.write_bytes(master + second)
    with pytest.raises(UnusableInputError, match="joined end to end"):
        AUDIO.survey(jingle)


@pytest.mark.parametrize(
    ("format", "codec", "options"), [("mp3", "mp3", {"abr": "1"}), ("webm", "vorbis", {})]
)
def test_a_variable_bit_rate_stays_variable_at_the_same_average(studio, samples, format, codec, options):
    gapped = samples[: 8 * RATE : 2, 0] * (np.arange(4 * RATE) % RATE < 0.6 * RATE)
    source, master = decode.probe(studio.save("source", gapped, RATE // 2)), studio.folder / "master"
    container = ENCODINGS[format].container
    plain.write(decode.blocks(source), source, master, container, Setting(codec, 48_000, options))
    before, after = (
        packet_statistics.measure(file, container) for file in (master, studio.render(master, format))
    )
    assert decode.probe(studio.folder / f"copy-{format}").codec == codec
    assert decoded(studio.folder / f"copy-{format}").shape == decoded(master).shape
    assert not after.is_constant
    assert after.bit_rate == pytest.approx(before.bit_rate, rel=0.07)


@pytest.mark.parametrize("sounding_seconds", [10, 300])
def test_a_long_masters_sample_is_bounded_and_passes_over_silence(studio, sounding_seconds):
    noise = 0.1 * np.random.default_rng(0).standard_normal(sounding_seconds * 8000)
    master = studio.save("master", np.pad(noise, (200 * 8000, 100 * 8000)), 8000)
    sample = AUDIO.survey(master).sample
    sample.write(studio.folder / "sample")
    heard = np.count_nonzero(decoded(studio.folder / "sample")) / 8000
    assert heard == pytest.approx(min(90, sounding_seconds), rel=0.05)
    assert sample.share == pytest.approx(heard / sounding_seconds, rel=0.05)


def test_a_master_of_nothing_but_bass_is_said_to_be_so(studio, jingle):
    hum = studio.save("hum", 0.9 * np.sin(2 * np.pi * 50 * np.arange(4 * RATE) / RATE))
    assert "below 117 Hz" in AUDIO.survey(hum).caveat
    assert AUDIO.survey(jingle).caveat is None


def test_a_corrupt_flac_is_refused(jingle):
    master = converted(jingle, "flac")
    content = bytearray(master.read_bytes())
    content[len(content) // 2] ^= 0x10
    master.write_bytes(content)
    with pytest.raises(UnusableInputError, match=r"corrupt|truncated"):
        AUDIO.survey(master)


@pytest.mark.parametrize(
    ("shape", "level", "rate", "error", "cause"),
    [
        ((40_000, 1), 0, 8_000, UnusableInputError, "silent"),
        ((8_000, 1), 0.1, 8_000, UnusableInputError, "too short"),
        ((0, 1), 0.1, 8_000, UnusableInputError, "too short"),
        ((40_000, 1), np.nan, 8_000, UnusableInputError, "corrupt"),
        ((40_000, 1), 0.1, 4_000, UnusableInputError, "sample rate"),
        ((40_000, 9), 0.1, 8_000, TooLargeError, "channels"),
    ],
)
def test_an_unusable_master_is_refused_with_the_cause(studio, shape, level, rate, error, cause):
    master = studio.save("master", level * np.random.default_rng(0).standard_normal(shape), rate, "FLOAT")
    with pytest.raises(error, match=cause):
        AUDIO.survey(master)


def test_floats_that_claim_fewer_bits_are_checked_like_any_others(studio):
    """FFmpeg takes 24 bits in full words of 32 for floats, so that negative integers are not numbers."""
    file = studio.save("odd", np.full(40_000, -(2.0**-28)), 8_000, "PCM_32")
    content = file.read_bytes()
    file.write_bytes(content[:34] + bytes([24]) + content[35:])
    assert all(np.isfinite(block).all() for block in decode.blocks(decode.probe(file), salvage=True))
    with pytest.raises(UnusableInputError, match="corrupt"):
        AUDIO.survey(file)


def test_an_unknown_format_is_refused(studio, jingle):
    with pytest.raises(UnusableInputError, match="Choose from wav"):
        studio.render(jingle, "midi")


def test_a_video_is_evidence_but_no_master(studio, jingle):
    video = studio.folder / "video"
    with av.open(str(video), "w", "mp4") as container:
        picture = container.add_stream("mpeg4", 1, width=32, height=32)
        sound = container.add_stream("aac", RATE)
        frame = av.AudioFrame.from_ndarray(decoded(studio.render(jingle)), "fltp", "stereo")
        frame.sample_rate = RATE
        still = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
        container.mux([*picture.encode(still), *picture.encode(), *sound.encode(frame), *sound.encode()])
    assert studio.clarity(jingle, video) > 25
    with pytest.raises(UnusableInputError, match="video"):
        AUDIO.survey(video)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "TIFF", "BMP"])
def test_pictures_are_not_claimed(tmp_path, format):
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "picture", format)
    assert not AUDIO.recognises(tmp_path / "picture")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Good morning. " * 100,
        "ID3 tags",
        "#EXTM3U\n#EXTINF:4,\njingle\n",
        "ffconcat version 1.0\nfile jingle",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_and_playlists_are_never_opened(jingle, text, encoding):
    file = jingle.with_name("list")
    file.write_text(text, encoding)
    assert not AUDIO.recognises(file)
    with pytest.raises(UnsupportedMediaError):
        AUDIO.survey(file)


@pytest.mark.parametrize("format", AUDIO.formats)
def test_damaged_files_raise_only_our_own_errors(studio, samples, format):
    file = converted(studio.save("short", samples[: RATE // 4]), format)
    content = np.fromfile(file, np.uint8)
    rng = np.random.default_rng(0)
    for reach in np.geomspace(16, len(content), 20).astype(int):
        damaged = content[: reach if reach % 3 == 0 else None].copy()
        damaged[rng.integers(reach, size=3)] = rng.integers(256, size=3)
        damaged.tofile(file)
        with pytest.raises(DyetraceError):
            AUDIO.survey(file)


@pytest.mark.parametrize("format", AUDIO.formats)
def test_any_part_decodes_as_it_does_within_the_whole(studio, samples, format):
    recording = decode.probe(converted(studio.save("master", samples[::3, 0], 16_000), format))
    whole = decoded(recording.file)
    for start in (5, *np.random.default_rng(0).integers(5 * recording.rate, whole.shape[1], 3), -50):
        start %= whole.shape[1]
        part = np.concatenate(list(decode.blocks(recording, start=start, stop=start + 9000)), axis=1)
        noise = 0.05 if recording.codec == "aac" else 1e-6  # AAC's decoder makes up some bands at random
        np.testing.assert_allclose(part, whole[:, start : start + 9000], atol=noise)
    assert not list(decode.blocks(recording, start=whole.shape[1] + 1))


@pytest.mark.parametrize("padding", [b"\0", bytes(3000), b"\x55" * 700], ids=len)
def test_padding_after_an_mp3s_last_frame_changes_nothing(jingle, padding):
    length = AudioCarrier().survey(master := converted(jingle, "mp3")).properties["samples"]
    master.write_bytes(master.read_bytes() + padding)
    assert AudioCarrier().survey(master).properties["samples"] == length


def joined(studio, format, *parts):
    """Bare frames, from pairs of samples and a rate."""
    content = b""
    for part in parts:
        with av.open(str(converted(studio.save("part", *part), format))) as container:
            content += b"".join(bytes(packet) for packet in container.demux(audio=0))
    (studio.folder / "joined").write_bytes(content)
    return studio.folder / "joined"


@pytest.mark.parametrize("format", ["mp3", "aac"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_stream_that_turns_between_mono_and_stereo_is_stereo(studio, samples, format, order):
    parts = [(samples[: 2 * RATE, 0], RATE), (samples[2 * RATE : 4 * RATE] * [1, 0], RATE)]
    master = joined(studio, format, *parts[::order])
    assert AUDIO.survey(master).properties["channels"] == 2
    copy = studio.render(master, format)
    left, right = decoded(copy)[:, ::order][:, -3 * RATE // 2 : -RATE // 2]
    assert right.std() < 0.01 * left.std()
    assert studio.clarity(master, copy) > 25


def test_a_stream_that_changes_its_rate_has_a_note(studio, samples):
    master = joined(studio, "mp3", (samples[: 2 * RATE], 22_050), (samples[:RATE], RATE))
    assert "changes its sample rate" in " ".join(AUDIO.survey(master).notes)


@pytest.mark.parametrize("rate", [8_000, 12_000])
def test_an_m4a_with_apples_long_priming_is_whole(studio, samples, rate):
    master = converted(studio.save("source", samples[: 4 * rate, 0], rate), "m4a")
    master.write_bytes(master.read_bytes().replace(b"edts", b"free"))
    tagged, length = mutagen.File(master), 4 * rate + 1024 - 2112
    tagged["----:com.apple.iTunes:iTunSMPB"] = [
        b" 00000000 00000840 00000000 %016X 00000000 00000000" % length
    ]
    tagged.save()
    assert length <= AUDIO.survey(master).properties["samples"] < length + 1024
    assert decoded(studio.render(master, "m4a")).shape == decoded(master).shape


@pytest.mark.parametrize(("rate", "bit_rate"), [(8_000, 64_000), (12_000, 64_000), (16_000, 128_000)])
def test_an_mp3_with_bits_to_spare_spends_them(studio, samples, rate, bit_rate):
    source = studio.save("source", soxr.resample(samples[: 4 * RATE, 0], RATE, rate), rate)
    master = converted(source, "mp3", bit_rate=bit_rate).rename(studio.folder / "master")
    before, after = decoded(master)[0], decoded(converted(master, "mp3"))[0]
    noise = after - before * (before @ after) / (before @ before)
    assert 20 * np.log10(before.std() / noise.std()) > 40


def test_mp3_files_that_were_joined_with_their_headers_are_whole(studio, samples):
    parts = [
        converted(studio.save("part", part), "mp3").read_bytes() for part in (samples[:RATE, 0], samples)
    ]
    (studio.folder / "joined").write_bytes(b"".join(parts))
    properties = AUDIO.survey(studio.folder / "joined").properties
    assert (properties["channels"], round(properties["seconds"])) == (2, 11)


@pytest.mark.parametrize(
    ("format", "layout"), [("opus", "6 channels"), ("m4a", "6.0"), ("m4a", "hexagonal"), ("m4a", "7.1(wide)")]
)
def test_coded_channels_that_name_no_speakers_all_keep_their_treble(studio, format, layout):
    hertz = 2000 + 500 * np.arange(av.AudioLayout(layout).nb_channels)
    tones = 0.2 * np.sin(2 * np.pi * np.outer(np.arange(24_000), hertz) / 48_000)
    source, master, encoding = (
        decode.probe(studio.save("source", tones, 48_000)),
        studio.folder / "master",
        ENCODINGS[format],
    )
    coded = replace(source, codec=encoding.codecs[0], layout=layout)
    plain.write(decode.blocks(source), coded, master, encoding.container, Setting(coded.codec, 500_000))
    before, after = (
        np.abs(np.fft.rfft(decoded(file), 48_000)).argmax(axis=1)
        for file in (master, converted(master, format))
    )
    assert sorted(before) == list(hertz)
    assert list(after) == list(before)


def test_a_flacs_trailing_tag_is_kept(studio, jingle):
    master, tag = converted(jingle, "flac"), b"TAGNight Drive".ljust(128, b"\0")
    master.write_bytes(master.read_bytes() + tag)
    assert studio.render(master, "flac").read_bytes().endswith(tag)


def test_a_webm_whose_clock_starts_late_is_whole(studio, jingle):
    with av.open(converted(jingle, "webm")) as source, av.open(studio.folder / "late", "w", "webm") as late:
        stream = late.add_stream_from_template(source.streams.audio[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.pts = packet.dts = packet.pts + 2000
            packet.stream = stream
            late.mux(packet)
    seconds = AudioCarrier().survey(studio.folder / "late").properties["seconds"]
    assert seconds == pytest.approx(soundfile.info(jingle).duration, abs=0.05)
