"""Metadata comes through whole, but for the unmarked pictures in it."""

import base64
import hashlib
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps, IptcImagePlugin, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from dyetrace.formats.image.reading import read_leak, read_master
from tests.image.files import PROFILE, decoded, encoded, resource, with_chunks, with_segments, xmp

FORMATS = ["jpeg", "png", "webp", "avif", "heic", "tiff"]
MAKER_NOTE = b"Maker\0" + bytes(range(200))
IPTC = b"\x1c\x02\x74\0\x03Ana"
XMP, EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"


@pytest.fixture
def preview(small):
    return encoded(small.resize((32, 24)), "jpeg")


def camera_tags(maker_note=MAKER_NOTE, orientation=1):
    exif = Image.Exif()
    exif[Base.Artist], exif[Base.Orientation] = "Ana", orientation
    exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] = (51.0, 30.0, 2.5)
    exif.get_ifd(IFD.Exif).update({Base.MakerNote: maker_note, Base.LensModel: "A long lens"})
    return exif.tobytes()


def with_thumbnail(exif, thumbnail):
    """Big-endian EXIF data with a second directory, as cameras write it."""
    data = bytearray(exif[6:])
    struct.pack_into(">I", data, 10 + 12 * int.from_bytes(data[8:10]), len(data))
    second = struct.pack(">H HHII HHII I", 2, 513, 4, 1, len(data) + 30, 514, 4, 1, len(thumbnail), 0)
    return exif[:6] + data + second + thumbnail


def described(image, format, exif, packet):
    if format == "png":
        return with_chunks(
            encoded(image, format, exif=exif, icc_profile=PROFILE),
            (b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + packet),
        )
    if format == "tiff":
        tags = Image.Exif()
        tags.load(exif)
        tags[Base.XMLPacket] = packet
        return encoded(image, format, exif=tags, icc_profile=PROFILE)
    return encoded(image, format, exif=exif, xmp=packet, icc_profile=PROFILE)


def assert_described(data, packet):
    image = decoded(data)
    exif = image.getexif()
    assert exif[Base.Artist] == "Ana"
    assert exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] == (51, 30, 2.5)
    assert exif.get_ifd(IFD.Exif)[Base.LensModel] == "A long lens"
    assert exif.get_ifd(IFD.Exif)[Base.MakerNote].startswith(MAKER_NOTE)
    assert (image.info["icc_profile"], image.info["xmp"]) == (PROFILE, packet)


@pytest.mark.parametrize("format", FORMATS)
def test_exif_xmp_and_the_profile_are_kept(lightened, small, format):
    assert_described(lightened(described(small, format, camera_tags(), xmp("")))[0], xmp(""))


@pytest.mark.parametrize("format", ["png", "tiff"])
def test_sixteen_bits_keep_their_metadata(lightened, small, format):
    deep = Image.fromarray(np.asarray(small.convert("L")).astype(np.uint16) * 257)
    assert_described(lightened(described(deep, format, camera_tags(), xmp("")))[0], xmp(""))


@pytest.mark.parametrize("format", FORMATS[1:])
def test_another_format_gets_the_metadata_and_upright_pixels(lightened, small, format):
    marked, said = lightened(described(small, "jpeg", camera_tags(orientation=6), xmp("")), format=format)
    assert_described(marked, xmp(""))
    assert decoded(marked).size == small.size[::-1]
    assert decoded(marked).getexif().get(Base.Orientation, 1) == 1
    assert "upright" in said


@pytest.mark.parametrize("orientation", [2, 5, 6, 8])
@pytest.mark.parametrize("format", ["png", "webp", "avif", "heic"])
def test_a_turned_picture_is_shown_the_same_way_up(lightened, tmp_path, small, format, orientation):
    master = described(small, format, camera_tags(orientation=orientation), xmp(""))
    before, after = (ImageOps.exif_transpose(decoded(data)) for data in (master, lightened(master)[0]))
    assert before.size == (small.size if orientation < 5 else small.size[::-1])
    for pixels in (after, read_leak(tmp_path / "marked").pixels, read_master(tmp_path / "marked").pixels):
        assert np.abs(np.asarray(pixels, int) - 3 - np.asarray(before)).mean() < 3


