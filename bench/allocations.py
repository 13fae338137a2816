"""What --memory adds, beside what heaptrack and tracemalloc add."""

import shutil

from bench.profilers import ROOT, Lab, Profiler, Run, Words, open_lab, setae, unprofiled
from bench.table import judge, show, take_turns

PAIRS = 100_000_000
HEAPTRACK_DIVISOR = 25  # or it would take minutes


def heaptrack(lab: Lab, command: Words) -> Run:
    """It follows no children, so it runs the workload itself. Reading its file is not counted."""
    program = shutil.which(str(command[0]))
    words = [*command[1:-1], *(int(str(pairs)) // HEAPTRACK_DIVISOR for pairs in command[2:])]
    with lab.room() as room:
        return Run(lab.timed(room, ["heaptrack", "-o", "heap", program, *words])[0])


def python() -> None:
    def traced(lab: Lab, command: Words) -> Run:
        return unprofiled(lab, [*command, "trace"])

    profilers: dict[str, Profiler] = {
        "alone": unprofiled,
        "setae": setae(),
        "setae --memory": setae("--memory"),
        "tracemalloc": traced,
    }
    with open_lab() as lab:
        command = ["/usr/bin/python3", ROOT / "bench" / "workloads" / "objects.py"]
        runs = take_turns(lab, profilers, command)
    title = "Python making small objects, with the profiler's own work"
    cost = show(title, "ms of CPU", runs, lambda run: run.said["all_cpu"])
    added = (cost["setae --memory"] - cost["setae"]) / (cost["tracemalloc"] - cost["alone"])
    judge("what --memory adds, in % of what tracemalloc adds", 100 * added, 10)


def main() -> None:
    profilers: dict[str, Profiler] = {
        "alone": unprofiled,
        "setae": setae(),
        "setae --memory": setae("--memory"),
        "heaptrack": heaptrack,
    }
    with open_lab() as lab:
        for threads in (1, 4):
            command = [lab.program("allocating"), threads, PAIRS // threads]
            runs = take_turns(lab, profilers, command)
            cost = show(
                f"malloc and free on {threads} thread(s), with the profiler's own work",
                "ns of CPU for a pair",
                runs,
                lambda run: run.said["all_cpu"] * 1e6 / run.said["pairs"],
            )
            added = (cost["setae --memory"] - cost["setae"]) / (cost["heaptrack"] - cost["alone"])
            judge("what --memory adds, in % of what heaptrack adds", 100 * added, 5)
