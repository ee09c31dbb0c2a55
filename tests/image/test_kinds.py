"""Each way of storing pixels comes back as it was, with the change in it."""

import io
import struct
import tracemalloc

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps, ImageSequence

from dyetrace.formats.image.codecs.tiff import page_reader
from dyetrace.formats.image.metadata.kept import Metadata
from dyetrace.formats.image.picture import Encoding, Picture
from dyetrace.formats.image.reading import read_leak, read_master
from dyetrace.formats.image.writing import write_marked
from tests.image.files import PROFILE, decoded, encoded, png, ten_bits, tiff

RNG_SEED = 5
CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}


def noise(bits, channels):
    return np.random.default_rng(RNG_SEED).integers(2**bits, size=(37, 43, channels))


def unchanged(data):
    return np.atleast_3d(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)).astype(int)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("kind", CHANNELS)
def test_a_png_keeps_its_kind_and_gains_exactly_the_change(lightened, kind, bits, interlaced):
    master = png(noise(bits, CHANNELS[kind]) | 1, bits, kind, interlaced=interlaced)
    marked, said = lightened(master)
    expected = unchanged(master)
    expected[..., :3] = np.minimum(expected[..., :3] + 3 * (2**bits // 255), 2**bits - 1)
    assert marked[:33] == master[:33]
    assert np.array_equal(unchanged(marked), expected)
    assert not said


@pytest.mark.parametrize(("kind", "bits"), [(0, 2), (0, 8), (0, 16), (2, 8), (2, 16)])
def test_a_colour_key_hides_the_same_pixels(lightened, tmp_path, kind, bits):
    samples, key = noise(bits, CHANNELS[kind]), 2 ** (bits - 1)
    samples[:5], samples[5:9] = key, max(key - 3 * (2**bits // 255), 0)  # the change lands these on the key
    marked, _ = lightened(png(samples, bits, kind, (b"tRNS", struct.pack(">H", key) * CHANNELS[kind])))
    written = np.frombuffer(marked, ">u2", CHANNELS[kind], marked.index(b"tRNS") + 4)
    assert marked[25] == kind
    assert np.array_equal((unchanged(marked)[..., :3] == written).all(axis=2), (samples == key).all(axis=2))


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_few_bits_of_grey_are_widened_and_the_notes_say_so(lightened, bits):
    samples = noise(bits, 1)
    marked, said = lightened(png(samples, bits, 0))
    assert np.array_equal(unchanged(marked), np.minimum(samples * (255 // (2**bits - 1)) + 3, 255))
    assert f"A depth of {bits} " in said
    assert "8 bits are used" in said


@pytest.mark.parametrize("bits", [1, 4, 8])
def test_a_palette_stays_one_and_keeps_every_opacity(lightened, bits):
    entries = np.random.default_rng(0).integers(1, 250, (2**bits, 4), np.uint8)
    tables = (b"PLTE", entries[:, :3].tobytes()), (b"tRNS", entries[:, 3].tobytes()), (b"bKGD", b"\1")
    indices = noise(bits, 1)
    marked, said = lightened(png(indices, bits, 3, *tables))
    assert decoded(marked).mode == "P"
    assert np.array_equal(decoded(marked).convert("RGBA"), entries[indices[..., 0]] + [3, 3, 3, 0])
    assert b"bKGD" in marked
    assert "palette" in said


@pytest.mark.parametrize("format", ["png", "gif", "tiff", "bmp"])
def test_a_full_palette_passes_a_faint_change_on_average(lightened, scene, format):
    master = scene.quantize(256)
    change = np.kron(np.random.default_rng(0).choice([-1, 1], (36, 48)), np.ones((8, 8)))
    marked = decoded(lightened(encoded(master, format), change)[0])
    difference = np.asarray(marked.convert("RGB"), float) - np.asarray(master.convert("RGB"))
    assert marked.mode == "P"
    assert np.mean(difference @ [0.299, 0.587, 0.114] * change) == pytest.approx(1, abs=0.1)
    assert difference.std() < 3


@pytest.mark.parametrize("mode", ["RGB", "I;16"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits", "lzma"])
def test_a_tiff_keeps_its_compression(lightened, compression, mode):
    samples = noise(7, 3).astype(np.uint8) if mode == "RGB" else noise(15, 1)[..., 0].astype(np.uint16)
    differences = {ExifTags.Base.Predictor: 2} if compression == "tiff_lzw" else {}
    master = encoded(Image.fromarray(samples), "tiff", compression=compression, tiffinfo=differences)
    marked = decoded(lightened(master)[0])
    assert marked.info["compression"] == compression
    assert np.array_equal(marked, samples + (3 if mode == "RGB" else 3 * 257))


@pytest.mark.parametrize("layout", [{}, {"separate": True}, {"tile": (16, 32)}])
@pytest.mark.parametrize(
    ("colours", "mode", "step"), [(1, "LA", [1, 0]), (2, "RGB", 1), (5, "CMYK", [-1] * 3 + [0])]
)
def test_a_deep_tiff_is_read_however_it_is_laid_out(lightened, tmp_path, colours, mode, step, layout):
    samples = noise(15, len(mode)) + 1000
    marked, _ = lightened(tiff(samples, colours, **layout))
    picture = read_master(tmp_path / "marked")
    assert picture.mode == mode
    assert np.array_equal(picture.pixels, samples + 3 * 257 * np.array(step))
    assert np.array_equal(read_leak(tmp_path / "master").pixels, np.rint(samples / 257))
    if mode != "LA":  # which no other library here reads
        assert np.array_equal(decoded(marked), picture.pixels >> 8)


def test_a_big_endian_tiff_in_which_white_is_zero_looks_the_same(lightened):
    samples = noise(15, 1)[..., 0] + 1000
    image = Image.frombytes("I;16B", samples.shape[::-1], samples.astype(">u2").tobytes())
    assert np.array_equal(decoded(lightened(encoded(image, "tiff"))[0]), samples + 3 * 257)
    inverted = encoded(Image.fromarray(samples.astype(np.uint16)), "tiff", tiffinfo={262: 0})
    assert np.array_equal(decoded(lightened(inverted)[0]), 65535 - samples + 3 * 257)


@pytest.mark.parametrize(
    ("mode", "compression", "written"), [("RGB", "jpeg", "jpeg"), ("1", "group4", "tiff_adobe_deflate")]
)
def test_a_tiff_that_is_compressed_anew_says_so(lightened, small, mode, compression, written):
    master = encoded(small.convert(mode), "tiff", compression=compression)
    marked, said = lightened(master)
    before, after = (np.asarray(decoded(data).convert("RGB"), int) for data in (master, marked))
    assert decoded(marked).info["compression"] == written
    assert np.abs(after - np.minimum(before + 3, 255)).mean() < 2
    assert ("JPEG" if mode == "RGB" else "Deflate") in said


def test_every_page_of_a_tiff_is_changed_and_its_previews_are_dropped(lightened, small):
    deep = Image.fromarray(noise(15, 1)[..., 0].astype(np.uint16))
    pages, preview = [small, small.convert("L").resize((50, 70)), deep], small.resize((16, 12))
    preview.encoderinfo = {"tiffinfo": {ExifTags.Base.NewSubfileType: 1}}
    marked, said = lightened(encoded(small, "tiff", save_all=True, append_images=[preview, *pages[1:]]))
    file = decoded(marked)
    assert file.n_frames == len(pages)
    for number, page in enumerate(pages):
        file.seek(number)
        assert np.array_equal(file, np.asarray(page) + (3 * 257 if page is deep else 3))
    assert "previews" in said


def test_each_page_keeps_its_own_orientation(lightened, small):
    turned, plain = small.copy(), small.copy()
    turned.encoderinfo = {"tiffinfo": {ExifTags.Base.Orientation: 6}}
    master = encoded(small, "tiff", save_all=True, append_images=[turned, plain])
    pages = (ImageSequence.all_frames(decoded(data)) for data in (master, lightened(master)[0]))
    for before, after in zip(*pages, strict=True):
        assert np.array_equal(after, np.asarray(before) + 3)


def test_every_picture_of_a_heic_is_changed(lightened, small):
    stream, file = io.BytesIO(), pillow_heif.from_pillow(small)
    file.add_from_pillow(small.rotate(180))
    file.save(stream, enc_params={"preset": "ultrafast"})
    marked = pillow_heif.open_heif(io.BytesIO(lightened(stream.getvalue())[0]))
    for before, after in zip(pillow_heif.open_heif(stream), marked, strict=True):
        assert np.mean(np.asarray(after, int) - np.asarray(before)) == pytest.approx(3, abs=0.6)


def test_a_tiled_heic_keeps_its_size_and_profile(lightened, scene):
    master = encoded(scene.resize((1101, 75)), "heic", icc_profile=PROFILE, thumbnails=[64])
    marked, said = lightened(master)
    assert decoded(marked).size == (1101, 75)
    assert decoded(marked).info["icc_profile"] == PROFILE
    assert not decoded(marked).info["thumbnails"]
    assert "thumbnails" in said


@pytest.mark.parametrize("format", ["heic", "avif"])
def test_ten_bits_and_their_colour_space_are_kept(lightened, tmp_path, small, format):
    usual, wide = b"nclx\0\x01\0\x0d", b"nclx\0\x09\0\x10"
    master = ten_bits(small, format).replace(usual, wide)
    marked, _ = lightened(master)
    before, after = (read_master(tmp_path / name) for name in ("master", "marked"))
    assert wide in marked
    assert after.encoding.options["bit_depth"] == 10
    assert np.mean(after.pixels.astype(int) - before.pixels) / 257 == pytest.approx(3, abs=0.3)
    assert np.abs(read_leak(tmp_path / "master").pixels - np.asarray(small, int)).mean() < 6
    assert np.abs(np.asarray(before.image()) - np.asarray(small, int)).mean() < 6


@pytest.mark.parametrize("format", ["webp", "avif", "heic"])
def test_lossy_formats_keep_alpha_exactly(lightened, small, format):
    master = encoded(Image.merge("RGBA", [*small.split(), small.getchannel("G").rotate(180)]), format)
    before, after = (np.asarray(decoded(data))[..., 3] for data in (master, lightened(master)[0]))
    assert np.array_equal(before, after)


def test_a_bmp_keeps_its_alpha_and_its_profile(lightened):
    samples = noise(7, 4).astype(np.uint8) + 1
    master = bytearray(cv2.imencode(".bmp", samples)[1])
    master[70:74], master[126:134] = b"DEBM", struct.pack("<II", len(master) - 14, len(PROFILE))
    marked, _ = lightened(bytes(master) + PROFILE)
    start, size = struct.unpack_from("<II", marked, 126)
    assert np.array_equal(unchanged(marked), samples + np.array([3, 3, 3, 0]))
    assert marked[70:74] + marked[14 + start :][:size] == b"DEBM" + PROFILE


def test_a_jpeg_in_plain_rgb_stays_so(lightened, small):
    marked, _ = lightened(encoded(small, "jpeg", keep_rgb=True))
    assert bytes(layer[0] for layer in decoded(marked).layer) == b"RGB"


def test_a_jpeg_in_ycck_stays_so(lightened, small):
    stored = Image.merge("CMYK", [*ImageOps.invert(small).convert("YCbCr").split(), small.getchannel("G")])
    master = bytearray(encoded(stored, "jpeg", quality=95))
    master[master.index(b"Adobe") + 11] = 2
    marked = decoded(lightened(master)[0])
    difference = np.asarray(marked, int) - np.asarray(decoded(master))
    assert marked.info["adobe_transform"] == 2
    assert difference.mean(axis=(0, 1)) == pytest.approx([-3, -3, -3, 0], abs=0.3)


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_keeps_its_scans_and_subsampling(lightened, small, progressive, subsampling):
    master = encoded(small, "jpeg", progressive=progressive, subsampling=subsampling)
    marked = decoded(lightened(master)[0])
    assert ("progressive" in marked.info) == progressive
    assert [layer[:3] for layer in marked.layer] == [layer[:3] for layer in decoded(master).layer]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("interlaced", [False, True])
def test_a_deep_png_is_read_upright_in_strips(lightened, tmp_path, monkeypatch, interlaced, orientation):
    monkeypatch.setattr("dyetrace.formats.image.codecs.png.DECODED_AT_ONCE_BYTES", 1000)
    samples, exif = noise(16, 3), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    master = png(samples, 16, 2, (b"eXIf", exif.tobytes()[6:]), interlaced=interlaced)
    marked, _ = lightened(master, change=((0,),))  # whose lines have filters
    assert np.array_equal(unchanged(marked)[..., ::-1], samples)
    for name in ("master", "marked"):
        assert np.array_equal(
            read_master(tmp_path / name).pixels >> 8, ImageOps.exif_transpose(decoded(master))
        )


@pytest.mark.parametrize("format", ["png", "tiff"])
def test_a_deep_picture_is_held_in_memory_once(tmp_path, format):
    samples, exif = np.zeros((2000, 3000, 4), np.uint16), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture = Picture(samples, "RGBA", Encoding(format, Metadata(exif=exif.tobytes()[6:])))
    tracemalloc.start()
    try:
        write_marked(picture, lambda _: np.float32([[3]]), tmp_path / "file", format)
        writing = tracemalloc.get_traced_memory()[1]
        assert read_master(tmp_path / "file").size == picture.size
        reading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert writing < 0.5 * samples.nbytes
    assert reading < 1.9 * samples.nbytes


@pytest.mark.parametrize("layout", [{}, {"separate": True}, {"tile": (16, 32)}])
@pytest.mark.parametrize("bits", [8, 16])
def test_cmyk_with_alpha_keeps_its_inks_and_its_alpha(lightened, tmp_path, bits, layout):
    unit = 2**bits // 255
    samples = noise(bits - 1, 5) + 10 * unit
    lightened(tiff(samples, 5, bits=bits, orientation=6, **layout))
    picture = read_master(tmp_path / "marked")
    assert picture.mode == "CMYKA"
    assert np.array_equal(picture.pixels, np.rot90(samples, -1) - 3 * unit * np.array([1, 1, 1, 0, 0]))
    assert np.array_equal(picture.alpha(), np.rint(picture.pixels[..., -1] / unit))


def test_a_copy_in_cmyk_with_alpha_can_be_read(register, scene):
    asset = register(tiff(np.dstack([scene.convert("CMYK"), np.full(scene.size[::-1], 250)]), 5, bits=8))
    assert asset.survey.formats == ["tiff"]
    assert asset.clarity(asset.copy()) > 25
    assert asset.clarity_after_channel(asset.copy()) > 14


def test_a_deep_page_in_one_strip_is_limited_by_its_pixels_not_its_samples(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50_000)
    (tmp_path / "file").write_bytes(tiff(samples := np.tile(noise(16, 3), (30, 1, 1)), 2))
    assert np.array_equal(read_master(tmp_path / "file").pixels, samples)


def test_any_page_of_a_leaked_tiff_is_read_in_any_order(small):
    deep = Image.fromarray(np.asarray(small.convert("L")).astype(np.uint16) * 257)
    pages = [small, deep, small.convert("CMYK"), small.rotate(180)]
    read = page_reader(encoded(small, "tiff", save_all=True, append_images=pages[1:]))
    for number in (3, 1, 0, 2):
        assert np.array_equal(read(number).image(), small.convert("L") if number == 1 else pages[number])
