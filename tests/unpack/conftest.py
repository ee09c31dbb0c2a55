import hashlib
from dataclasses import dataclass, field

import pytest

from dyetrace.tracing.parts import Part, Upload
from dyetrace.tracing.unpack import MEDIA, unpack


@dataclass
class Unpacked:
    """Each part's content and medium, and each note's reason and refusal, by locator."""

    parts: dict = field(default_factory=dict)
    media: dict = field(default_factory=dict)
    notes: dict = field(default_factory=dict)
    refusals: dict = field(default_factory=dict)


@pytest.fixture
def scratch(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    return folder


@pytest.fixture
def unpacked(tmp_path, scratch):
    """Unpacks uploads that are named x, y and z, and checks what must hold for any of them."""

    def run(*contents, media=MEDIA):
        uploads, result = [], Unpacked()
        for name, content in zip("xyz", contents, strict=False):
            (tmp_path / name).write_bytes(content)
            uploads.append(Upload(tmp_path / name, name, hashlib.sha256(content).hexdigest()))
        for item in unpack(uploads, scratch, media):
            assert item.locator.startswith(uploads[item.file].name)
            if isinstance(item, Part):
                result.parts[item.locator], result.media[item.locator] = item.path.read_bytes(), item.medium
                assert item.sha256 == hashlib.sha256(result.parts[item.locator]).hexdigest()
            else:
                result.notes[item.locator] = item.reason
                result.refusals |= {item.locator: item.refusal.status} if item.refusal else {}
        assert not list(scratch.iterdir())
        assert {file.name for file in tmp_path.iterdir()} <= {"x", "y", "z", "scratch", "part"}
        return result

    return run
