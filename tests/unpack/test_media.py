"""Sound tracks, cover art, pages, animations and the shots of videos."""

import base64
import io

import mutagen
import numpy as np
import pillow_heif
import pytest
from mutagen.flac import Picture
from mutagen.id3 import APIC
from PIL import Image

from dyetrace.formats.audio import decode
from dyetrace.formats.containers import shots
from tests.unpack.files import distance, media, picture, saved

JPEG = saved(picture(2), "JPEG")
A, B, C = (picture(seed) for seed in (11, 12, 13))


@pytest.fixture
def pitch(tmp_path):
    """That of a part, which must be a whole recording and nothing else."""

    def of(content):
        (file := tmp_path / "part").write_bytes(content)
        recording = decode.probe(file)
        samples = np.hstack(list(decode.blocks(recording)))[0]
        assert not recording.has_video
        assert len(samples) == pytest.approx(recording.rate, rel=0.1)
        return round(np.abs(np.fft.rfft(samples)).argmax() * recording.rate / len(samples), -1)

    return of


def shown(found, *pictures):
    """Which of the pictures are among the parts. Unrelated ones differ by about 70 levels."""
    frames = [content for locator, content in found.parts.items() if found.media[locator] == "image"]
    return [any(distance(frame, each) < 12 for frame in frames) for each in pictures]


