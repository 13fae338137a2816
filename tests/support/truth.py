"""How far a profile of self_timed.c is from what the program measured itself."""

import contextlib
import math
import os
import subprocess
import time
from dataclasses import dataclass

SHAPES = ("bursts", "sleeps", "requests", "syncs", "naps", "rpc", "phases", "loop", "frames",
          "unseen", "pool")
# The timer cannot tell where their running time goes, and must say so.
IN_STEP_SHAPES = ("loop", "frames", "unseen")
# Only picks among their calls are reported. Other shapes' blocked time is exact.
BRIEF_CALL_SHAPES = ("sleeps", "requests", "syncs", "rpc")
# Each of perf's samples counts: they run in user mode, and do not repeat at about its period.
COMPUTING_SHAPES = ("bursts", "phases", "frames", "unseen")
FUNCTIONS = ("first", "second", "third")
STATES = ("running", "blocked", "starved")
COARSE_CLOCK = 6
# What one pick among brief calls stands for, or one of the kernel's ticks.
PERIOD_MS = max(4, 1000 * time.clock_getres(COARSE_CLOCK))
# Nobody reads a thread's run delay after its last sleep, so all of its lateness counts as starved.
LAST_WAKING_MS = 0.1
# A run of the tests makes over a hundred comparisons. Chance fails one run in a thousand at this.
DEVIATIONS = 4.5


@dataclass
class Miss:
    """One function's time in one state, or in both that are off the CPU, in milliseconds."""

    function: str
    state: str
    true: float
    seen: float
    total: float  # of the threads in that state
    marked: float  # of that total, as having no stack
    all_estimated: float  # of that total
    excused: float  # as the error of estimates
    is_blind: bool  # the timer is in step with the work
    period: float  # that one observation stands for

    @property
    def error(self):
        """Time that is marked as unknown is no wrong answer, but excuses only a shortfall."""
        return max(self.seen - self.true, self.true - self.seen - self.marked, 0)

    @property
    def allowed(self):
        """3% of the total, with the chance error of a count of samples."""
        others = 1 - self.true / max(self.total, self.true, 1)
        spread = math.sqrt(self.period * max(self.true * others, self.period))
        return math.hypot(0.03 * self.total, DEVIATIONS * spread, PERIOD_MS) + self.excused


def total_in(state, truth):
    return sum(truth[f"{function}.{state}"] for function in FUNCTIONS)


def period_in(state, shape, has_perf, truth):
    if state == "running":
        return 1 if has_perf and shape in COMPUTING_SHAPES else PERIOD_MS
    if state == "blocked":
        return PERIOD_MS if shape in BRIEF_CALL_SHAPES else 0
    # A wait for a CPU is one observation, however long. Samples place it, and they lie the
    # further apart the busier the machine is.
    life, starved = sum(total_in(each, truth) for each in STATES), total_in("starved", truth)
    return max(PERIOD_MS * life / (life - starved), truth["squared_waits"] / max(starved, 1))


def misses(profile, shape, truth):
    """
    A fifth of the estimates may be wrong, and a surplus must be marked as one. All may be wrong
    where the work is in step with the tick, at which the timer samples and the scheduler preempts.
    Nothing shows which brief call a wait for a CPU followed, so those estimates may all be wrong
    too, and the calls' blocked time with them. There, the sum of the two states must be right.
    """
    has_perf = profile.facts["Engine"] == "perf"
    workers = [thread for thread in profile.threads if any(map(thread.time, FUNCTIONS))]
    has_brief_calls = shape in BRIEF_CALL_SHAPES

    def time(states, name=None, only_estimates=False):
        return sum(s.weight for thread in workers for s in thread.samples
                   if s.state in states and (not name or name in s.stack)
                   and (s.is_estimated or not only_estimates))
    for state in (*STATES, "waiting") if has_brief_calls else STATES:
        states = ("blocked", "starved") if state == "waiting" else (state,)
        is_blind = shape in IN_STEP_SHAPES and not has_perf and state != "blocked"
        is_unknowable = is_blind or (state == "starved" and
                                     shape in IN_STEP_SHAPES + BRIEF_CALL_SHAPES)
        all_estimated = time(states, only_estimates=True)
        for function in FUNCTIONS:
            true = sum(truth[f"{function}.{each}"] for each in states)
            seen = time(states, function)
            excused = (1 if is_unknowable else 0.2) * all_estimated
            if seen > true:
                excused = min(excused, time(states, function, only_estimates=True))
            if state == "blocked" and has_brief_calls:
                excused = time(["starved"], only_estimates=True)
            # The host can make a timer late, which the run delay leaves out and Setae may not.
            if state in ("blocked", "starved"):
                excused += truth["overslept"] + LAST_WAKING_MS * len(workers)
            yield Miss(function, state, true, seen, sum(total_in(each, truth) for each in states),
                       time(states, "[no stack]") + time(states, "[truncated]"), all_estimated,
                       excused, is_blind, period_in(states[0], shape, has_perf, truth))


def unknown_share(found):
    """Of all the time. Whatever its reason, it counts, unless the shape is in step by design."""
    by_state = {miss.state: miss for miss in found if miss.state in STATES}.values()
    return sum(m.marked for m in by_state if not m.is_blind) / sum(m.total for m in by_state)


def estimated_share(found, states=STATES):
    by_state = {miss.state: miss for miss in found if miss.state in states}.values()
    return sum(miss.all_estimated for miss in by_state) / sum(miss.total for miss in by_state)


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
