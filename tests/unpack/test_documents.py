"""Mail, web pages, office documents and PDF."""

import base64
import io
import plistlib
import zlib
from email.message import EmailMessage

import pypdf
import pytest

from tests.unpack.files import distance, pdf, picture, saved, zipped

PNG, JPEG = saved(picture(1)), saved(picture(2), "JPEG")
WORDS = "Grüße from the café, where the déjà vu of a naïve façade goes on and on."


def mail(text=WORDS, **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.com", "Look"
    message.set_content(text, **options)
    return message


@pytest.mark.parametrize(("charset", "cte"), [("utf-8", "base64"), ("iso-8859-1", "quoted-printable")])
def test_a_mail_gives_its_bodies_attachments_and_attached_mails(unpacked, charset, cte):
    inner, outer = mail("Inner words"), mail(charset=charset, cte=cte)
    inner.add_attachment(JPEG, "application", "octet-stream", filename="表紙.txt")
    outer.add_alternative(f"<p>{WORDS}", "html", charset=charset, cte=cte)
    outer.add_attachment(inner, filename="fwd.eml")
    outer.add_attachment(zipped({"a": PNG}), "application", "zip")
    found = unpacked(bytes(outer))
    assert found.parts == {
        "x, body": WORDS.encode(),
        "x, HTML body, text": WORDS.encode(),
        "x/fwd.eml, body": b"Inner words",
        "x/fwd.eml/表紙.txt": JPEG,
        "x, attachment/a": PNG,
    }
    assert not found.notes


def test_a_mail_with_no_attachment_is_also_a_part_as_it_stands(unpacked):
    assert unpacked(content := bytes(mail())).parts == {"x": content, "x, body": WORDS.encode()}


def test_a_mailbox_gives_each_message(unpacked):
    texts = ["First\nFrom here on, more", "Second"]
    box = b"".join(b"From a@example.com Mon Jan  4 10:00:00 2027\n%s\n" % bytes(mail(text)) for text in texts)
    found = unpacked(box)
    assert [found.parts[f"x, message {n}, body"].decode() for n in (1, 2)] == texts


def test_a_memo_with_headings_is_only_a_text(unpacked):
    assert list(unpacked(b"From: Ana\nTo: Ben\nSubject: Plans\n\nContent-Type: none").parts) == ["x"]


def test_truncated_and_encrypted_mails_are_noted(unpacked):
    (message := mail()).add_attachment(JPEG, "image", "jpeg", filename="a.jpg")
    found = unpacked(bytes(message)[:-400], b"Content-Type: application/pkcs7-mime\n\nAAAA")
    assert JPEG.startswith(found.parts["x/a.jpg"])
    assert "truncated" in found.notes["x"]
    assert "encrypted" in found.notes["y"]


def test_a_page_that_was_saved_whole_gives_its_resources(unpacked):
    address = "https://example.invalid/pictures/a.jpg?size=2"
    page = f'<meta charset="utf-8"><p>{WORDS}<img src="{address}">'
    (mhtml := mail(page, subtype="html")).add_related(
        JPEG, "image", "jpeg", headers=[f"Content-Location: {address}"]
    )
    resources = [{"WebResourceURL": address, "WebResourceData": JPEG}]
    safari = {"WebMainResource": {"WebResourceData": page.encode()}, "WebSubresources": resources}
    found = unpacked(bytes(mhtml), plistlib.dumps(safari, fmt=plistlib.FMT_BINARY))
    assert found.parts["x/a.jpg"] == found.parts["y/a.jpg"] == JPEG
    assert found.parts["x, HTML body, text"] == found.parts["y, text"] == WORDS.encode()
    assert not found.notes


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1252", "utf-16"])
def test_a_page_gives_itself_and_the_text_that_it_shows(unpacked, encoding):
    page = f'<!doctype html><meta charset="{encoding}"><style>p {{}}</style><script>a<b</script>'
    page += f"<h1>A &amp; B</h1><p><b>{WORDS[:3]}</b>{WORDS[3:]}"
    found = unpacked(content := page.encode(encoding))
    assert found.parts == {"x": content, "x, text": f"A & B\n{WORDS}".encode()}


@pytest.mark.parametrize(
    ("template", "line_end"),
    [
        (b'<img src="data:image/jpeg;base64,%s">', b""),
        (b"body { background: url(data:image/png;charset=x;base64,%s) }", b""),
        (b'<svg><image xlink:href="data:image/jpeg;base64,%s"/></svg>', b"&#10;"),
        (b"<?xml version='1.0'?><office:binary-data>%s</office:binary-data>", b"\r\n  "),
    ],
)
def test_a_file_in_base64_is_a_part(unpacked, template, line_end):
    found = unpacked(template % base64.encodebytes(JPEG).replace(b"\n", line_end))
    assert (found.parts["x, embedded file 1"], list(found.media.values())) == (JPEG, ["text", "image"])
    assert len(found.parts["x, source"]) < len(template)


def test_prose_about_base64_stays_whole(unpacked):
    text = b"A binary file\n> is written after data:image/png;base64, " + b"and then the words go on " * 9
    assert unpacked(text).parts == {"x": text}


def test_addresses_and_entities_are_not_followed(unpacked, tmp_path):
    (secret := tmp_path / "part").write_text("the secret")
    page = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]><a>&e;<img src="{secret.as_uri()}"></a>'
    found = unpacked(page.encode(), b'<p>Look <img alt="" src="https://example.invalid/a.jpg">')
    assert not any(b"the secret" in content for content in found.parts.values())
    assert "nothing is fetched" in found.notes["y"]


