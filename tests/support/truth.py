"""How far a profile of self_timed.c is from what the program measured itself."""

import contextlib
import math
import os
import re
import subprocess
from dataclasses import dataclass

SHAPES = ("bursts", "sleeps", "requests", "syncs", "loop", "frames", "pool")
FUNCTIONS = ("first", "second", "third")
STATES = ("running", "blocked", "starved")
IN_STEP = "[in step with the tick]"
# What one pick among brief calls stands for, and one sample at the least.
PERIOD_MS = 4


@dataclass
class Miss:
    """One function's time in one state, in milliseconds."""

    what: str
    true: float
    seen: float
    total: float  # of the threads in that state
    marked: float  # of that total, as having no stack
    in_step: float
    period: float

    @property
    def error(self):
        """Time that is marked as unknown is no wrong answer, but excuses only a shortfall."""
        return max(self.seen - self.true, self.true - self.seen - self.marked, 0)

    @property
    def allowed(self):
        """5% of the total, and four standard deviations of a count of samples."""
        spread = math.sqrt(self.period * max(self.true, self.seen, self.period))
        return 0.05 * self.total + 4 * spread


def misses(profile, truth):
    workers = [thread for thread in profile.threads if any(map(thread.time, FUNCTIONS))]
    rates = re.findall(r"(\d+) Hz", profile.facts["Real rate"])
    slowest = max(min(map(int, rates)), 1)
    for state in STATES:
        def time(under):
            return sum(thread.time(under, state) for thread in workers)
        total = sum(truth[f"{function}.{state}"] for function in FUNCTIONS)
        # An idle CPU stops its tick, so bursts of microseconds get fewer timer samples.
        period = max(PERIOD_MS, 1000 / slowest if state == "running" else 0)
        for function in FUNCTIONS:
            yield Miss(f"{function} {state}", truth[f"{function}.{state}"], time(function), total,
                       time("[no stack]") + time("[truncated]"), time(IN_STEP), period)


def unknown_share(found):
    by_state = {miss.what.split()[1]: miss for miss in found}.values()
    return sum(miss.marked - miss.in_step for miss in by_state) / sum(m.total for m in by_state)


@contextlib.contextmanager
def busy_machine():
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"])
             for _ in range(2 * len(os.sched_getaffinity(0)))]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