@pytest.mark.parametrize("format", ["jpeg", "png", "tiff", "bmp"])
def test_the_resolution_is_kept(lightened, small, format):
    marked, _ = lightened(encoded(small, format, dpi=(300, 150)))
    assert decoded(marked).info["dpi"] == pytest.approx((300, 150), abs=0.02)
    marked, _ = lightened(encoded(small, "png", dpi=(300, 150)), format=format.replace("bmp", "png"))
    assert decoded(marked).info["dpi"] == pytest.approx((300, 150), abs=0.02)


@pytest.mark.parametrize("format", FORMATS)
def test_previews_leave_exif_and_xmp_and_the_rest_stays(lightened, small, preview, format):
    spelt = base64.b64encode(preview).decode()
    packet = xmp(
        f'<any:Shot xmlns:any="urn:any">{spelt}</any:Shot>',
        f'xmlns:GImage="http://ns.google.com/photos/1.0/image/" GImage:Data="{spelt}"',
    )
    exif = with_thumbnail(camera_tags(MAKER_NOTE + preview + b"End"), preview)
    marked, said = lightened(described(small, format, exif, packet))
    kept = decoded(marked).info["xmp"]
    assert_described(marked, kept)
    assert MAKER_NOTE + bytes(len(preview)) + b"End" in marked
    assert preview[-60:] not in marked
    assert spelt[-60:].encode() not in kept
    assert b"GImage" not in kept
    assert "© Ana".encode() in kept
    assert "previews" in said


def test_a_maker_note_stays_where_its_offsets_expect_it(lightened, small, preview):
    exif = with_thumbnail(camera_tags(), preview)
    marked = decoded(lightened(encoded(small, "jpeg", exif=exif))[0])
    assert marked.info["exif"].index(MAKER_NOTE) == exif.index(MAKER_NOTE)
    assert not marked.getexif().get_ifd(IFD.IFD1)


def test_a_thumbnail_that_no_tag_points_to_is_dropped(lightened, small, preview):
    marked, said = lightened(encoded(small, "jpeg", exif=camera_tags() + preview))
    assert marked.count(b"\xff\xd8\xff") == 1
    assert "previews" in said


def test_a_jpeg_keeps_iptc_and_comments_and_no_other_picture(lightened, small, preview):
    photoshop = b"Photoshop 3.0\0" + resource(0x40C, bytes(28) + preview) + resource(0x404, IPTC)
    hiding = [
        (0xED, photoshop),
        (0xFE, preview),
        (0xE5, b"Vendor\0" + preview),
        (0xE0, b"JFXX\0\x10" + preview),
    ]
    master = encoded(small, "mpo", save_all=True, append_images=[small], comment="A remark")
    marked, said = lightened(with_segments(master, *hiding) + b"\0\0\0\x18ftypmp42")
    assert IptcImagePlugin.getiptcinfo(decoded(marked)) == {(2, 116): b"Ana"}
    assert decoded(marked).info["comment"] == b"A remark"
    assert (marked.count(b"\xff\xd8\xff"), b"ftyp" in marked, b"MPF" in marked) == (1, False, False)
    for word in ("previews", "APP5 Vendor", "motion photo"):
        assert word in said


def test_a_gain_map_leaves_with_its_references(lightened, small):
    gain = 'xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"'
    listing = '<C:Directory xmlns:C="http://ns.google.com/photos/1.0/container/">GainMap</C:Directory>'
    master = encoded(small, "jpeg", xmp=xmp(listing, gain)) + encoded(small, "jpeg", xmp=xmp("", gain))
    marked, said = lightened(master)
    assert (b"hdrgm" in marked, b"GainMap" in marked, "© Ana".encode() in marked) == (False, False, True)
    assert "gain map" in said


