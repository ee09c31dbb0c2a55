"""What a master is called when nobody says, and a campaign's cover."""

import io

import av
import numpy as np
import pytest
from PIL import Image

from dyetrace.formats import titles
from tests.servers import created

XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title><rdf:Alt>'
    '<rdf:li xml:lang="x-default">Nuit\n étoilée</rdf:li></rdf:Alt></dc:title></rdf:Description>'
    "</rdf:RDF></x:xmpmeta>"
)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mp3", "libmp3lame"), ("flac", "flac"), ("ipod", "aac"), ("ogg", "libopus"), ("wav", "pcm_s16le")],
)
def test_a_recordings_title_is_read_from_any_container(tmp_path, container, codec):
    with av.open(str(file := tmp_path / "master"), "w", container) as output:
        output.metadata["title"] = "Ночь"
        stream = output.add_stream(codec, rate=48_000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 48_000), np.int16), format="s16", layout="stereo")
        frame.sample_rate = 48_000
        output.mux([*stream.encode(frame), *stream.encode()])
    assert titles.of_recording(file) == "Ночь"


def test_a_tag_goes_before_the_files_name_and_each_recipient_has_a_copy_of_the_cover(client, masters):
    Image.open(io.BytesIO(masters["image"])).save(file := io.BytesIO(), "JPEG", quality=95, xmp=XMP.encode())
    cover = created(
        client.post(
            "/v1/assets", files={"file": ("IMG_1.jpg", file.getvalue())}, headers={"Prefer": "wait=120"}
        )
    )
    assert (cover["title"], cover["file_name"]) == ("Nuit étoilée", "IMG_1.jpg")

    route = f"/v1/campaigns/{client.campaign([], recipients=['early'])['id']}"
    assert client.patch(route, json={"cover_asset_id": cover["id"]}).json()["asset_ids"] == []
    client.post(f"{route}/recipients", json={"recipients": ["late"]})
    assert [copy["recipient"] for copy in client.everything("/v1/copies", asset_id=cover["id"])] == [
        "early",
        "late",
    ]
    client.delete(f"/v1/assets/{cover['id']}", params={"confirm": cover["id"]})
    assert client.get(route).json()["cover_asset_id"] is None
