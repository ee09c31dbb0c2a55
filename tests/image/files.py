"""Picture files of kinds that Pillow does not write, made without the code under test."""

import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageCms

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
ADAM7 = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1))


def encoded(image, format, **options):
    stream = io.BytesIO()
    if format == "heic":
        pillow_heif.from_pillow(image).save(stream, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(stream, format, **options)
    return stream.getvalue()


def decoded(data):
    if data[8:11] == b"hei":
        return pillow_heif.open_heif(io.BytesIO(data)).to_pillow()
    return Image.open(io.BytesIO(data))


def ten_bits(image, format, **options):
    samples, stream = np.asarray(image).astype(np.uint16) * 4 + 1, io.BytesIO()
    if format == "avif":
        return cv2.imencode(".avif", samples[..., ::-1], [cv2.IMWRITE_AVIF_DEPTH, 10])[1].tobytes()
    options["enc_params"] = {"preset": "ultrafast"}
    pillow_heif.encode("RGB;10", image.size, samples.tobytes(), stream, bit_depth=10, **options)
    return stream.getvalue()


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(samples, bits, kind, *chunks, interlaced=False):
    lines = []
    for top, left, down, across in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in samples[top::down, left::across]:
            digits = np.unpackbits(row.astype(">u2").reshape(-1, 1).view(np.uint8), axis=1)[:, -bits:]
            lines.append(b"\0" + np.packbits(digits).tobytes())
    header = struct.pack(">IIBBxxB", samples.shape[1], len(samples), bits, kind, interlaced)
    parts = [(b"IHDR", header), *chunks, (b"IDAT", zlib.compress(b"".join(lines), 1)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts)


def tiff(samples, colours, *, bits=16, orientation=1, separate=False, tile=None):
    """In Deflate with differences, as one strip for each plane or as tiles."""
    height, width, channels = samples.shape
    rows, columns = tile or (height, width)
    padded = np.pad(samples, ((0, -height % rows), (0, -width % columns), (0, 0)))
    pieces = [
        zlib.compress(
            np.diff(plane[top:, left:][:rows, :columns], axis=1, prepend=0).astype(f"<u{bits // 8}").tobytes()
        )
        for plane in np.split(padded, channels if separate else 1, axis=2)
        for top in range(0, height, rows)
        for left in range(0, width, columns)
    ]
    sizes = [len(piece) for piece in pieces]
    offsets = (8 + np.cumsum(sizes) - sizes).tolist()
    tags = {256: [width], 257: [height], 258: [bits] * channels, 259: [8], 262: [colours], 277: [channels]}
    tags |= {274: [orientation], 284: [1 + separate], 317: [2]} | ({338: [2]} if channels in (2, 5) else {})
    tags |= {322: [columns], 323: [rows], 324: offsets, 325: sizes} if tile else {273: offsets, 279: sizes}
    body, table = b"".join(pieces), struct.pack("<H", len(tags))
    for tag, numbers in sorted(tags.items()):
        table += struct.pack("<HHII", tag, 4, len(numbers), 8 + len(body) if numbers[1:] else numbers[0])
        body += struct.pack(f"<{len(numbers)}I", *numbers)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + table + bytes(4)


def with_chunks(data, *chunks):
    return data[:33] + b"".join(chunk(*part) for part in chunks) + data[33:]


def with_segments(data, *segments):
    written = (bytes([0xFF, name]) + struct.pack(">H", len(body) + 2) + body for name, body in segments)
    return data[:2] + b"".join(written) + data[2:]


def resource(number, body):
    """One of Photoshop's image resources."""
    return b"8BIM" + struct.pack(">HHI", number, 0, len(body)) + body + bytes(len(body) % 2)


def xmp(properties, attributes=""):
    return (
        '<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" {attributes}>'
        f'<dc:rights>© Ana</dc:rights>{properties}</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()