@pytest.mark.parametrize(
    ("format", "sound", "codec", "muxing"),
    [
        ("mp4", "aac", "libx264", {}),
        ("mp4", "aac", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
        ("mov", "pcm_s16be", "mpeg4", {}),
        ("mov", "pcm_s8", "mpeg4", {}),
        ("matroska", "flac", "libx264", {}),
        ("webm", "libopus", "libvpx", {"live": "1"}),
        ("avi", "libmp3lame", "mpeg4", {}),
        ("asf", "wmav2", "wmv2", {}),
        ("mpegts", "aac", "libx264", {}),
        ("mpegts", "ac3", "libx264", {"mpegts_m2ts_mode": "1"}),
        ("vob", "mp2", "mpeg2video", {}),
        ("ogg", "libopus", "libvpx", {}),
    ],
)
def test_a_video_gives_each_sound_track_and_each_shot(unpacked, pitch, format, sound, codec, muxing):
    sounds, frames = [(sound, 400), (sound, 900)], [A] * 12 + [B] * 13
    found = unpacked(video := media(format, sounds=sounds, frames=frames, codec=codec, fps=25, muxing=muxing))
    assert [pitch(found.parts[f"x, sound track {n}"]) for n in (1, 2)] == [400, 900]
    assert shown(found, A, B, C) == [True, True, False]
    assert not found.notes
    assert unpacked(video).parts == found.parts


def test_a_videos_only_sound_is_taken_out_of_it(unpacked, pitch):
    found = unpacked(media("flv", sounds=[("aac", 400)], frames=[A] * 10), media=["audio"])
    assert {locator: pitch(content) for locator, content in found.parts.items()} == {"x, sound track": 400}


@pytest.mark.parametrize(("format", "codec"), [("wv", "wavpack"), ("ac3", "ac3"), ("au", "pcm_s16be")])
def test_a_recording_in_a_rarer_container_is_made_readable(unpacked, pitch, format, codec):
    assert pitch(unpacked(media(format, sounds=[(codec, 400)])).parts["x, sound track"]) == 400


def test_each_link_of_a_chained_ogg_is_a_part_even_with_one_serial_number(unpacked, pitch):
    first, second = (
        media("ogg", sounds=[("libopus", hz)], muxing={"fflags": "bitexact"}) for hz in (400, 900)
    )
    assert unpacked(first + second + first).parts == {
        "x, link 1": first,
        "x, link 2": second,
        "x, link 3": first,
    }


@pytest.mark.parametrize(("format", "codec"), [("mp3", "libmp3lame"), ("flac", "flac"), ("mp4", "aac")])
def test_cover_art_is_given_as_it_is(unpacked, format, codec):
    song = media(format, sounds=[(codec, 400)], covers=[JPEG])
    assert unpacked(song).parts == {"x": song, "x, cover": JPEG}


@pytest.mark.parametrize(
    ("format", "codec"), [("wav", "pcm_s16le"), ("aiff", "pcm_s16be"), ("ogg", "libopus")]
)
def test_cover_art_is_found_where_taggers_put_it(unpacked, format, codec):
    tagged = mutagen.File(file := io.BytesIO(media(format, sounds=[(codec, 400)])))
    if format == "ogg":
        cover = Picture()
        cover.data, cover.mime = JPEG, "image/jpeg"
        tagged["metadata_block_picture"] = base64.b64encode(cover.write()).decode()
    else:
        tagged.add_tags()
        tagged.tags.add(APIC(mime="image/jpeg", data=JPEG))
    file.seek(0)
    tagged.save(file)
    assert unpacked(file.getvalue()).parts["x, cover"] == JPEG


def test_matroska_gives_its_attachments(unpacked):
    found = unpacked(media("matroska", sounds=[("flac", 400)], attached={"a.jpg": JPEG, "b.txt": b"words"}))
    assert found.media == {"x, sound track": "audio", "x/a.jpg": "image", "x/b.txt": "text"}


def test_a_playlist_is_only_a_text(unpacked, tmp_path):
    (song := tmp_path / "part").write_bytes(media("mp3", sounds=[("libmp3lame", 400)]))
    found = unpacked(
        f"#EXTM3U\n#EXTINF:1,\n{song}\n".encode(), f"ffconcat version 1.0\nfile {song}\n".encode()
    )
    assert found.media == {"x": "text", "y": "text"}


@pytest.mark.parametrize(
    ("format", "muxing"), [("matroska", {}), ("mp4", {"movflags": "frag_keyframe+empty_moov"})]
)
def test_a_truncated_video_gives_what_it_holds(unpacked, format, muxing):
    video = media(format, frames=[picture(n // 3) for n in range(60)], muxing=muxing)
    found = unpacked(video[: len(video) // 2])
    assert shown(found, picture(0), picture(5), picture(19)) == [True, True, False]
    assert "truncated" in found.notes["x"]


def test_broadcasts_that_are_cut_and_joined_are_read_in_order(unpacked):
    first, second = (media("mpegts", sounds=[("mp2", 400)], frames=[each] * 30) for each in (A, B))
    found = unpacked(first[100:] + second)
    assert shown(found, A, B) == [True, True]
    assert [locator[:11] for locator in found.parts] == ["x, sound tr", "x, at 0:02.", "x, at 0:05."]


def test_a_frame_is_upright_and_has_its_time(unpacked):
    found = unpacked(media("mp4", frames=[(0, A), (3725.5, B)], rotation=90))
    assert list(found.parts) == ["x, at 0:00.00", "x, at 1:02:05.50"]
    assert shown(found, A.rotate(90, expand=True)) == [True]


def panning(frames):
    wide = picture(20, (160 + 2 * frames, 120))
    return [wide.crop((2 * n, 0, 2 * n + 160, 120)) for n in range(frames)]


def fade(one, other, frames):
    return [Image.blend(one, other, n / frames) for n in range(1, frames)]


def inset(screen, image):
    (screen := screen.copy()).paste(image.resize((20, 15)), (100, 20))
    return screen


BLACK = Image.new("RGB", A.size)


@pytest.mark.parametrize(
    ("frames", "most"),
    [
        pytest.param([A] * 40 + [B] + [A] * 40, 3, id="one frame in a still"),
        pytest.param([*panning(30), B, *panning(30)], 4, id="one frame in a pan"),
        pytest.param([*(picture(n) for n in range(30))], 30, id="a new picture in every frame"),
        pytest.param([A] * 8 + fade(A, B, 25) + [B] * 8 + fade(B, C, 25) + [C] * 8, 4, id="cross-fades"),
        pytest.param(
            [BLACK] * 20 + fade(BLACK, B, 20) + fade(B, BLACK, 20) + [BLACK] * 20, 3, id="a fade through"
        ),
        pytest.param([A] * 8 + fade(A, B, 400) + [B] * 8, 12, id="a very slow change"),
    ],
)
def test_each_shot_is_found_in_few_frames(unpacked, frames, most):
    found = unpacked(media("mp4", frames=frames, fps=25))
    assert shown(found, B) == [True]
    assert len(found.parts) <= most


@pytest.mark.parametrize("is_moving", [False, True])
def test_a_small_picture_that_appears_briefly_is_found(unpacked, is_moving):
    """It covers a sixtieth of the screen. What moves is a camera's view in a corner."""
    screens = [A.copy() for _ in range(75)]
    for screen, view in zip(screens, panning(75) if is_moving else [], strict=False):
        screen.paste(view.resize((60, 45)), (0, 75))
    screens[30:36] = [inset(screen, B) for screen in screens[30:36]]
    found = unpacked(media("mp4", frames=screens, fps=25))
    cuts = [Image.open(io.BytesIO(frame)).crop((100, 20, 120, 35)) for frame in found.parts.values()]
    assert sum(distance(cut, B) < 30 for cut in cuts) == 1
    assert len(cuts) <= 4


def test_shots_beyond_the_budget_are_thinned_with_a_note(unpacked, monkeypatch):
    monkeypatch.setitem(shots.BUDGETS, "cut", (2, 8))
    found = unpacked(media("mp4", frames=[picture(n) for n in range(50)]))
    assert len(found.parts) == 10
    assert list(found.parts)[-1] > "x, at 0:04"
    assert "40 were left out" in found.notes["x"]


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_a_short_animation_gives_every_frame(unpacked, format):
    found = unpacked(saved(A, format, B, C, duration=40, quality=95))
    assert list(found.parts) == ["x, frame 1", "x, frame 2", "x, frame 3"]
    assert all(distance(frame, each) < 9 for frame, each in zip(found.parts.values(), (A, B, C), strict=True))


def test_a_long_animation_gives_its_shots(unpacked):
    first, *further = [*panning(20), B, *panning(20)]
    found = unpacked(saved(first, "PNG", *further, duration=40, compress_level=1))
    assert distance(found.parts["x, frame 21"], B) == 0
    assert len(found.parts) == 3


def test_a_tiff_gives_each_page_without_loss(unpacked):
    pages = [A, B.convert("L").resize((90, 70)), C.convert("CMYK")]
    tiff = saved(pages[0], "TIFF", *pages[1:])
    found, cut = unpacked(tiff), unpacked(tiff[:-20_000])
    assert [distance(found.parts[f"x, page {n}"], page) for n, page in enumerate(pages, 1)] == [0, 0, 0]
    assert (list(cut.parts)[:2], list(cut.notes)) == (["x, page 1", "x, page 2"], ["x, page 3"])


def test_a_heic_collection_gives_each_picture(unpacked):
    collection = pillow_heif.from_pillow(A)
    collection.add_from_pillow(B)
    collection.save(file := io.BytesIO(), quality=90, enc_params={"preset": "ultrafast"})
    found = unpacked(file.getvalue())
    assert (list(found.parts), shown(found, A, B)) == (["x, picture 1", "x, picture 2"], [True, True])
