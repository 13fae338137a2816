"""What finding wakers adds to the calls that it stands in front of."""

import os

from bench.profilers import open_lab, setae, unprofiled
from bench.table import judge, show, take_turns


def main() -> None:
    # Without a profiler both ways are the same, which shows the method's own error.
    profilers = {"alone": unprofiled, "setae timer": setae("--engine", "timer")}
    with open_lab() as lab:
        command = ["taskset", "-c", max(os.sched_getaffinity(0)), lab.program("hooked_calls")]
        runs = take_turns(lab, profilers, command, rounds=5)
    show("An uncontended lock and unlock", "ns", runs, lambda run: run.said["lock"])
    lock = show("The hooks add", "ns", runs, lambda run: run.said["lock_added"])
    judge("nanoseconds added", lock["setae timer"], 2)
    show("A round trip through two pipes, on one CPU", "ns", runs, lambda run: run.said["trip"])
    trip = show("The hooks add", "%", runs,
                lambda run: 100 * run.said["trip_added"] / run.said["trip"])
    judge("per cent added", trip["setae timer"], 5)
