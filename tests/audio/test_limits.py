import av
import numpy as np
import pytest

from dyetrace.audio.plugin import AudioCarrier
from dyetrace.core import limits
from dyetrace.core.limits import Limits
from dyetrace.errors import TooLargeError, UnusableInputError
from dyetrace.formats.audio import decode, encode

RATE = 8000


def silence(studio, seconds, format):
    source = decode.probe(studio.save("source", np.zeros(RATE), RATE))
    encode.write([np.zeros((1, seconds * RATE), np.float32)], source, studio.folder / "long", format)
    return studio.folder / "long"


@pytest.mark.parametrize("format", AudioCarrier.formats)
def test_a_recording_that_is_too_long_is_refused_before_it_is_decoded(studio, format):
    file = silence(studio, 8, format)
    with limits.applied(Limits(max_hours=9 / 3600)):
        decode.probe(file)
    with limits.applied(Limits(max_hours=7 / 3600)), pytest.raises(TooLargeError, match="DYETRACE_MAX_HOURS"):
        decode.probe(file)


@pytest.mark.parametrize("stated", [0, RATE], ids=["unstated", "understated"])
def test_a_small_file_that_hides_its_length_is_refused_early(studio, stated):
    file = silence(studio, 600, "flac")
    content = file.read_bytes()
    file.write_bytes(content[:22] + stated.to_bytes(4) + content[26:])
    given = []
    with limits.applied(Limits(max_hours=0.1)), pytest.raises(TooLargeError, match="DYETRACE_MAX_HOURS"):
        given.extend(decode.blocks(decode.probe(file), salvage=True))
    assert not given


def test_the_limit_on_channels_is_the_one_in_force(studio):
    master = studio.save("master", 0.1 * np.random.default_rng(0).standard_normal((4 * RATE, 10)), RATE)
    with pytest.raises(TooLargeError, match="DYETRACE_MAX_CHANNELS"):
        decode.probe(master)
    with limits.applied(Limits(max_channels=10)):
        assert decode.probe(studio.render(master)).channels == 10
        with pytest.raises(UnusableInputError, match="cannot hold 10 channels"):
            studio.render(master, "flac")


def test_only_the_first_of_two_sound_tracks_goes_out(studio):
    noise = 0.1 * np.random.default_rng(0).standard_normal((1, 4 * RATE), np.float32)
    with av.open(str(studio.folder / "master"), "w", "mp4") as container:
        for stream in [container.add_stream("aac", RATE, layout="mono") for _ in range(2)]:
            frame = av.AudioFrame.from_ndarray(noise, "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    assert "first sound track" in AudioCarrier().survey(studio.folder / "master").notes[0]
    with av.open(str(studio.render(studio.folder / "master", "m4a"))) as copy:
        assert len(copy.streams) == 1
