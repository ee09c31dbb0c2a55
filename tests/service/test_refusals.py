"""Bad input gets a problem that names the cause, and leaves nothing behind."""

import random
from io import BytesIO

import numpy as np
import pytest
import soundfile
from PIL import Image

from tests.servers import refusal


def wav(samples):
    soundfile.write(file := BytesIO(), samples, 44_100, format="WAV")
    return file.getvalue()


def png(pixels):
    Image.fromarray(pixels.astype(np.uint8)).save(file := BytesIO(), "PNG")
    return file.getvalue()


noise = np.random.default_rng(0).uniform
BAD_MASTERS = {
    "empty": (lambda masters: b"", 422, "empty"),
    "not media": (lambda masters: random.Random(0).randbytes(50_000), 415, "not audio"),
    "plain text": (lambda masters: b"Just some notes.\n", 422, "alternatives"),
    "bad template": (lambda masters: b"A {big|large} dog.\nA {small|little cat.\n", 422, "line 2"),
    "truncated audio": (lambda masters: masters["audio"][:-400_000], 422, "truncated"),
    "truncated picture": (lambda masters: masters["image"][:-50_000], 422, "truncated"),
    "silent": (lambda masters: wav(np.zeros(441_000)), 422, "silent"),
    "blank": (lambda masters: png(np.full((400, 400), 255)), 422, "blank"),
    "short": (lambda masters: wav(noise(-0.5, 0.5, 8000)), 422, "short"),
    "small": (lambda masters: png(noise(0, 255, (20, 20))), 422, "small"),
}


@pytest.fixture(scope="module")
def asset(client, masters):
    return client.register(masters["image"])


@pytest.mark.parametrize("case", BAD_MASTERS)
def test_a_bad_master_is_refused_and_leaves_nothing(service, client, masters, case):
    make, status, cause = BAD_MASTERS[case]
    before = service.files(), client.everything("/v1/assets")
    assert cause in refusal(client.upload("/v1/assets", make(masters)), status).lower()
    assert (service.files(), client.everything("/v1/assets")) == before


def test_a_master_refused_after_the_wait_fails_with_the_cause(service, client):
    files = service.files()
    response = client.upload("/v1/assets", wav(np.zeros(441_000)), prefer="respond-async")
    assert response.status_code == 202
    assert response.json()["status"] in ("queued", "running")  # a worker may have taken it already

    asset = client.finished(response.headers["location"])
    assert (asset["status"], "silent" in asset["error"], service.files()) == ("failed", True, files)
    assert "silent" in refusal(
        client.post(f"/v1/assets/{asset['id']}/copies", json={"recipients": ["a"]}), 409
    )


@pytest.mark.parametrize("leak", [b"", b"not a picture", wav(noise(-0.5, 0.5, 8000))], ids=len)
def test_a_leak_that_is_no_picture_is_refused_and_leaves_nothing(service, client, asset, leak):
    before = service.files(), client.everything("/v1/traces")
    response = client.upload("/v1/traces", leak, asset_id=asset["id"])
    assert refusal(response, 415 if leak else 422)
    assert (service.files(), client.everything("/v1/traces")) == before


@pytest.mark.parametrize(
    "fields",
    [
        {"false_accusation_bound": 0.01},
        {"false_accusation_bound": 0},
        {"false_accusation_bound": "nan"},
        {"decoder": "guess"},
        {"false_accusation_bond": 1e-9},
    ],
    ids=str,
)
def test_a_bad_option_is_named(client, asset, fields):
    assert next(iter(fields)) in refusal(
        client.upload("/v1/traces", b"x", asset_id=asset["id"], **fields), 422
    )


@pytest.mark.parametrize(
    "fields", [{"title": "no file"}, {"content": b"x", "code_length": 9}, {"file": "a.wav"}]
)
def test_an_asset_takes_one_file_or_one_length(client, fields):
    assert "file=@PATH" in refusal(client.upload("/v1/assets", **fields), 422)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"recipients": ["ana",]}', "not valid JSON"),
        (b'["ana"]', "JSON object"),
        (b'{"recipients": "ana"}', "list"),
        (b'{"recipients": ["ana", ""]}', "recipients.1"),
        (b'{"recipients": [" "]}', "blank"),
        (b'{"recipients": ["\\ud800"]}', "recipients.0"),
        (b'{"recipients": [%s"z"]}' % (b'"a",' * 10_000), "at most 10000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_order_issues_nothing(client, asset, body, cause):
    route = f"/v1/assets/{asset['id']}/copies"
    assert cause in refusal(
        client.post(route, content=body, headers={"Content-Type": "application/json"}), 422
    )
    assert client.everything(route) == []


def test_an_upload_past_the_limit_is_refused_whether_or_not_it_declares_its_size(client):
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\n'
    chunks = [head, *[bytes(2**20)] * 21, b"\r\n--b--\r\n"]
    for body in (b"".join(chunks), iter(chunks)):
        response = client.post(
            "/v1/assets", content=body, headers={"Content-Type": "multipart/form-data; boundary=b"}
        )
        assert "DYETRACE_MAX_UPLOAD_SIZE" in refusal(response, 413)


def test_a_second_file_is_refused_rather_than_ignored(client, masters):
    files = [("file", (name, content)) for name, content in masters.items()]
    assert "several files" in refusal(client.post("/v1/assets", files=files), 422)


def test_an_option_in_the_url_is_refused_rather_than_ignored(client, asset):
    response = client.upload("/v1/traces?false_accusation_bound=1e-9", b"x", asset_id=asset["id"])
    assert "in the form" in refusal(response, 422)


def test_fields_left_empty_in_a_form_count_as_absent(client, masters):
    asset = client.register(masters["image"], code_length="", title="")
    assert client.trace(asset, masters["image"], decoder="", false_accusation_bound="")["decoder"] == "joint"


def test_an_order_in_another_encoding_is_told_to_use_utf8(client, asset):
    body, headers = '{"recipients": ["Zoë"]}'.encode("cp1252"), {"Content-Type": "application/json"}
    assert "UTF-8" in refusal(
        client.post(f"/v1/assets/{asset['id']}/copies", content=body, headers=headers), 400
    )


def test_an_unknown_route_is_a_problem_too(client):
    assert "/docs" in refusal(client.get("/v1/nothing"), 404)
    assert "PUT" in refusal(client.put("/v1/assets"), 405)
