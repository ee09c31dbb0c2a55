"""What a file keeps of its master beside the sound, as mutagen writes and reads it."""

import base64
import hashlib
import io
import struct
from contextlib import suppress

import av
import mutagen
import numpy as np
import pytest
import soundfile
from mutagen import apev2, flac, id3, mp4
from PIL import Image

from dyetrace.audio.plugin import AudioCarrier
from dyetrace.errors import DyetraceError
from dyetrace.formats.audio import containers, decode, encode, notes, packet_statistics, uncompressed
from dyetrace.formats.audio.formats import native_format
from dyetrace.formats.audio.metadata import chunks, portable
from dyetrace.formats.audio.metadata.filtering import MetadataFilter

RATE = 16_000
FORMATS = list(AudioCarrier.formats)
TAGS = {"title": "Études", "artist": "Ana", "track": "3/12", "isrc": "GBAYE0601498", "mood": "calm"}
NOISE = 0.1 * np.random.default_rng(0).standard_normal(RATE + 1)


@pytest.fixture(scope="module")
def cover():
    """Longer than an Ogg page."""
    pixels = np.random.default_rng(0).integers(0, 256, (160, 160, 3), np.uint8)
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


@pytest.fixture
def album(studio, cover):
    """A second of FLAC, with tags, a cover and two chapters."""
    file = mutagen.File(studio.save("album", NOISE, RATE, format="FLAC"))
    file.update({name.replace("track", "tracknumber"): text for name, text in TAGS.items()})
    for number, (start, title) in enumerate([("0.000", "One"), ("0.500", "Two")]):
        file.update({f"CHAPTER00{number}": f"00:00:0{start}", f"CHAPTER00{number}NAME": title})
    picture = flac.Picture()
    picture.type, picture.mime, picture.data = 3, "image/png", cover
    file.add_picture(picture)
    file.save()
    return studio.folder / "album"


def rewritten(file, format=None):
    recording = decode.probe(file)
    target = file.with_name(file.name + "-again")
    halved = (block / 2 for block in decode.blocks(recording))
    encode.write(halved, recording, target, format or native_format(recording))
    return target


def losses(file):
    return " ".join(notes.losses(decode.probe(file), native_format(decode.probe(file))))


def opened(file):
    return id3.ID3FileType(file) if containers.container_of(file) == "aac" else mutagen.File(file)


def attach(file, name, content):
    """Add a binary tag, in the way of the file's container."""
    tagged = opened(file)
    if isinstance(tagged.tags, id3.ID3):
        tagged.tags.add(id3.GEOB(mime=name, desc=name, data=content))
    elif isinstance(tagged, mp4.MP4):
        tagged[f"----:com.example:{name}"] = [content]
    else:
        tagged[name] = [base64.b64encode(content).decode()]
    tagged.save()


def with_chunks(file, before=(), after=()):
    content = file.read_bytes()
    body = b"WAVE" + chunks.joined(before, "<") + content[12:] + chunks.joined(after, "<")
    file.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return file


@pytest.mark.parametrize("format", FORMATS)
def test_tags_art_and_chapters_survive_conversion_there_and_back(album, cover, format):
    there = rewritten(rewritten(album, format))
    for file in (there, rewritten(there, "flac")):
        known = portable.read(decode.probe(file), MetadataFilter())
        assert TAGS.items() <= known.tags.items()
        assert [(chapter.start_ms, chapter.title) for chapter in known.chapters] == [(0, "One"), (500, "Two")]
        assert [picture.content for picture in known.pictures] == ([] if format == "webm" else [cover])


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "webm"])
def test_every_tag_is_kept_as_it_is_even_if_unknown(album, format):
    attach(master := rewritten(album, format), "markers", bytes(range(256)))
    copy = rewritten(master)
    assert len(opened(master).tags) > len(TAGS)
    assert dict(opened(copy).tags) == dict(opened(master).tags)
    assert not losses(master)
    assert copy.read_bytes() == rewritten(master).read_bytes()


@pytest.mark.parametrize("format", ["wav", "aiff", "flac", "mp3", "aac", "m4a", "ogg", "opus"])
def test_sound_signatures_and_checksums_stay_behind_and_are_reported(album, format):
    hidden = rewritten(album, "mp3").read_bytes()[-3000:]
    master = rewritten(album, format)
    before = dict(opened(master).tags)
    attach(master, "preview", hidden)
    attach(master, "raw", NOISE.astype("<f4").tobytes())
    attach(master, "c2pa", b"manifest")
    attach(master, "md5", b"0123456789abcdef")
    assert dict(opened(rewritten(master)).tags) == before
    for word in ("preview", "raw", "C2PA", "checksum"):
        assert word in losses(master)


def test_a_broadcast_wav_differs_only_in_its_samples(studio):
    before = [(b"bext", b"Take 4".ljust(603, b"\0")), (b"iXML", b"<BWFXML>" + b"<A/>" * 20_000)]
    after = [(b"cue ", struct.pack("<III4sIII", 1, 1, 0, b"data", 0, 0, 99)), (b"LIST", b"adtl")]
    master = with_chunks(studio.save("master", NOISE[1:], RATE, "PCM_24"), before, after)
    start, size = next(place for name, *place in containers.chunks(master) if name == b"data")
    old, new = master.read_bytes(), rewritten(master).read_bytes()
    assert (new[:start], new[start + size :]) == (old[:start], old[start + size :])
    assert new != old


@pytest.mark.parametrize("name", [b"JUNK", b"orig", b"data", b"wrap"])
def test_no_chunk_hands_out_the_masters_samples(studio, name):
    master = studio.save("master", NOISE, RATE, "PCM_24")
    samples = master.read_bytes()[44:]
    with_chunks(master, after=[(name, master.read_bytes()[:9000] if name == b"wrap" else samples)])
    assert samples[3000:3032] not in rewritten(master).read_bytes()


