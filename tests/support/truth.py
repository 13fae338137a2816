"""How far a profile of self_timed.c is from what the program measured itself."""

import contextlib
import math
import os
import re
import subprocess
import time
from dataclasses import dataclass

SHAPES = ("bursts", "sleeps", "requests", "syncs", "naps", "phases", "loop", "frames", "unseen",
          "pool")
FUNCTIONS = ("first", "second", "third")
STATES = ("running", "blocked", "starved")
IN_STEP = "[in step with the tick]"
COARSE_CLOCK = 6
# What one pick among brief calls stands for, or one of the kernel's ticks.
PERIOD_MS = max(4, 1000 * time.clock_getres(COARSE_CLOCK))


@dataclass
class Miss:
    """One function's time in one state, in milliseconds."""

    what: str
    true: float
    seen: float
    total: float  # of the threads in that state
    marked: float  # of that total, as having no stack
    in_step: float
    period: float  # that one observation stands for

    @property
    def error(self):
        """Time that is marked as unknown is no wrong answer, but excuses only a shortfall."""
        return max(self.seen - self.true, self.true - self.seen - self.marked, 0)

    @property
    def allowed(self):
        """5% of the total, and four standard deviations of a count of samples."""
        spread = math.sqrt(self.period * max(self.true, self.seen, self.period))
        return 0.05 * self.total + 4 * spread


def total_in(state, truth):
    return sum(truth[f"{function}.{state}"] for function in FUNCTIONS)


def period_in(state, profile, truth):
    """Of a thread that never sleeps, the samples are all there is. A busy machine leaves fewer."""
    running = total_in("running", truth)
    if total_in("blocked", truth) > 0.05 * running:
        return PERIOD_MS
    rate = max(map(int, re.findall(r"(\d+) Hz", profile.facts["Real rate"])))
    return max(PERIOD_MS, 1000 / rate * total_in(state, truth) / running)


def misses(profile, truth):
    workers = [thread for thread in profile.threads if any(map(thread.time, FUNCTIONS))]
    for state in STATES:
        def seen(under):
            return sum(thread.time(under, state) for thread in workers)
        for function in FUNCTIONS:
            yield Miss(f"{function} {state}", truth[f"{function}.{state}"], seen(function),
                       total_in(state, truth), seen("[no stack]") + seen("[truncated]"),
                       seen(IN_STEP), period_in(state, profile, truth))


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
