"""Web pages as Safari saves them: a property list of the page, its resources and its frames."""

import plistlib
from collections import deque
from pathlib import Path

from dyetrace.formats.containers import markup
from dyetrace.formats.containers.contents import Contents, Member, Request, UnreadableError, of_bytes

SIGNATURE = rb"bplist00.{0,200}WebMainResource"
FRAME_BYTES = 2**12  # charged for each, since a frame can be made to hold itself


def contents(file: Path, request: Request) -> Contents:
    if file.stat().st_size > markup.MOST_BYTES:
        raise UnreadableError(markup.TOO_LARGE)
    frames = deque([plistlib.loads(file.read_bytes())])
    while frames:
        frame = frames.popleft()
        page, resources = frame["WebMainResource"]["WebResourceData"], frame.get("WebSubresources", [])
        frames += (inner := frame.get("WebSubframeArchives", []))
        request.spend(len(page) + FRAME_BYTES * len(inner))
        yield from markup.page(
            markup.decoded(page), "", request, {each["WebResourceURL"] for each in resources}
        )
        for each in resources:
            name = each["WebResourceURL"].partition("?")[0].rpartition("/")[2]
            yield Member(f"/{name}", of_bytes(each["WebResourceData"]))