DOCUMENTS = {
    "docx": {
        "[Content_Types].xml": "<Types><Default/></Types>",
        "word/document.xml": '<?xml version="1.0" encoding="UTF-8"?>'
        "<w:document><w:p><w:r><w:t>Grü</w:t></w:r><w:del>"
        "<w:delText>no</w:delText></w:del><w:delText/>"
        "<w:r><w:t>ße</w:t></w:r></w:p><w:p><w:t>two</w:t></w:p></w:document>",
        "word/fonts/font1.odttf": bytes(range(256)) * 2,
    },
    "pptx": {
        "[Content_Types].xml": "<Types/>",
        "slide10.xml": "<a:p>two</a:p>",
        "slide2.xml": "<a:p>Grüße</a:p>",
    },
    "odt": {"mimetype": "application/x", "content.xml": "<o><text:h>Grüße</text:h><text:p>two</text:p></o>"},
    "epub": {
        "mimetype": "application/epub+zip",
        "1.xhtml": '<html><head><title/><script src="a.js"/></head>'
        "<body><p>Gr&uuml;&szlig;e</p></body></html>",
        "2.xhtml": "<html><body><p>two</p></body></html>",
    },
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_document_gives_one_text_and_its_media(unpacked, kind):
    found = unpacked(zipped(DOCUMENTS[kind] | {"media/renamed.xml": JPEG, "renamed.odttf": PNG}))
    assert (found.parts, found.notes) == (
        {"x/media/renamed.xml": JPEG, "x/renamed.odttf": PNG, "x, text": "Grüße\ntwo".encode()},
        {},
    )


def test_a_very_long_text_comes_in_overlapping_pieces(unpacked):
    text = " ".join(map(str, range(400_000)))
    first, second = unpacked(zipped({"mimetype": "x", "a.xml": f"<p>{text}</p>"})).parts.values()
    assert text.encode() == first + second[second.index(first[-100:]) + 100 :]


def press_kit(side=200, first_page=b"/A Do"):
    """A JPEG in a form, then text and a losslessly stored picture, then a blank page; and two attachments."""
    page = b"<</Type /Page /Parent 2 0 R /MediaBox [0 0 %d %d] %%s>>" % (side, side * 3 // 4)
    image = b"/Subtype /Image /Width 160 /Height 120 /ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter "
    font = b"/Font <</F <</Subtype /Type1 /BaseFont /Helvetica>>>>"
    clip = b"/Annots [<</Subtype /FileAttachment /Rect [0 0 0 0] /FS <</F (b.jpg) /EF <</F 12 0 R>>>>>>]"
    return pdf(
        b"<</Type /Catalog /Pages 2 0 R"
        b" /Names <</EmbeddedFiles <</Names [(a) <</F (a.png) /EF <</F 11 0 R>>>>]>>>>>>",
        b"<</Type /Pages /Count 3 /Kids [3 0 R 4 0 R 5 0 R]>>",
        page % b"/Contents 6 0 R /Resources <</XObject <</A 8 0 R>>>>",
        page % (b"/Contents 7 0 R /Resources <</XObject <</B 10 0 R>> %s>> %s" % (font, clip)),
        page % b"",
        (b"/Filter /FlateDecode", zlib.compress(b"%d 0 0 %d 0 0 cm %s" % (side, side * 3 // 4, first_page))),
        (b"", b"BT /F 9 Tf 10 100 Td (Under embargo) Tj ET 40 0 0 30 0 0 cm /B Do"),
        (b"/Subtype /Form /BBox [0 0 1 1] /Resources <</XObject <</J 9 0 R>>>>", b"/J Do"),
        (image + b"/DCTDecode", JPEG),
        (image + b"/FlateDecode", zlib.compress(picture(3).tobytes())),
        (b"", PNG),
        (b"", JPEG),
    )


def test_a_pdf_gives_attachments_pictures_pages_and_text(unpacked):
    found = unpacked(press_kit())
    places = [
        "/a.png",
        ", page 1, picture 1",
        ", page 1",
        ", page 2/b.jpg",
        ", page 2, picture 1",
        ", page 2",
        ", text",
    ]
    assert (list(found.parts), found.notes) == ([f"x{place}" for place in places], {})
    assert (found.parts["x/a.png"], found.parts["x, page 1, picture 1"]) == (PNG, JPEG)
    assert distance(found.parts["x, page 2, picture 1"], picture(3)) == 0
    assert distance(picture(2), found.parts["x, page 1"]) < 4
    assert found.parts["x, text"] == b"Under embargo"
    assert list(unpacked(press_kit(), media=["text"]).parts) == ["x, text"]


def test_a_vast_page_is_drawn_at_the_usual_size(unpacked):
    found = unpacked(press_kit(side=1_000_000), media=["image"])
    assert found.parts["x, page 1"][16:20] in (size.to_bytes(4) for size in (2000, 2001))


def test_a_page_that_takes_too_long_costs_only_that_page(unpacked, monkeypatch):
    """Each of the forms draws the next one a hundred times."""
    monkeypatch.setattr("dyetrace.formats.containers.pdf.STEP_SECONDS", 0.5)
    form = b"/Subtype /Form /BBox [0 0 1 1] /Resources <</XObject <</A %d 0 R>>>>"
    page = b"<</Type /Page /Parent 2 0 R /MediaBox [0 0 99 99] /Contents %d 0 R /Resources <<%s>>>>"
    found = unpacked(
        pdf(
            b"<</Type /Catalog /Pages 2 0 R>>",
            b"<</Type /Pages /Count 2 /Kids [3 0 R 4 0 R]>>",
            page % (6, b"/XObject <</A 7 0 R>>"),
            page % (5, b""),
            (b"", b"BT /F 9 Tf 10 10 Td (Still read) Tj ET"),
            *((form % (number + 1), b"/A Do " * 100) for number in range(6, 12)),
        ),
        media=["text"],
    )
    assert "too much memory or time" in found.notes["x, page 1"]
    assert found.parts == {"x, text": b"Still read"}


def test_locked_and_broken_pdfs_are_noted(unpacked):
    (writer := pypdf.PdfWriter(io.BytesIO(press_kit()))).encrypt("password")
    writer.write(locked := io.BytesIO())
    found = unpacked(locked.getvalue(), b"%PDF-1.7\nnothing")
    assert ("password" in found.notes["x"], "damaged" in found.notes["y"], found.parts) == (True, True, {})
