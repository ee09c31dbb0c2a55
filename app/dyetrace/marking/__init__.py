"""Putting a blind mark in a file, and finding marks in any file, for the service and the library alike."""

from dyetrace.marking.detect import detect_file
from dyetrace.marking.mark import Marked, Master, mark_file

__all__ = ["Marked", "Master", "detect_file", "mark_file"]
