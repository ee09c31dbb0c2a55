"""What a piece of work costs. The processes' clocks and peaks are read as Linux gives them."""

import ctypes
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

MOST_ROUNDS = 7
ENOUGH_SECONDS = 4.0  # of CPU time, after which no further round begins
# A child's peak starts from its parent's size, so a small process stands between.
WATCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    """``seconds`` is CPU time. ``megabytes`` is the peak of the largest process."""

    seconds: float
    megabytes: float


def of_processes(pids: Sequence[int], work: Callable[[], object]) -> Cost:
    """What processes that are already running spend while ``work`` is done."""
    for pid in pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # forgets the peak so far
    before = sum(map(_cpu_seconds, pids))
    work()
    return Cost(sum(map(_cpu_seconds, pids)) - before, max(map(_peak_megabytes, pids)))


def of_command(*words: object, statuses: Sequence[int] = (0,), times_itself: bool = False) -> Cost:
    """From its start to its end, with its children, unless it prints the seconds that count."""
    ended = subprocess.run([sys.executable, "-Sc", WATCHER, *map(str, words)], capture_output=True, text=True)
    if ended.returncode not in statuses:
        raise SystemExit(f"{words} ended with {ended.returncode}: {ended.stderr}")
    *printed, seconds, megabytes = ended.stdout.split()
    return Cost(float(printed[-1] if times_itself else seconds), float(megabytes))


def usual(measure: Callable[[], Cost]) -> Cost:
    """The median of a few rounds."""
    costs = [measure()]
    while len(costs) < MOST_ROUNDS and sum(cost.seconds for cost in costs) < ENOUGH_SECONDS:
        costs.append(measure())
    return Cost(median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def _cpu_seconds(pid: int) -> float:
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock := ctypes.c_int()))
    return time.clock_gettime(clock.value)


def _peak_megabytes(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