def test_what_describes_the_samples_is_renewed(studio, album):
    copy = rewritten(studio.save("master", NOISE, RATE, "FLOAT"))
    start = next(start for name, start, _ in containers.chunks(copy) if name == b"PEAK")
    heights = np.abs(soundfile.read(copy, dtype="float32")[0])
    assert struct.unpack_from("<fI", copy.read_bytes(), start + 8) == (heights.max(), heights.argmax())

    tagged = mutagen.File(album)
    tagged.metadata_blocks.append(flac.SeekTable(struct.pack(">QQH", 0, 12_345, 1)))
    tagged.save()
    renewed = mutagen.File(copy := rewritten(album))
    assert (
        renewed.info.md5_signature.to_bytes(16) == hashlib.md5(soundfile.read(copy, dtype="<i2")[0]).digest()
    )
    assert renewed.seektable.seekpoints == [(0, 0, 4096)]


@pytest.mark.parametrize("version", [3, 4])
def test_an_mp3_keeps_the_tags_at_both_ends(album, cover, version):
    master = rewritten(album, "mp3")
    trailer = apev2.APEv2()
    trailer.update({"Album": "Live", "Cover Art (Front)": b"cover.png\0" + cover})
    trailer.save(master)
    id3.ID3(master).save(master, v1=2, v2_version=version)
    copy = rewritten(master)
    assert id3.ID3(copy).version == (2, version, 0)
    assert dict(apev2.APEv2(copy)) == dict(trailer)
    assert copy.read_bytes()[-128:] == master.read_bytes()[-128:]
    assert sum(block.shape[1] for block in decode.blocks(decode.probe(copy))) == len(NOISE)


@pytest.mark.parametrize("format", ["mp3", "flac", "m4a"])
@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
@pytest.mark.parametrize("place", ["INFO", "ID3v1", "ID3v1 after APE"])
def test_accents_survive_conversion_from_tags_that_state_no_encoding(studio, place, encoding, format):
    title, master = "Café Müller ©".encode(encoding), studio.save("master", NOISE, RATE)
    if place == "INFO":
        with_chunks(master, after=[(b"LIST", b"INFO" + chunks.joined([(b"INAM", title + b"\0")], "<"))])
    else:
        master = rewritten(master, "mp3")
        if "APE" in place:
            trailer = apev2.APEv2()
            trailer["MP3GAIN_MINMAX"] = "100,200"
            trailer.save(master)
        master.write_bytes(master.read_bytes() + (b"TAG" + title).ljust(128, b"\0"))
    copy = rewritten(rewritten(master, format), "flac")
    assert mutagen.File(copy)["title"] == ["Café Müller ©"]


def test_apples_gapless_tag_points_to_the_same_sound_in_the_copy(album):
    master = rewritten(album, "mp3")
    with av.open(str(master)) as container:  # frames alone, as iTunes leaves them
        master.write_bytes(b"".join(bytes(packet) for packet in container.demux(audio=0)))
    tags = id3.ID3()
    fields = " 00000000 {:08X} {:08X} 0000000000003000 00000000 00000000"
    tags.add(id3.COMM(encoding=1, lang="eng", desc="iTunSMPB", text=fields.format(528, 0)))
    tags.save(master)
    copy = rewritten(master)
    coded = 576 * packet_statistics.measure(copy, "mp3").packets
    assert id3.ID3(copy)["COMM:iTunSMPB:eng"] == fields.format(528 + 1105, coded - 528 - 1105 - 0x3000)


def test_an_audiobook_stays_one_and_plays_while_it_arrives(album):
    content = rewritten(rewritten(album, "m4b")).read_bytes()
    assert content[8:12] == b"M4B "
    assert content.index(b"moov") < content.index(b"mdat")


@pytest.mark.parametrize(("format", "word"), [("wav", b"RF64"), ("alac", b"co64")])
def test_a_file_beyond_4_gb_takes_wider_offsets(album, monkeypatch, format, word):
    monkeypatch.setattr(uncompressed, "LARGEST_BYTES", 1000)
    monkeypatch.setattr("dyetrace.formats.audio.metadata.mp4.LARGEST_NARROW_BYTES", 1000)
    copy = rewritten(album, format)
    assert word in copy.read_bytes()[:2000]
    np.testing.assert_allclose(next(decode.blocks(decode.probe(copy)))[0], NOISE / 2, atol=1e-4)


def test_amr_comes_back_as_flac_and_says_so(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (50, 32), np.uint8)
    frames[:, 0] = 0x3C
    (master := tmp_path / "master").write_bytes(b"#!AMR\n" + frames.tobytes())
    assert soundfile.info(rewritten(master)).frames == 8000
    assert "amr_nb in amr, which is not written back: files come as flac" in losses(master)


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_metadata_gives_a_file_or_one_of_our_own_errors(studio, album, format):
    tagged = mutagen.File(album)
    tagged.clear_pictures()
    tagged.save(padding=lambda _: 0)
    file, rng = rewritten(album, format), np.random.default_rng(0)
    content, written = np.fromfile(file, np.uint8), 0
    for _ in range(16):
        damaged = content[: None if rng.random() < 0.8 else -rng.integers(1, 400)].copy()
        damaged[rng.integers(-400, 1000, 2)] ^= 1 << rng.integers(8, size=2, dtype=np.uint8)
        damaged.tofile(file)
        with suppress(DyetraceError):
            losses(file)
            written += rewritten(file).exists()
    assert written or format in ("ogg", "opus")  # whose every page has a checksum
