"""SeaweedFS as S3, behind a relay that counts requests and bytes."""

import hashlib
import io
import random
import time
from contextlib import contextmanager

import numpy as np
import pytest
from pydantic import ValidationError

from dyetrace.audio.synthetic import compose
from dyetrace.errors import UnavailableError
from dyetrace.formats import assembly
from dyetrace.settings import Settings
from dyetrace.store import checksums
from dyetrace.store.bucket import BucketBlobs
from tests.production.backends import BUCKET, READ_ONLY_KEY
from tests.production.relay import DROP, relaying
from tests.servers import free_port, on_the_spot, refusal

CONTENT = random.Random(0).randbytes(12 * 2**20)


@pytest.fixture
def relay(bucket):
    with relaying(bucket["s3_endpoint"]) as relay:
        yield relay


@pytest.fixture
def connect(bucket, relay, tmp_path):
    own = {"s3_url": f"s3://{BUCKET}/{tmp_path.name}", "s3_endpoint": relay.url}
    return lambda **settings: BucketBlobs(Settings(**bucket | own | settings))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "file").write_bytes(CONTENT)
    return tmp_path / "file"


@contextmanager
def counting(relay):
    """Gives a list that holds, after the block, the size of each answer to a GET."""
    first, sizes = len(relay.exchanges), []
    yield sizes
    sizes += [each.answered_bytes for each in relay.exchanges[first:] if each.method == "GET"]


def test_a_download_reads_at_most_about_twice_its_file(cluster, client, relay, masters, tmp_path):
    compose(tmp_path / "master", seconds=30, seed=14)
    assets = {1: client.register(masters["audio"])}  # by the number of variants that a download reads
    assets[2] = client.register((tmp_path / "master").read_bytes(), assembled=True)
    with cluster.extra_api(s3_endpoint=relay.url) as counted:
        for variants, asset in assets.items():
            [copy] = client.issue(asset, ["ana"])
            whole = client.fetch(copy)
            block = checksums.block_bytes(variants * len(whole))
            spare = (variants - 1) * 5 * block  # the stored variants' first, middle and last blocks
            with counting(relay) as sizes:
                assert counted.fetch(copy) == whole
            assert len(whole) <= sum(sizes) <= variants * len(whole) + spare

            with counting(relay) as sizes:
                part = counted.get(copy["file_url"], headers={"Range": "bytes=300000-300999"}).content
            assert part == whole[300_000:301_000]
            assert sum(sizes) <= variants * 2 * block + spare  # the range may lie across two blocks

            archive = f"{counted.link(copy)['page_url']}/zip"
            for passes in (variants, 1):  # an assembled copy's first ZIP reads it once more, for its CRC
                with counting(relay) as sizes:
                    assert whole in counted.get(archive).content
                assert sum(sizes) <= passes * (variants * len(whole) + spare)


