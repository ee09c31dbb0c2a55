"""Makes what a release leaves behind: a data folder, and the files that were sent out from it.

Run it once for each new format version, as `python -m tests.released.make tests/released/vN`. What it made
is never changed. Its media are generated, and its keys guard nothing else.
"""

import json
import os
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile
from PIL import Image

from dyetrace import library
from dyetrace.audio.synthetic import RATE, compose
from dyetrace.image.synthetic import paint
from dyetrace.services import files
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import File, Role
from dyetrace.text.synthetic import write
from tests.audio.files import converted
from tests.servers import dyetrace, names, serving

SCHEMES = {"spread": "mp3", "wavelet": "mp3", "tiles": "jpeg", "moments": "jpeg"}
PAYLOAD_BYTES = (8, 16)


def recording(folder, seed, format, seconds=5):
    compose(wav := folder / "song.wav", seconds=seconds, seed=seed)
    soundfile.write(wav, soundfile.read(wav)[0].mean(axis=1), RATE)
    return converted(wav, format).read_bytes()


def picture(folder, seed, format):
    paint(file := folder / "picture", size=(384, 288), seed=seed)
    Image.open(file).convert("RGB").save(file, format, quality=90)
    return file.read_bytes()


def master(folder, seed, format):
    return (recording if format == "mp3" else picture)(folder, seed, format)


def copies(client, scratch, sent):
    """One for each carrier, and each way of writing it into a file."""
    write(scratch / "text", slots=300)
    orders = {
        "audio": (recording(scratch, 1, "flac"), {}),
        "assembled-mp3": (recording(scratch, 2, "mp3", 12), {"assembled": True}),
        "assembled-aac": (recording(scratch, 3, "m4a", 12), {"assembled": True}),
        "jpeg": (picture(scratch, 1, "jpeg"), {}),
        "png": (picture(scratch, 2, "png"), {}),
        "palette": (picture(scratch, 3, "gif"), {}),
        "text": ((scratch / "text").read_bytes(), {}),
        "code": (None, {"code_length": 512}),
    }
    for number, (name, (content, fields)) in enumerate(orders.items()):
        asset = client.register(content, title=name, **fields)
        copy = client.issue(asset, names(len(orders)))[number]
        (sent / name).write_bytes(leak := client.fetch(copy))
        trace = client.trace(asset, leak)
        (accused,) = trace["accused"]
        yield {
            "file": name,
            "medium": asset["medium"],
            "asset_id": asset["id"],
            "copy_id": copy["id"],
            "recipient": copy["recipient"],
            "link": client.link(copy)["url"].removeprefix(str(client.base_url)),
            "trace_id": trace["id"],
            "bound": accused["false_accusation_bound"],
        }


def marks(client, scratch, sent, payload_bytes):
    for seed, (scheme, format) in enumerate(SCHEMES.items(), 10 * payload_bytes):
        mark = client.mark(
            master(scratch, seed, format), scheme=scheme, payload=os.urandom(payload_bytes).hex()
        )
        (sent / (name := f"{scheme}-{8 * payload_bytes}")).write_bytes(marked := client.fetch(mark))
        (found,) = client.detect(marked)
        yield {"file": name, **{fact: found[fact] for fact in ("scheme", "payload", "mark_id", "clarity")}}


def library_marks(scratch, sent):
    for seed, format in enumerate(("mp3", "jpeg"), 20):
        (scratch / "master").write_bytes(master(scratch, seed, format))
        marked = library.mark_file(
            scratch / "master", sent / (name := f"library.{format}"), key=(key := os.urandom(32))
        )
        yield {"file": name, "key": key.hex(), "payload": marked.payload}


def make(folder, scratch):
    (sent := folder / "sent").mkdir(parents=True)
    with serving(data := folder / "data") as service, service.client() as client:
        facts = {"copies": list(copies(client, scratch, sent)), "marks": []}
        (sent / "head.json").write_bytes(client.get("/v1/log/head").content)
        (sent / "signing-key.pem").write_bytes(client.get("/v1/signing-key").content)
        evidence = client.get(f"/v1/traces/{facts['copies'][-1]['trace_id']}/evidence")
        (sent / "evidence.zip").write_bytes(evidence.content)
        for payload_bytes in PAYLOAD_BYTES:
            facts["marks"] += marks(client, scratch, sent, payload_bytes)
            dyetrace("rotate", "marking-key", data_dir=data).check_returncode()
        facts |= {"key": service.new_key("default"), "library": list(library_marks(scratch, sent))}
    store = open_store(Settings.model_construct(data_dir=data))
    with closing(store.database):
        with store.database.writing() as session:
            files.release(session, File.role.in_([Role.CACHE, Role.MARKED]))  # as days later
        files.purge(store)
    (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        make(Path(sys.argv[1]).resolve(), Path(temporary))
