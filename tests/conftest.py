"""Shared by all tests: one thread for each process, and no silent skips in CI."""

import gc
import os
from pathlib import Path

import pytest

from dyetrace.core.process import collect_seldom, limit_threads

limit_threads()
collect_seldom()
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each server that is started compiles dyetrace anew

TESTS = Path(__file__).parent
# The cluster's tests are the longest group, and compile most of numba's kernels. The folders that run beside
# them need few kernels, so that few are compiled twice. Folders that are not listed come last.
ORDER = ("production", "image", "unpack", "text", "service", "audio")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test often waits for a server."""
    return os.cpu_count() + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share costly fixtures go to one process: those of a file, and all that use the cluster."""
    places = {folder: place for place, folder in enumerate(ORDER)}
    items.sort(key=lambda item: places.get(item.path.relative_to(TESTS).parts[0], len(ORDER)))
    for item in items:
        folder = item.path.parent.name
        item.add_marker(
            pytest.mark.xdist_group(folder if folder == "production" else f"{folder}-{item.path.stem}")
        )


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests stay to the end, so the collector need not walk them


def pytest_sessionfinish():
    """Pytest ends with a full collection, and xdist interrupts a process that takes five seconds to end."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def masters(tmp_path_factory):
    from dyetrace.audio.synthetic import compose  # after the limits on threads are set
    from dyetrace.image.synthetic import paint

    folder = tmp_path_factory.mktemp("masters")
    compose(folder / "audio", seconds=12)
    paint(folder / "image", size=(512, 384))
    return {file.name: file.read_bytes() for file in folder.iterdir()}
