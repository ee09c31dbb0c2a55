"""The ZIP that a link delivers, as other programs read it, and the parser of `Range` headers."""

import io
import random
import subprocess
import zlib
from datetime import UTC, datetime
from zipfile import ZipFile

import pytest
from fastapi import HTTPException
from hypothesis import given, settings
from hypothesis import strategies as st

from dyetrace.api.download import requested_range
from dyetrace.audio.synthetic import compose
from dyetrace.services.delivery import archives
from dyetrace.services.delivery.deliveries import Delivery
from tests.servers import program

MODIFIED = datetime(2027, 3, 5, 9, 41, 58, tzinfo=UTC)
CONTENTS = {
    name: random.Random(size).randbytes(size) for name, size in {"Zoë": 300, "夜": 1, "b": 70}.items()
}
STREAMING_READER = """
class Reader {
    public static void main(String[] arguments) throws Exception {
        var archive = new java.util.zip.ZipInputStream(System.in);
        while (archive.getNextEntry() != null) System.out.write(archive.readAllBytes());
        System.out.flush();
    }
}
"""


@pytest.fixture(params=["small", "zip64"])
def archive(request, monkeypatch):
    """The archive, and the list of the members' ranges that were read."""
    if request.param == "zip64":
        monkeypatch.setattr(archives, "ZIP64_FROM", 200)
    read = []

    def member(name, content):
        def chunks(start, stop):
            read.append((name, start, stop))
            yield content[start:stop]

        return Delivery(
            name, ".wav", "audio/wav", len(content), name, chunks, crc32=lambda: zlib.crc32(content)
        )

    return archives.zipped("album", [member(*each) for each in CONTENTS.items()], MODIFIED), read


def test_members_have_their_names_a_date_and_no_data_descriptor(archive):
    with ZipFile(io.BytesIO(b"".join(archive[0].whole()))) as opened:
        assert {name.removesuffix(".wav"): opened.read(name) for name in opened.namelist()} == CONTENTS
        assert {(each.date_time, each.flag_bits & 8) for each in opened.infolist()} == {
            ((2027, 3, 5, 9, 41, 58), 0)
        }


@pytest.mark.parametrize("reader", ["unzip", "java"])
def test_other_programs_read_it(archive, tmp_path, reader):
    (file := tmp_path / "album.zip").write_bytes(content := b"".join(archive[0].whole()))
    (source := tmp_path / "Reader.java").write_text(STREAMING_READER)
    command = [program(reader), *(["-p", file] if reader == "unzip" else [source])]
    assert subprocess.check_output(command, input=content) == b"".join(CONTENTS.values())


def test_any_range_is_made_without_reading_other_members(archive):
    zipped, read = archive
    assert (len(b"".join(zipped.chunks(zipped.size - 1, zipped.size))), read) == (1, [])
    whole, rng = b"".join(zipped.whole()), random.Random(0)
    assert len(whole) == zipped.size
    for start, stop in (sorted(rng.sample(range(zipped.size + 1), 2)) for _ in range(200)):
        read.clear()
        assert b"".join(zipped.chunks(start, stop)) == whole[start:stop]
        assert sum(last - first for _, first, last in read) <= stop - start


def test_copies_that_are_assembled_or_stored_in_pieces_have_the_right_checksums(client, masters, tmp_path):
    compose(tmp_path / "song", seconds=50)
    assets = [
        client.register(masters["audio"], assembled=True),
        client.register((tmp_path / "song").read_bytes()),
    ]
    [link] = client.everything("/v1/links", campaign_id=client.campaign(assets, recipients=["ana"])["id"])
    first, again = (client.get(f"{link['url']}/zip").content for _ in range(2))
    assert (ZipFile(io.BytesIO(first)).testzip(), again == first) == (None, True)


numbers = st.integers(0, 40) | st.integers(0, 10**17)
tokens = st.sampled_from(["bytes", "=", "-", ",", " ", "0", "7", "9" * 5000, "²", "٣", "+", "_", "\n", "\0"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(first=numbers | st.none(), last=numbers | st.none(), size=st.integers(0, 30))
def test_a_range_names_the_bytes_that_the_standard_says(first, last, size):
    header = f"bytes={first}-{last}".replace("None", "")
    if first is None:
        expected = None if last is None else [at for at in range(size) if size - at <= last]
    elif last is not None and last < first:
        expected = None
    else:
        expected = [at for at in range(size) if first <= at and (last is None or at <= last)]
    if expected == []:
        with pytest.raises(HTTPException, match="416"):
            requested_range(header, size)
    else:
        assert (part := requested_range(header, size)) is expected or list(part) == expected


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text(max_size=20) | st.lists(tokens, max_size=6).map(lambda each: "bytes=" + "".join(each)))
def test_any_header_gives_a_part_of_the_file_all_of_it_or_a_416(header):
    try:
        outcome = requested_range(header, 10)
    except HTTPException as refusal:
        outcome = refusal.status_code
    assert outcome in (None, 416) or 0 <= outcome.start < outcome.stop <= 10
