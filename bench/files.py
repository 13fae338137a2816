"""What --io adds, beside what strace adds."""

from bench.profilers import Lab, Profiler, Run, Words, open_lab, setae, unprofiled
from bench.table import judge, show, take_turns

ROUNDS = 40_000
STRACE_DIVISOR = 10  # or it would take minutes


def strace(lab: Lab, command: Words) -> Run:
    words = [command[0], *(int(str(rounds)) // STRACE_DIVISOR for rounds in command[1:])]
    with lab.room() as room:
        return Run(lab.timed(room, ["strace", "-f", "-o", "trace", *words])[0])


def main() -> None:
    profilers: dict[str, Profiler] = {
        "alone": unprofiled,
        "setae": setae(),
        "setae --io": setae("--io"),
        "strace -f": strace,
    }
    with open_lab() as lab:
        runs = take_turns(lab, profilers, [lab.program("filing"), ROUNDS])
    cost = show(
        "Small calls on a file, with the profiler's own work",
        "ns of CPU for a call",
        runs,
        lambda run: run.said["all_cpu"] * 1e6 / run.said["calls"],
    )
    added = (cost["setae --io"] - cost["setae"]) / (cost["strace -f"] - cost["alone"])
    judge("what --io adds, in % of what strace adds", 100 * added, 10)
