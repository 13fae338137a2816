"""What script frames cost, in programs that do little but call, and beside py-spy for Python."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from bench.profilers import RATE, ROOT, Lab, Profiler, Run, Words, open_lab, setae, unprofiled
from bench.table import judge, show, take_turns, with_twin, without

SECONDS = 3
ROUNDS = 7
SPIN_MS = 8000
STACKS_TO_CHECK = 10_000
WORKLOADS = ROOT / "tests" / "workloads" / "languages"
ENGINES = {"setae": setae(), "setae timer": setae("--engine", "timer")}


def find_py_spy() -> str:
    directory = os.environ.get("SETAE_RUNTIMES", "/var/tmp/setae-runtimes")
    if not shutil.which("py-spy"):
        subprocess.run([ROOT / "scripts" / "install-runtimes", directory, "py-spy"], check=True)
    return shutil.which("py-spy") or f"{directory}/py-spy/bin/py-spy"


def py_spy() -> Profiler:
    program = find_py_spy()

    def run(lab: Lab, command: Words) -> Run:
        if list(command) == ["true"]:  # it takes nothing but Python
            return Run({})
        record = [program, "record", "-r", RATE, "-f", "raw", "-o", "raw", "--subprocesses"]
        with lab.room() as room:
            said, _ = lab.timed(room, [*record, "--", *lab.wrapped(command)])
            lines = (room / "raw").read_text().splitlines()
        return Run(said, sum(int(line.split()[-1]) for line in lines))

    return run


def judge_slowdown(title: str, lab: Lab, command: Words, limit: float) -> None:
    def cost(run: Run) -> float:
        return run.said["program_cpu"] / run.said["rounds"]

    def ratio(run: Run) -> float:
        assert run.twin
        return cost(run) / cost(run.twin)

    profilers = {name: with_twin(each) for name, each in {"none": unprofiled, **ENGINES}.items()}
    runs = take_turns(lab, profilers, command, ROUNDS)
    medians = show(f"{title}: CPU time for a round", "of its twin's", runs, ratio)
    for name in ENGINES:
        judge(name, medians[name], limit)
    show(
        "The profiler's own CPU",
        "µs a sample",
        without(runs, "none"),
        lambda run: 1000 * run.own_cpu / run.samples,
    )


def impossible_stacks() -> None:
    """In the workload, a_b_c() is called only by a_b(), and a() only by drive()."""
    with open_lab() as lab, lab.room() as room:
        command = ["/usr/bin/python3", WORKLOADS / "calls.py", STACKS_TO_CHECK / 250]
        lab.timed(room, [lab.setae, "record", "-F", 250, "--", *command])
        lab.timed(room, [lab.setae, *"convert --frames script -s running -o a.folded".split()])
        lines = Path(room, "a.folded").read_text().splitlines()
    total = impossible = unreadable = 0
    for line in lines:
        stack, weight = line.rsplit(" ", 1)
        path = [name for name in stack.split(";") if re.fullmatch("drive|[ab](_[ab])*", name)]
        callers = [name.rpartition("_")[0] or "drive" for name in path[1:]]
        total += int(weight)
        if "[unreadable" in stack:
            unreadable += int(weight)
        elif path and (path[0] != "drive" or path[:-1] != callers):
            impossible += int(weight)
    print(f"Of {STACKS_TO_CHECK} stacks, {STACKS_TO_CHECK * unreadable / total:.0f} are unreadable")
    judge("impossible ones", STACKS_TO_CHECK * impossible / total, 0)


def python() -> None:
    """The overhead is smaller than the machine's noise in wall time, so the thread measures it."""
    with open_lab() as lab:
        command = ["/usr/bin/python3", ROOT / "bench" / "workloads" / "deep_calls.py", SPIN_MS]
        runs = take_turns(lab, {"none": unprofiled, **ENGINES, "py-spy": py_spy()}, command)
        lost = show(
            "Python, 30 calls deep: gaps on the CPU",
            "% of its CPU time",
            runs,
            lambda run: 100 * run.said["gaps_on_cpu"] / run.said["cpu"],
        )
        for name in ENGINES:
            judge(f"{name}, added", lost[name] - lost["none"], 3)
        show("All gaps", "% of its time", runs, lambda run: 100 * run.said["gaps"] / SPIN_MS)

        def total(run: Run) -> float:
            taken = run.said["gaps_on_cpu"] - run.said["cpu"] * lost["none"] / 100
            return 1000 * (taken + run.own_cpu) / run.samples

        cpu = show("Total extra CPU", "µs a sample", without(runs, "none"), total)
        for name in ENGINES:
            judge(f"{name}, of py-spy", cpu[name] / cpu["py-spy"], 0.25)


def java() -> None:
    with open_lab() as lab:
        subprocess.run(["javac", "-d", lab.directory, WORKLOADS / "Calls.java"], check=True)
        judge_slowdown("Java", lab, ["java", "-cp", lab.directory, "Calls", 2 * SECONDS], 1.03)


def node() -> None:
    with open_lab() as lab:
        judge_slowdown("Node", lab, ["node", WORKLOADS / "calls.js", SECONDS], 1.03)
