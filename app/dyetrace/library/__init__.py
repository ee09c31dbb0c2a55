"""Copies, traces and blind marks from Python, with no service and no database.

You keep the key: without it nothing can be traced or read.
"""

from dyetrace.library.assets import Asset, load, make_copy, register
from dyetrace.library.marks import (
    Found,
    detect_audio,
    detect_file,
    detect_picture,
    mark_audio,
    mark_file,
    mark_picture,
)
from dyetrace.library.traces import trace
from dyetrace.marking import Marked

__all__ = [
    "Asset", "Found", "Marked", "detect_audio", "detect_file", "detect_picture", "load", "make_copy",
    "mark_audio", "mark_file", "mark_picture", "register", "trace",
]  # fmt: skip
