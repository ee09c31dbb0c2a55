"""One flipped bit in each kind of blob: a cache is made again, and anything else is refused by name."""

import io
import os
import random
from contextlib import contextmanager

import pytest
from sqlalchemy import update

from dyetrace.audio.synthetic import compose
from dyetrace.errors import DyetraceError
from dyetrace.services import files, verified
from dyetrace.store.checksums import LEAST_BLOCK_BYTES as BLOCK_BYTES
from dyetrace.store.tables import File, Role
from tests.servers import refusal


def flip(blob, share=0.7):
    content = bytearray(blob.read_bytes())
    content[int(share * len(content))] ^= 0x10
    blob.write_bytes(content)


@contextmanager
def flipped(blob):
    flip(blob)
    try:
        yield f"{blob.parent.name}/{blob.name}"
    finally:
        flip(blob)


def newest(service, role):
    return max(blob for blob in service.files() if blob.parent.name == role)


def test_a_damaged_master_is_refused_by_name_until_it_is_repaired(service, client, masters):
    asset = client.register(masters["image"])
    ana, ben = client.issue(asset, ["ana", "ben"])
    leak = client.fetch(ben)
    with flipped(newest(service, Role.MASTER)) as name:
        assert name in refusal(client.get(ana["file_url"]), 500)
        assert name in refusal(client.get(f"/v1/assets/{asset['id']}/master"), 500)
        assert name in refusal(client.upload("/v1/traces", leak, asset_id=asset["id"]), 500)
    assert client.fetch(ana)


def test_a_damaged_leak_gives_no_evidence(service, client):
    asset = client.register(code_length=500)
    trace = client.trace(asset, client.fetch(client.issue(asset, ["ana"])[0]))
    with flipped(newest(service, Role.LEAK)) as name:
        assert name in refusal(client.get(f"/v1/traces/{trace['id']}/evidence"), 500)


def test_a_damaged_marked_file_or_variant_is_refused_by_name(service, client, masters):
    mark = client.mark(masters["image"])
    copy = client.issue(client.register(masters["audio"], assembled=True), ["ana"])[0]
    for resource, role in ((mark, Role.MARKED), (copy, Role.VARIANTS)):
        before = client.fetch(resource)
        with flipped(newest(service, role)) as name:
            for _ in range(2):
                assert name in refusal(client.get(resource["file_url"]), 500)
        assert client.fetch(resource) == before


def test_damaged_caches_are_made_again_even_in_the_middle_of_a_download(service, client, tmp_path):
    compose(tmp_path / "song", seconds=50)
    older = service.files()
    copy = client.issue(client.register((tmp_path / "song").read_bytes()), ["ana"])[0]
    first = client.get(copy["file_url"])
    for damage, piece in ((flip, -1), (lambda blob: os.truncate(blob, 1000), 1), (os.unlink, -1)):
        caches = sorted(blob for blob in service.files() - older if blob.parent.name == Role.CACHE)
        assert len(caches) == 3  # the spectra, and the copy in two pieces
        flip(caches[0], share=0.5)
        damage(caches[piece])
        again = client.get(copy["file_url"])
        assert (again.content, again.headers["etag"]) == (first.content, first.headers["etag"])


@pytest.fixture
def stored(store):
    content = random.Random(1).randbytes(3 * BLOCK_BYTES + 77)
    with files.received(store, Role.MASTER, [io.BytesIO(content)]) as [file]:
        yield file, content, store.settings.data_dir / "blobs" / file.name


def test_any_range_is_read_exactly_and_none_with_a_damaged_byte(store, stored):
    (file, content, blob), rng = stored, random.Random(2)
    edges = [0, 1, BLOCK_BYTES - 1, BLOCK_BYTES, 2 * BLOCK_BYTES + 1, len(content) - 1, len(content)]
    for start, stop in (sorted(rng.choices(edges, k=2)) for _ in range(40)):
        assert b"".join(verified.chunks(store, file, start, stop)) == content[start:stop]
    with verified.opened(store, file) as reader:
        for start, size in ((rng.choice(edges), rng.choice([0, 1, 99, 5000, 99999])) for _ in range(200)):
            reader.seek(start)
            assert reader.read(size) + reader.read(size) == content[start : start + 2 * size]
    flip(blob, share=0.5)
    assert b"".join(verified.chunks(store, file, 0, 99)) == content[:99]
    for start, stop in ((BLOCK_BYTES, BLOCK_BYTES + 1), (0, 99)):  # once found, damage refuses all of it
        with pytest.raises(DyetraceError, match=file.name):
            list(verified.chunks(store, file, start, stop))


def test_a_blob_from_before_checksums_is_verified_by_its_hash_and_gains_them(store, stored):
    file, content, blob = stored
    with store.database.writing() as session:
        session.execute(update(File).values(checksums=None))
    checksums, file.checksums = file.checksums, None
    with flipped(blob), pytest.raises(DyetraceError, match=file.name):
        list(verified.chunks(store, file, 0, 1))
    assert list(verified.chunks(store, file, 0, 1)) == [content[:1]]
    with store.database.reading() as session:
        assert session.get(File, file.name).checksums == checksums
