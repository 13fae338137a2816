"""Waiting for something to become true of a process that a test has started."""

import time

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
