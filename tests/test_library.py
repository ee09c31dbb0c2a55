"""Marking and detecting from Python."""

import numpy as np
import pytest
import soundfile
from PIL import Image

from dyetrace import library
from dyetrace.audio.synthetic import compose
from dyetrace.errors import DyetraceError
from dyetrace.image.synthetic import paint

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
