"""Shared by all tests: one thread for each process, and no silent skips in CI."""

import os

import pytest

from dyetrace.cli import THREAD_LIMITS

for name in THREAD_LIMITS:
    os.environ.setdefault(name, "1")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr}"
    return report
