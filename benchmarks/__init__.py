"""Measurements, each run as `python -m benchmarks.NAME`, with one thread as in the service."""

from dyetrace.core.process import limit_threads

limit_threads()
