"""Web pages as Safari saves them: a property list of the page, its resources and its frames."""

import plistlib
from pathlib import Path

from dyetrace.formats.containers import markup
from dyetrace.formats.containers.contents import Contents, Member, Request, UnreadableError, of_bytes

SIGNATURE = rb"bplist00.{0,200}WebMainResource"


def contents(file: Path, request: Request) -> Contents:
    if file.stat().st_size > markup.MOST_BYTES:
        raise UnreadableError(markup.TOO_LARGE)
    frames = [plistlib.loads(file.read_bytes())]
    while frames:
        frame = frames.pop(0)
        frames += frame.get("WebSubframeArchives", [])
        resources = frame.get("WebSubresources", [])
        request.spend(len(page := frame["WebMainResource"]["WebResourceData"]) + 2**10)  # frames may repeat
        yield from markup.page(
            markup.decoded(page), "", request, {each["WebResourceURL"] for each in resources}
        )
        for each in resources:
            name = each["WebResourceURL"].partition("?")[0].rpartition("/")[2]
            yield Member(f"/{name}", of_bytes(each["WebResourceData"]))
