"""From master to name, over HTTP."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
import soundfile
from PIL import Image

from dyetrace.audio.synthetic import compose
from dyetrace.image.synthetic import paint
from tests.servers import accused, names, refusal


def clipped_to_mp3(content):
    samples, rate = soundfile.read(BytesIO(content))
    soundfile.write(leak := BytesIO(), samples[2 * rate + 123 : 10 * rate], rate, format="MP3")
    return leak.getvalue()


def cropped_to_jpeg(content):
    Image.open(BytesIO(content)).crop((60, 31, 470, 350)).resize((370, 288)).save(leak := BytesIO(), "JPEG")
    return leak.getvalue()


DAMAGE = {"audio": clipped_to_mp3, "image": cropped_to_jpeg}
MAKERS = {"audio": compose, "image": paint}
OTHER_FORMAT = {"audio": ("flac", b"fLaC"), "image": ("JPG", b"\xff\xd8")}


@pytest.fixture(scope="module", params=list(DAMAGE))
def asset(request, client, masters):
    return client.register(masters[request.param], title="Night Drive")


@pytest.fixture(scope="module")
def copies(client, asset):
    return client.issue(asset, names(1000))


def test_a_damaged_copy_names_its_recipient_among_a_thousand(client, asset, copies):
    trace = client.trace(asset, DAMAGE[asset["medium"]](client.fetch(copies[617])))

    assert (trace["status"], trace["verdict"], trace["asset_id"]) == ("done", "attributed", asset["id"])
    assert accused(trace) == [copies[617]["recipient"]]
    assert trace["accused"][0]["copy_id"] == copies[617]["id"]
    assert 0 < trace["accused"][0]["false_accusation_bound"] <= 1e-6
    assert [lead["accused"] for lead in trace["leads"]] == [True] + [False] * 9
    assert trace["recipients_tested"] == 1000
    assert client.get(f"/v1/traces/{trace['id']}").json() == trace


def test_the_master_is_unmarked_and_has_no_leads(client, asset, copies, masters):
    master = masters[asset["medium"]]
    trace = client.trace(asset, master)
    assert (trace["verdict"], trace["accused"], trace["leads"]) == ("unmarked", [], [])
    assert client.trace(asset, DAMAGE[asset["medium"]](master))["accused"] == []


def test_other_media_is_an_unknown_asset(client, asset, copies, tmp_path):
    MAKERS[asset["medium"]](tmp_path / "other", seed=99)
    trace = client.trace(asset, (tmp_path / "other").read_bytes())
    assert (trace["verdict"], trace["asset_id"], trace["leads"]) == ("unknown_asset", None, [])


def test_a_copy_from_another_registration_of_the_master_names_nobody(client, asset, copies, masters):
    twin = client.register(masters[asset["medium"]])
    trace = client.trace(asset, client.fetch(client.issue(twin, names(1))[0]))
    assert trace["accused"] == []


def test_a_truncated_leak_is_read_as_far_as_it_goes(client, asset, copies):
    whole = client.fetch(copies[3])
    assert accused(client.trace(asset, whole[: len(whole) * 2 // 3])) == [copies[3]["recipient"]]


def test_each_recipient_has_one_copy_unlike_any_other(client, asset, copies, masters):
    again = client.issue(asset, ["newcomer", copies[1]["recipient"], "newcomer"])
    assert again[1] == copies[1] == client.get(f"/v1/copies/{copies[1]['id']}").json()
    assert again[0] == again[2]
    assert "codeword" not in copies[1]
    assert len({client.fetch(copies[0]), client.fetch(copies[1]), masters[asset["medium"]]}) == 3


def test_a_copy_rendered_again_is_the_same(service, client, copies):
    first = client.fetch(copies[5])
    for cached in (service.folder / "blobs" / "cache").iterdir():
        cached.unlink()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(client.fetch, [copies[5]] * 4)) == {first}


def test_a_copy_in_another_format_traces_too(client, asset, copies):
    format, signature = OTHER_FORMAT[asset["medium"]]
    converted = client.fetch(copies[8], format=format)
    assert converted.startswith(signature)
    assert accused(client.trace(asset, converted)) == [copies[8]["recipient"]]
    assert asset["format"] in refusal(client.get(copies[8]["file_url"], params={"format": "../master"}), 422)


def test_a_download_resumes_only_on_the_same_bytes(client, copies):
    whole = client.get(copies[2]["file_url"])
    assert whole.headers["etag"] == f'"{hashlib.sha256(whole.content).hexdigest()}"'
    assert "no-store" in whole.headers["cache-control"]

    def resumed(etag):
        return client.get(copies[2]["file_url"], headers={"Range": "bytes=1000-", "If-Range": etag})

    rest = resumed(whole.headers["etag"])
    assert (rest.status_code, rest.content) == (206, whole.content[1000:])
    assert resumed('"another"').content == whole.content


@pytest.fixture
def newcomer(service, request):
    """A client of an empty workspace, where a new master is not read against the assets above."""
    with service.client(service.new_key(request.node.name[:40])) as client:
        yield client


def test_the_forecast_warns_of_a_picture_whose_mark_a_threshold_removes(newcomer, masters):
    Image.open(BytesIO(masters["image"])).convert("1").save(two_tones := BytesIO(), "PNG")
    assert "few tones" in newcomer.register(two_tones.getvalue())["forecast"]["warning"]
    Image.open(BytesIO(masters["image"])).convert("L").point(lambda level: 99 + level // 20).save(
        hazy := BytesIO(), "PNG"
    )
    assert newcomer.register(hazy.getvalue())["forecast"]["warning"] is None


def test_an_assembled_copy_is_served_at_once_and_takes_no_storage(service, client, tmp_path, masters):
    compose(tmp_path / "book", seconds=30)
    asset = client.register((tmp_path / "book").read_bytes(), assembled=True)
    stored, (ana, ben) = service.files(), client.issue(asset, ["ana", "ben"])
    whole = client.get(ana["file_url"], headers={"Prefer": "respond-async"})
    assert (whole.status_code, whole.headers["content-type"], service.files()) == (200, "audio/mpeg", stored)

    bens = client.head(ben["file_url"]).headers
    assert (int(bens["content-length"]), bens["etag"] != whole.headers["etag"]) == (len(whole.content), True)
    part = client.get(
        ana["file_url"], headers={"Range": "bytes=70001-200000", "If-Range": whole.headers["etag"]}
    )
    assert (part.status_code, part.content) == (206, whole.content[70001:200001])
    assert accused(client.trace(asset, whole.content)) == ["ana"]
    assert "recordings" in refusal(client.upload("/v1/assets", masters["image"], assembled=True), 422)
