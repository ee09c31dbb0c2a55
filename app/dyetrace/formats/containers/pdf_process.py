"""The process that reads a PDF for `pdf`, and sends what it finds down its standard output.

PDFium is not safe across threads, cannot be interrupted, and spends whatever memory and time a file asks of
it. In a process of its own it can be capped, and a page that breaks it costs only that page.
"""

import resource
import signal
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from dyetrace.formats.containers.contents import DAMAGED, ENCRYPTED, png

MOST_MEMORY_BYTES = 2**31
PAGE_PIXELS = 2000  # on the longer side, whatever the page's size: A4 at 170 dots an inch
LEAST_IMAGE_PIXELS = 32  # on the shorter side. Narrower strips are seen on the rendered page
MOST_FORM_DEPTH = 64

Message = tuple[str, str, Any]
"""A kind, a place and a value: see `pdf.contents`."""


def main(file: str, first: int, step_seconds: float, media: Collection[str]) -> None:
    with suppress(ValueError):  # the cap is lower already, or the system has none
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    parent = Connection(sys.stdout.fileno(), readable=False)
    signal.setitimer(signal.ITIMER_PROF, step_seconds)  # with no handler, its signal ends the process
    for message in _messages(file, first, media):
        parent.send(message)
        if message[0] == "step":
            signal.setitimer(signal.ITIMER_PROF, step_seconds)
    parent.send(("end", "", None))


def _messages(file: str, first: int, media: Collection[str]) -> Iterator[Message]:
    """Each attachment and each page is a step. Those before ``first`` are skipped."""
    try:
        document = pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        yield "omitted", "", ENCRYPTED if is_locked else DAMAGED
        return
    attachments = document.count_attachments()
    steps = attachments + len(document)
    for step in range(first, steps):
        index = step - attachments
        place = f", page {index + 1}" if index >= 0 else f", attachment {step + 1}"
        yield "step", place, (step, steps)
        try:
            if index < 0:
                yield _attached(document.get_attachment(step), "")
            else:
                yield from _page(document, index, place, media)
        except pdfium.PdfiumError:
            yield "omitted", place, DAMAGED


def _attached(attachment: pdfium.PdfAttachment, place: str) -> Message:
    return "file", f"{place}/{attachment.get_name()}", bytes(attachment.get_data())


def _page(document: pdfium.PdfDocument, index: int, place: str, media: Collection[str]) -> Iterator[Message]:
    page = document[index]
    if "text" in media:
        yield "text", place, page.get_textpage().get_text_range()
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        if attached := raw.FPDFAnnot_GetFileAttachment(annotation):
            yield _attached(pdfium.PdfAttachment(attached, document), place)
        raw.FPDFPage_CloseAnnot(annotation)
    if "image" in media and (raw.FPDFPage_CountObjects(page) or raw.FPDFPage_GetAnnotCount(page)):
        images = page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], MOST_FORM_DEPTH)
        large = (image for image in images if min(image.get_px_size()) >= LEAST_IMAGE_PIXELS)
        for number, image in enumerate(large, 1):
            try:
                yield "image", f"{place}, picture {number}", _extracted(image)
            except pdfium.PdfiumError:
                yield "omitted", f"{place}, picture {number}", DAMAGED
        # The rendered page also shows pictures that are cut into tiles, or set in patterns and stamps.
        shown = page.render(PAGE_PIXELS / max(page.get_size())).to_pil()
        if not shown.getcolors(1):  # it is not blank
            yield "image", place, png(shown)
    page.close()


def _extracted(image: pdfium.PdfImage) -> bytes:
    if image.get_filters(skip_simple=True) == ["DCTDecode"]:
        return bytes(image.get_data(decode_simple=True))
    return png(image.get_bitmap().to_pil())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), sys.argv[4:])
