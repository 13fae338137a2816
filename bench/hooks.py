"""What finding wakers adds to the calls that it stands in front of."""

import os

from bench.profilers import open_lab, setae, unprofiled
from bench.table import judge, show, take_turns


def main() -> None:
    # The timer engine adds nothing to a switch, so the difference is the hooks'.
    profilers = {"alone": unprofiled, "setae timer": setae("--engine", "timer")}
    with open_lab() as lab:
        command = ["taskset", "-c", max(os.sched_getaffinity(0)), lab.program("hooked_calls")]
        runs = take_turns(lab, profilers, command, rounds=15)
    lock = show("An uncontended lock and unlock", "ns", runs, lambda run: run.said["lock"])
    judge("nanoseconds added", lock["setae timer"] - lock["alone"], 2)
    trip = show("A round trip through two pipes, on one CPU", "ns", runs,
                lambda run: run.said["trip"])
    judge("of its time alone", trip["setae timer"] / trip["alone"], 1.05)
