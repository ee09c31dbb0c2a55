"""A deployment with no server, for tests of what an investigator is handed."""

import io
import json
from zipfile import ZipFile

from pypdf import PdfReader

from dyetrace.cli.local_client import LocalClient
from dyetrace.codes.tardos.decoding import Decoder
from dyetrace.evidence.verification import verify
from dyetrace.services.assets import assets
from dyetrace.services.delivery import copies
from dyetrace.services.exports.exports import Form
from dyetrace.services.traces import traces
from dyetrace.text.synthetic import write
from tests.servers import names


class Office(LocalClient):
    """A local client that takes and gives bytes."""

    def issue(self, master, holders, title=None):
        """The copies of a new asset. A number stands for a bare code of that length."""
        if isinstance(master, int):
            asset = assets.submit_bare_code(self.store, self.caller, master, title=title)
        else:
            asset = assets.submit(self.store, self.caller, io.BytesIO(master), title=title)
        return copies.issue(self.store, self.caller, self.done(asset).id, [*holders, *names(20)])

    def fetch(self, copy):
        return b"".join(self.copy(copy.id).whole())

    def trace(self, asset_id, *leaks, **options):
        files = [io.BytesIO(leak) for leak in leaks]
        return self.done(
            traces.submit(self.store, self.caller, files, asset_id, decoder=Decoder.SYMMETRIC, **options)
        )

    def exported(self, trace, form):
        return b"".join(self.export(trace, form).whole())

    def report(self, trace):
        return Report(self.exported(trace, Form.REPORT))

    def exhibits(self, trace):
        return json.loads(self.exported(trace, Form.EXHIBITS))["items"]

    def evidence(self, trace):
        """The ZIP's files, once it has verified."""
        with self.store.scratch.folder() as folder:
            (file := folder / "evidence.zip").write_bytes(self.exported(trace, Form.EVIDENCE))
            assert len(verify(file).accused) == len(self.result(trace).accused)
            with ZipFile(file) as archive:
                return {name: archive.read(name) for name in archive.namelist()}


class Report:
    def __init__(self, content):
        self.pages = PdfReader(io.BytesIO(content)).pages
        self.text = " ".join(" ".join(page.extract_text() for page in self.pages).split())
        self.pictures = sum(len(page.images) for page in self.pages)

    def lacks(self, *phrases):
        return [phrase for phrase in phrases if phrase.replace(" ", "") not in self.text.replace(" ", "")]


def template(folder, slots=400, seed=0):
    write(folder / "template", slots=slots, seed=seed)
    return (folder / "template").read_bytes()


def zipped(members):
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()
