"""WAV, Wave64, AIFF and FLAC files of any sample width, written without the code under test.

``samples`` are (frames, channels) integers at the top of 32 bits.
"""

import struct

import numpy as np

GUID_TAIL = bytes.fromhex("000000001000800000aa00389b71")
WAVE64_TAIL = bytes.fromhex("f3acd3118cd100c04f8edb8a")
LITTLE_ENDIAN_TYPES = (b"sowt", b"42n1", b"23ni")


def words(samples, width, order="<", unsigned=False):
    parts = samples.astype(order + "i4").reshape(-1, 1).view(np.uint8)
    parts = parts[:, 4 - width :] if order == "<" else parts[:, :width]
    return (parts ^ np.uint8(128 * unsigned)).tobytes()


def chunked(chunks, order):
    return b"".join(
        name + struct.pack(order + "I", len(body)) + body + bytes(len(body) % 2) for name, body in chunks
    )


def wav_chunks(samples, rate, width, valid_bits, mask=None):
    """With a ``mask``, the header is the extensible one."""
    channels = samples.shape[1]
    shape = struct.pack("<HIIH", channels, rate, rate * channels * width, channels * width)
    if mask is None:
        description = struct.pack("<H12sH", 1, shape, valid_bits)
    else:
        description = struct.pack("<H12sHHHIH", 0xFFFE, shape, 8 * width, 22, valid_bits, mask, 1) + GUID_TAIL
    return [(b"fmt ", description), (b"data", words(samples, width, unsigned=width == 1))]


def wav(chunks):
    return chunked([(b"RIFF", b"WAVE" + chunked(chunks, "<"))], "<")


def wave64(chunks):
    body = b"wave" + WAVE64_TAIL
    for name, content in chunks:
        body += name + WAVE64_TAIL + struct.pack("<Q", 24 + len(content)) + content + bytes(-len(content) % 8)
    return b"riff" + bytes.fromhex("2e91cf11a5d628db04c10000") + struct.pack("<Q", 24 + len(body)) + body


def aiff_chunks(samples, rate, valid_bits, compression=b"", offset=0):
    exponent = rate.bit_length() - 1
    description = struct.pack(
        ">HIHHQ", samples.shape[1], len(samples), valid_bits, 16383 + exponent, rate << 63 - exponent
    )
    order = "<" if compression in LITTLE_ENDIAN_TYPES else ">"
    sound = words(samples, -(-valid_bits // 8), order, unsigned=compression == b"raw ")
    return [
        (b"COMM", description + (compression and compression + bytes(2))),
        (b"SSND", struct.pack(">II", offset, 0) + bytes(offset) + sound),
    ]


def aiff(chunks):
    is_compressed = len(dict(chunks)[b"COMM"]) > 18
    head = b"AIFC" + chunked([(b"FVER", bytes.fromhex("a2805140"))], ">") if is_compressed else b"AIFF"
    return chunked([(b"FORM", head + chunked(chunks, ">"))], ">")


def flac(samples, rate, bits, mask=None, block=256):
    """Up to 128 blocks, stored verbatim (RFC 9639)."""
    channels = samples.shape[1]
    shape = rate << 44 | channels - 1 << 41 | bits - 1 << 36 | len(samples)
    comments = [b"WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0x%04X" % mask] if mask else []
    tags = struct.pack("<II", 0, len(comments)) + b"".join(struct.pack("<I", len(c)) + c for c in comments)
    content = b"fLaC\0\0\0\x22" + struct.pack(">HH6xQ16x", block, block, shape)
    content += b"\x84" + len(tags).to_bytes(3) + tags
    depth = {8: 1, 12: 2, 16: 4, 20: 5, 24: 6, 32: 7}.get(bits, 0)
    for number, start in enumerate(range(0, len(samples), block)):
        part = samples[start : start + block]
        head = struct.pack(">HBBBH", 0xFFF8, 0x70, channels - 1 << 4 | depth << 1, number, len(part) - 1)
        digits = np.unpackbits(part.T.astype(">i4", order="C")[..., None].view(np.uint8), axis=2)[..., :bits]
        verbatim = np.tile(np.unpackbits(np.uint8([2])), (channels, 1))
        frame = (
            head + crc(head, 8, 0x07) + np.packbits(np.c_[verbatim, digits.reshape(channels, -1)]).tobytes()
        )
        content += frame + crc(frame, 16, 0x8005)
    return content


def crc(content, bits, polynomial):
    remainder = 0
    for byte in content:
        remainder ^= byte << bits - 8
        for _ in range(8):
            remainder = (remainder << 1 ^ polynomial * (remainder >> bits - 1)) % 2**bits
    return remainder.to_bytes(bits // 8)
