"""Marking, detecting, copying and tracing from Python."""

from zipfile import ZipFile

import numpy as np
import pytest
import soundfile
from PIL import Image

from dyetrace import library
from dyetrace.audio.synthetic import compose
from dyetrace.errors import DyetraceError
from dyetrace.image.synthetic import paint
from dyetrace.text.synthetic import write
from tests.servers import names

KEY, PAYLOAD = bytes(range(32)), "0123456789abcdef"


def payloads(found):
    return [each.payload for each in found]


def test_samples_come_back_in_their_shape_and_read(tmp_path):
    compose(tmp_path / "tune", seconds=8)
    samples, rate = soundfile.read(tmp_path / "tune")
    marked, how = library.mark_audio(samples[:, 0], rate, key=KEY, payload=PAYLOAD)
    assert (marked.shape, marked.dtype, how.scheme) == (samples[:, 0].shape, samples.dtype, "spread")
    assert payloads(library.detect_audio(marked, rate, key=KEY)) == [PAYLOAD]


def test_pixels_and_files_read_with_their_key_and_no_other(tmp_path):
    paint(tmp_path / "a.png", size=(320, 256))
    marked, how = library.mark_picture(pixels := np.asarray(Image.open(tmp_path / "a.png")), key=KEY)
    assert (marked.shape, payloads(library.detect_picture(marked, key=KEY))) == (pixels.shape, [how.payload])
    assert library.detect_picture(marked, key=KEY[::-1]) == []

    assert (
        library.mark_file(tmp_path / "a.png", str(tmp_path / "b.jpg"), key=KEY, payload=PAYLOAD).format
        == "jpeg"
    )
    assert payloads(library.detect_file(tmp_path / "b.jpg", key=KEY)) == [PAYLOAD]
    with pytest.raises(DyetraceError, match="is the source"):
        library.mark_file(tmp_path / "a.png", tmp_path / "a.png", key=KEY)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.png", "b.jpg"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: library.mark_audio(np.zeros((2, 9999)), 8000, key=KEY), "frames, channels"),
        (lambda: library.mark_audio(np.zeros(9999, np.int16), 8000, key=KEY), "float32"),
        (lambda: library.mark_picture(np.zeros((300, 300)), key=KEY), "uint8"),
        (lambda: library.detect_picture(np.zeros((300, 300), np.uint8), key="a password"), "secret bytes"),
    ],
)
def test_what_would_be_misread_is_refused(call, cause):
    with pytest.raises(DyetraceError, match=cause):
        call()


def test_copies_are_made_and_traced_from_a_key_and_a_record(tmp_path):
    paint(master := tmp_path / "photo.png", size=(384, 288))
    write(memo := tmp_path / "memo.txt", slots=300)
    photo, text, people = library.register(master, key=KEY), library.register(memo, key=KEY), names(50)
    (leak := tmp_path / "leak").mkdir()
    library.make_copy(photo, people[3], leak / "photo.jpg")
    library.make_copy(text, people[4], tmp_path / "copy.txt")
    with ZipFile(leak / "mail.zip", "w") as archive:
        archive.write(tmp_path / "copy.txt", "memo.txt")

    result = library.trace(leak, [library.load(master, photo.record, key=KEY), text], people)
    assert {part.locator: [each.recipient for each in part.accused] for part in result.parts} == {
        "leak/mail.zip/memo.txt": [people[4]],
        "leak/photo.jpg": [people[3]],
    }
    assert library.register(master, key=KEY) == photo
    assert library.trace(leak, [library.register(master, key=KEY[::-1])], people).accused == []
    for file, key in ((memo, KEY), (master, KEY[::-1])):
        with pytest.raises(DyetraceError, match="another master or another key"):
            library.load(file, photo.record, key=key)


def test_a_misspelt_option_or_an_image_that_is_no_array_is_refused():
    with pytest.raises(TypeError, match="sheme"):
        library.mark_picture(np.zeros((300, 300), np.uint8), key=KEY, sheme="moments")
    with pytest.raises(DyetraceError, match="array"):
        library.mark_picture(Image.new("L", (300, 300)), key=KEY)
    with pytest.raises(DyetraceError, match="array"):
        library.detect_audio([0.0] * 100, 8000, key=KEY)
