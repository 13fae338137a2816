"""Waiting for something to become true of a process that a test has started."""

import contextlib
import time
from pathlib import Path

from support.running import TIMEOUT, measurements


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT / 4
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def read_until(process, key):
    """Reads a workload's "KEY NUMBER" lines up to the one with this key, and returns them all."""
    seen = {}
    while key not in seen:
        line = process.stdout.readline()
        assert line, f"the output ended before {key}"
        seen.update(measurements(line))
    return seen


def saver_of(recorder):
    """The pid of the child that is saving, or None."""
    for child in Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{child}/oom_score_adj").read_text() == "1000\n":
                return int(child)
    return None