def test_extended_xmp_loses_its_original_and_stays_linked(lightened, small, preview):
    extension = xmp(f"<dc:source>{base64.b64encode(preview).decode()}</dc:source><dc:title>Far</dc:title>")
    digest = hashlib.md5(extension).hexdigest().upper()
    main = xmp("", f'xmlns:n="http://ns.adobe.com/xmp/note/" n:HasExtendedXMP="{digest}"')
    head = EXTENDED_XMP + digest.encode() + struct.pack(">I", len(extension))
    pieces = [(0xE1, head + struct.pack(">I", at) + extension[at : at + 700]) for at in (1400, 0, 700)]
    marked = decoded(lightened(with_segments(encoded(small, "jpeg"), (0xE1, XMP + main), *pieces))[0])
    (kept,) = (body[len(EXTENDED_XMP) + 40 :] for _, body in marked.applist if EXTENDED_XMP in body)
    assert (b"Far" in kept, b"/9j/" in kept) == (True, False)
    assert hashlib.md5(kept).hexdigest().upper().encode() in marked.info["xmp"]


def test_metadata_too_long_for_one_jpeg_segment_is_spread(lightened, small):
    long_note, packet = MAKER_NOTE * 400, xmp(f"<dc:title>{'word ' * 20_000}</dc:title>")
    marked = decoded(lightened(described(small, "png", camera_tags(long_note), packet), format="jpeg")[0])
    assert marked.getexif().get_ifd(IFD.Exif)[Base.MakerNote] == long_note
    assert b"".join(body[75:] for _, body in marked.applist if EXTENDED_XMP in body) == packet


def test_a_png_keeps_its_texts_and_no_picture_among_them(lightened, small, preview):
    info, exif = PngImagePlugin.PngInfo(), with_thumbnail(camera_tags(), preview)
    texts = {"Title": "Hills", "Comment": "word " * 300_000, "Author": "Анна"}
    for keyword, text in texts.items():
        info.add_text(keyword, text, zip=keyword != "Title")
    info.add_text("Source", "data:image/jpeg;base64," + base64.b64encode(preview).decode(), zip=True)
    info.add_text("Raw profile type exif", f"\nexif\n{len(exif):8}\n{exif.hex(chr(10), -36)}\n", zip=True)
    info.add(b"prVW", zlib.compress(small.tobytes()))
    marked, said = lightened(encoded(small, "png", pnginfo=info))
    kept = dict(decoded(marked).text)
    assert preview[-30:].hex() not in kept.pop("Raw profile type exif").replace("\n", "")
    assert decoded(marked).getexif()[Base.Artist] == "Ana"
    assert kept == texts
    assert b"prVW" not in marked
    assert "prVW" in said


def test_a_tiff_keeps_iptc_and_loses_its_layers(lightened, small, preview):
    tags = {
        Base.IPTCNAA: IPTC,
        Base.ImageResources: resource(0x40C, preview) + resource(0x7D0, b"A clipping path"),
        37724: b"Adobe Photoshop Document Data Block\0" + small.tobytes(),
    }
    marked, said = lightened(encoded(small, "tiff", tiffinfo=tags))
    kept = decoded(marked).tag_v2
    assert (kept[Base.IPTCNAA], kept[Base.ImageResources]) == (IPTC, resource(0x7D0, b"A clipping path"))
    assert 37724 not in kept
    assert "layers" in said


def test_a_gif_keeps_its_comment_and_xmp(lightened, small):
    block = b"!\xff\x0bXMP DataXMP" + xmp("") + b"\1" + bytes(range(255, -1, -1)) + b"\0"
    marked, _ = lightened(encoded(small, "gif", comment="A remark")[:-1] + block + b";")
    assert decoded(marked).info["comment"] == b"A remark"
    assert block in marked


