"""Settings for a process of dyetrace's own. A program that uses the library makes its own choices."""

import atexit
import gc
import os

# Work is spread over processes, so more threads in each would only fight for the same cores.
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
OBJECTS_PER_COLLECTION = 20_000


def limit_threads() -> None:
    """To be called before any numerical library is imported."""
    for name in THREAD_LIMITS:
        os.environ.setdefault(name, "1")


def collect_seldom() -> None:
    """The libraries leave half a million objects, which the collector would walk again and again."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
