"""Copies that are still traced after they have been put in a container and unpacked again."""

import html
import textwrap

import pytest
from PIL import Image

from dyetrace import library
from dyetrace.image.synthetic import paint
from dyetrace.text import synthetic
from tests.unpack.files import media, pdf, picture, zipped
from tests.unpack.test_documents import mail

KEY, RECIPIENTS = bytes(32), ["ana", "ben", "cem"]


def as_pdf(lines):
    shown = b"".join(b"<%s> ' " % line.encode("cp1252").hex().encode() for line in lines)
    return pdf(
        b"<</Type /Catalog /Pages 2 0 R>>",
        b"<</Type /Pages /Count 1 /Kids [3 0 R]>>",
        b"<</Type /Page /Parent 2 0 R /MediaBox [0 0 600 9000] /Contents 4 0 R>>",
        (b"", b"BT /F 9 Tf 11 TL 20 8980 Td %s ET" % shown),
    )


def tagged(tag, lines):
    return "".join(f"<{tag} class='line'>{html.escape(line)}</{tag}>" for line in lines)


CARRYING_TEXT = {
    "mail": lambda lines: bytes(mail("\n> ".join(lines), cte="base64")),
    "page": lambda lines: tagged("p", lines).encode(),
    "docx": lambda lines: zipped({"[Content_Types].xml": "<Types/>", "document.xml": tagged("w:p", lines)}),
    "pdf": as_pdf,
}


def copy_of(master, target):
    library.make_copy(asset := library.register(master, key=KEY), "ben", target)
    return asset, target


@pytest.fixture(scope="module")
def text_copy(tmp_path_factory):
    synthetic.write(master := tmp_path_factory.mktemp("text") / "master.txt", slots=200)
    return copy_of(master, master.with_stem("copy"))


def accused_in(content, asset, folder):
    (leak := folder / "leak").write_bytes(content)
    return [each.recipient for each in library.trace(leak, [asset], RECIPIENTS).accused]


@pytest.mark.parametrize("kind", CARRYING_TEXT)
def test_a_text_copy_is_traced_in_a_document(text_copy, tmp_path, kind):
    asset, copy = text_copy
    assert accused_in(CARRYING_TEXT[kind](textwrap.wrap(copy.read_text())), asset, tmp_path) == ["ben"]


def test_a_picture_copy_is_traced_in_a_screen_recording(tmp_path):
    paint(master := tmp_path / "master.png", size=(512, 384))
    asset, copy = copy_of(master, tmp_path / "copy.png")
    desktop = picture(1, (1280, 720))
    (opened := desktop.copy()).paste(Image.open(copy).resize((400, 300)), (700, 90))
    video = media("mp4", frames=[desktop] * 5 + [opened] * 5 + [desktop] * 5)
    assert accused_in(video, asset, tmp_path) == ["ben"]


def test_a_blind_mark_is_read_on_a_late_page_and_in_a_video(tmp_path):
    paint(master := tmp_path / "master.png", size=(512, 384))
    marked = library.mark_file(master, file := tmp_path / "marked.png", key=KEY)
    other, shown = picture(1, (512, 384)), Image.open(file).convert("RGB")
    other.save(tmp_path / "pages", "tiff", save_all=True, append_images=[other, shown])
    (tmp_path / "video").write_bytes(media("mp4", frames=[other] * 5 + [shown] * 5))
    for leak in ("pages", "video"):
        assert [each.payload for each in library.detect_file(tmp_path / leak, key=KEY)] == [marked.payload]
