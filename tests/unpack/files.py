"""Small containers of every kind, made in memory."""

import io
import tarfile
import zipfile
from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image

RATE = 48_000


def picture(seed, size=(160, 120)):
    """Smooth enough to survive a codec, and unlike that of any other seed."""
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return Image.fromarray(cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC))


def saved(image, format="PNG", *further, **options):
    more = {"save_all": True, "append_images": further} if further else {}
    image.save(file := io.BytesIO(), format, **more, **options)
    return file.getvalue()


def distance(one, other):
    """The mean difference in levels between two pictures, each an image or a file's content."""
    one, other = (Image.open(io.BytesIO(each)) if isinstance(each, bytes) else each for each in (one, other))
    return np.abs(np.asarray(one.convert("RGB"), int) - other.convert("RGB").resize(one.size)).mean()


class _Pipe(io.BytesIO):
    """It cannot seek, so `zipfile` writes each size after its member, in a data descriptor."""

    def seek(self, *arguments):
        raise OSError


def zipped(members, method=zipfile.ZIP_DEFLATED, *, streamed=False):
    with zipfile.ZipFile(file := _Pipe() if streamed else io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


def pdf(*objects):
    """Object 1 is the catalogue. A pair is a stream's entries and its bytes."""
    content, offsets = b"%PDF-1.7\n", []
    for number, body in enumerate(objects, 1):
        if isinstance(body, tuple):
            body = b"<<%s /Length %d>>\nstream\n%s\nendstream" % (body[0], len(body[1]), body[1])
        offsets.append(b"%010d 00000 n \n" % len(content))
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table = b"xref\n0 %d\n0000000000 65535 f \n%s" % (len(objects) + 1, b"".join(offsets))
    return (
        content
        + table
        + b"trailer <</Root 1 0 R /Size %d>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(content))
    )


def media(format, *, sounds=(), frames=(), codec="libx264", fps=10, covers=(), attached=None, **options):
    """``sounds`` are (codec, pitch in Hz), and last 1 s. ``frames`` are images, or (seconds, image)."""
    with av.open(file := io.BytesIO(), "w", format, options=options.pop("muxing", {})) as output:
        tracks = [output.add_stream(name, RATE, layout="mono", bit_rate=64_000) for name, _ in sounds]
        timed = [each if isinstance(each, tuple) else (n / fps, each) for n, each in enumerate(frames)]
        if timed:
            video = output.add_stream(codec, fps, {"preset": "ultrafast"} if codec == "libx264" else {})
            (video.width, video.height), video.pix_fmt = timed[0][1].size, "yuv420p"
            video.codec_context.thread_count = 1
            if "rotation" in options:
                video.set_display_rotation(options["rotation"])
        stills = [output.add_mux_stream("mjpeg", width=160, height=120) for _ in covers]
        for still in stills:
            still.disposition = av.stream.Disposition.attached_pic
        for name, content in (attached or {}).items():
            output.add_attachment(name, "application/octet-stream", content)
        output.start_encoding()
        for still, content in zip(stills, covers, strict=True):
            packet = av.Packet(content)
            packet.stream, packet.pts, packet.dts, packet.time_base = still, 0, 0, still.time_base
            output.mux(packet)
        for track, (_, pitch) in zip(tracks, sounds, strict=True):
            tone = 0.5 * np.sin(2 * np.pi * pitch * np.arange(RATE, dtype=np.float32)[None] / RATE)
            frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
            frame.rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
            output.mux([*track.encode(frame), *track.encode(None)])
        for seconds, image in timed:
            frame = av.VideoFrame.from_image(image)
            frame.pts = round(seconds * fps)
            output.mux(video.encode(frame))
        output.mux(video.encode(None) if timed else [])
    return file.getvalue()