@pytest.mark.parametrize("format", ["jpeg", "png"])
def test_a_content_signature_is_dropped_and_the_notes_say_so(lightened, small, format):
    box, plain = b"\0\0\0\x26jumb\0\0\0\x1ejumdc2pa" + bytes(18), encoded(small, format)
    signed = (
        with_chunks(plain, (b"caBX", box)) if format == "png" else with_segments(plain, (0xEB, b"JP" + box))
    )
    marked, said = lightened(signed)
    assert b"c2pa" not in marked
    assert "C2PA" in said
    assert "C2PA" not in lightened(plain)[1]


def test_xmp_cannot_bring_in_another_file(lightened, tmp_path, small):
    (tmp_path / "other").write_text("Private words")
    packet = f'<!DOCTYPE a [<!ENTITY b SYSTEM "{(tmp_path / "other").as_uri()}">]><a>&b;</a>'.encode()
    marked, said = lightened(encoded(small, "jpeg", xmp=packet))
    assert (b"Private" in marked, b"ENTITY" in marked) == (False, False)
    assert "XMP data is left out" in said


def test_damaged_exif_is_dropped_and_the_picture_still_marked(lightened, small):
    marked, said = lightened(with_segments(encoded(small, "jpeg"), (0xE1, camera_tags()[:20])))
    assert b"Exif" not in marked
    assert "damaged" in said


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("tail", ["thumbnail", "stray picture"])
def test_what_a_maker_note_holds_past_its_stated_length_is_kept(lightened, small, preview, tail, format):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif)[Base.MakerNote] = MAKER_NOTE + b"Last value"
    stated, short = (struct.pack(">HHI", Base.MakerNote, 7, len(MAKER_NOTE) + n) for n in (10, 0))
    tags = exif.tobytes().replace(struct.pack(">HHI", Base.MakerNote, 1, len(MAKER_NOTE) + 10), stated)
    assert stated in tags
    tags = tags.replace(stated, short)
    tags = with_thumbnail(tags, preview) if tail == "thumbnail" else tags + preview
    marked, _ = lightened(encoded(small, "jpeg", exif=tags), format=format)
    assert decoded(marked).getexif().get_ifd(IFD.Exif)[Base.MakerNote] == MAKER_NOTE
    assert MAKER_NOTE + b"Last value" in marked
    assert preview[-60:] not in marked


@pytest.mark.parametrize("format", FORMATS)
def test_an_orientation_in_xmp_alone_turns_no_pixels(lightened, small, format):
    packet = xmp("", 'xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="6"')
    marked, _ = lightened(encoded(small, "jpeg", xmp=packet, quality=95), format=format)
    heedless = marked.replace(b"tiff:Orientation", b"tiff:Xrientation") if format != "png" else marked
    assert np.abs(np.asarray(decoded(heedless), int) - 3 - np.asarray(small)).mean() < 4
    assert Base.Orientation not in decoded(heedless).getexif() or format == "png"
    assert (packet in marked) == (format != "heic")


def test_a_stereo_pair_has_a_note(lightened, small):
    master = encoded(small, "heic")
    start = master.index(b"meta") - 4
    end = start + int.from_bytes(master[start : start + 4])
    group = struct.pack(">I4sI4s5I", 36, b"grpl", 28, b"ster", 0, 100, 2, 1, 1)
    grouped = bytearray(master[:end] + group + master[end:])
    struct.pack_into(">I", grouped, start, end - start + len(group))
    offset = grouped.index(struct.pack(">I", end + 8), grouped.index(b"iloc"))
    struct.pack_into(">I", grouped, offset, end + 8 + len(group))
    assert "stereo pair" in lightened(bytes(grouped))[1]
    assert "stereo pair" not in lightened(master)[1]


def test_a_tag_with_room_for_bare_pixels_is_left_out(lightened, small, scene):
    marked, said = lightened(encoded(small, "tiff", tiffinfo={65_000: scene.tobytes(), 65_001: MAKER_NOTE}))
    assert 65_000 not in decoded(marked).tag_v2
    assert decoded(marked).tag_v2[65_001] == MAKER_NOTE
    assert "tag 65000" in said