def test_a_large_assembled_copy_is_read_twice_and_in_few_requests(connect, relay, file):
    with file.open("wb") as stored:
        variants = [io.BytesIO(CONTENT), io.BytesIO(CONTENT)]
        assembly.write(stored, "mp3", b"", variants, np.arange(1, 4097) * (len(CONTENT) // 4096))
    with file.open("rb") as stored:
        known, size = checksums.compute(stored, file.stat().st_size), stored.tell()
    connect().put("variants/a", file)
    with counting(relay) as sizes, connect().open("variants/a") as content:
        copy = assembly.Assembly(checksums.VerifiedReader(content, size, known))
        assert b"".join(copy.chunks(np.arange(64) % 2)) == CONTENT
    assert sum(sizes) <= 2.1 * len(CONTENT)
    assert len(sizes) <= 30


def test_small_sequential_reads_take_few_requests(connect, relay, file):
    connect().put("masters/a", file)
    with counting(relay) as sizes, connect().open("masters/a") as content:
        assert hashlib.file_digest(content, "sha256").digest() == hashlib.sha256(CONTENT).digest()
    assert (sum(sizes), len(sizes) < 10) == (len(CONTENT), True)


def test_an_object_reads_as_a_file_does_and_fetches_at_most_twice_as_much(connect, relay, file):
    connect().put("masters/a", file)
    chance, expected, total = random.Random(1), io.BytesIO(CONTENT), 0
    with counting(relay) as sizes, connect().open("masters/a") as content:
        for _ in range(120):
            if chance.random() < 0.3:
                move = chance.choice([(chance.randrange(len(CONTENT)), 0), (7, 1), (-5000, 2), (9, 2)])
                assert content.seek(*move) == expected.seek(*move)
            size = chance.choice([0, 1, 999, 70_000])
            part = content.read(size)
            assert part == expected.read(size)
            total += len(part)
    assert sum(sizes) <= 2 * total


@pytest.mark.parametrize("fault", [500, DROP])
def test_a_part_that_fails_late_is_sent_again(connect, relay, file, fault):
    faults = [fault]

    def fail_once(path):
        if "partNumber=2" in path and faults:
            time.sleep(3.5)
            return faults.pop()
        return None

    relay.fault = fail_once
    connect().put("masters/a", file)
    assert (faults, connect().open("masters/a").read() == CONTENT) == ([], True)


def test_a_fetch_that_breaks_off_leaves_no_short_file_for_the_next(connect, relay, file, tmp_path):
    (blobs := connect()).put("masters/a", file)
    before = len(relay.exchanges)
    relay.fault = lambda path: 400 if len(relay.exchanges) >= before + 2 else None
    with pytest.raises(UnavailableError):
        blobs.fetch("masters/a", tmp_path)
    relay.fault = lambda path: None
    assert blobs.fetch("masters/a", tmp_path).read_bytes() == CONTENT


def test_aws_variables_have_no_effect(connect, relay, bucket, file, monkeypatch):
    with relaying(bucket["s3_endpoint"]) as elsewhere:
        addresses = ("ENDPOINT", "ENDPOINT_URL", "ENDPOINT_URL_S3", "PROXY_URL", "METADATA_ENDPOINT")
        strays = ("SESSION_TOKEN", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "REGION", "BUCKET")
        variables = dict.fromkeys(addresses, elsewhere.url) | dict.fromkeys(strays, "stray")
        for name, value in (variables | {"SKIP_SIGNATURE": "true"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        (blobs := connect()).put("masters/a", file)
        assert (blobs.trouble(), list(blobs.names())) == (None, ["masters/a"])
    assert elsewhere.exchanges == []
    assert "stray" not in str(relay.exchanges)


@pytest.mark.parametrize("left_out", ["s3_endpoint", "s3_access_key_id", "s3_secret_access_key"])
def test_no_address_or_key_is_left_for_the_library_to_look_for(bucket, left_out):
    with pytest.raises(ValidationError, match=f"DYETRACE_{left_out.upper()}"):
        Settings(**bucket | {left_out: None})


def test_a_read_only_key_gives_its_cause_and_fails_readiness(cluster, client, masters, tmp_path):
    copy = client.issue(client.register(masters["image"]), ["ana"])[0]
    content = client.fetch(copy)
    with cluster.extra_api(s3_access_key_id=READ_ONLY_KEY) as reader:
        assert "does not let dyetrace write" in refusal(reader.get("/readyz"), 503)
        for upload in (masters["image"], CONTENT):  # in one request, and in parts
            assert "does not let dyetrace write" in refusal(reader.upload("/v1/assets", upload), 503)
        assert reader.fetch(copy) == content
    assert "403" in cluster.log("api-extra")
    ready = on_the_spot("ready", **cluster.settings | {"s3_access_key_id": READ_ONLY_KEY}, data_dir=tmp_path)
    assert (ready.exit_code, "does not let dyetrace write" in ready.output) == (1, True)


def test_other_faults_give_their_causes(connect):
    assert connect().trouble() is None
    assert "access denied" in connect(s3_secret_access_key="wrong").trouble()
    assert "no such bucket" in connect(s3_url="s3://missing").trouble()
    away = connect(s3_endpoint=f"http://127.0.0.1:{free_port()}")
    assert ("does not answer" in away.trouble(), away.answers()) == (True, False)


def test_the_buckets_certificate_is_verified(connect, bucket, certificates):
    with relaying(bucket["s3_endpoint"], certificates) as secure:
        assert "certificate" in connect(s3_endpoint=secure.url).trouble()
        assert secure.exchanges == []
        assert connect(s3_endpoint=secure.url, ca_file=certificates.authority).trouble() is None
