"""Predicts the gain of a change from one recording, then makes the change and measures.

`advice:WORD:WORD...` runs only the groups, programs and set-ups of these names."""

import contextlib
import json
import os
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench.advice_programs import Program, groups
from bench.profilers import Lab, Words, open_lab
from bench.table import judge
from bench.truth import SETUPS

LEEWAY, NARROW = 5, 10  # in points
# A toolchain that rustup manages is found through the real home.
TOOLS = {"PATH": f"{Path.home()}/.cargo/bin:/usr/bin:/bin", "RUSTUP_HOME": f"{Path.home()}/.rustup"}


@dataclass
class Tally:
    count: int = 0
    outside: int = 0
    wide: int = 0
    idle_first_rows: int = 0
    job_errors: list[float] = field(default_factory=list)


def run(room: Path, command: Words) -> str:
    return subprocess.run([str(word) for word in command], cwd=room, check=True, text=True,
                          env={**TOOLS, "HOME": str(room)},
                          stdin=subprocess.DEVNULL, capture_output=True).stdout


@contextlib.contextmanager
def room_for(lab: Lab, program: Program) -> Iterator[Path]:
    template = lab.directory / f"for {program.name}"
    if not template.exists():
        template.mkdir()
        program.prepare(template)
        for path in (template, *template.rglob("*")):
            path.chmod(0o777)
    with lab.room() as room:
        yield shutil.copytree(template, room, dirs_exist_ok=True)


def measure(lab: Lab, program: Program, command: Words) -> tuple[float, float]:
    """The wall time and the CPU time."""
    def cpu() -> float:
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    with room_for(lab, program) as room:
        began, used = time.monotonic(), cpu()
        run(room, command)
        return time.monotonic() - began, cpu() - used


def true_gains(lab: Lab, program: Program) -> list[float]:
    """In points, from the quickest of several runs taken in turn. A change of jobs or CPUs leaves
    the work the same, so a change in its CPU time is how much two cores slow each other."""
    commands = [program.command, *(change.command for change in program.changes)]
    rounds = [[measure(lab, program, each) for each in commands] for _ in range(program.rounds)]
    (wall, cpu), *changed = (min(runs) for runs in zip(*rounds))
    return [100 * (1 - new_wall / wall * (1 if change.supposed[0] == "--faster" else cpu / new_cpu))
            for change, (new_wall, new_cpu) in zip(program.changes, changed)]


def predict(lab: Lab, program: Program, how: list[str], gains: list[float],
            tally: Tally) -> list[str]:
    confined = [lab.program("confine"), *how]
    cells = []

    def what_if(*words: object) -> dict[str, float]:
        return dict(json.loads(run(room, [lab.setae, "what-if", "--json", *words])))

    with room_for(lab, program) as room:
        if not run(room, [*confined, "sh", "-c", 'command -v "$0" || :', program.command[0]]):
            return ["not for this user"] * len(gains)
        run(room, [*confined, lab.setae, "record", "-q", "--", *program.command])
        rows = json.loads(run(room, [lab.setae, "report", "--json"]))["gains"] or [{"name": ""}]
        for change, gain in zip(program.changes, gains):
            try:
                answer = what_if(*change.supposed)
            except subprocess.CalledProcessError as error:
                # The timer takes no stacks of Go programs.
                if "no function matches" not in error.stderr:
                    raise
                cells.append("no such stack")
                continue
            before = answer["recorded_ms"]
            if change.supposed[0] == "--cpus":
                # The true gain starts from a run that has all CPUs to itself, with no recorder.
                alone = what_if("--cpus", len(os.sched_getaffinity(0)))
                before = (alone["low_ms"] + alone["high_ms"]) / 2
            low, high = (100 * (1 - answer[key] / before) for key in ("high_ms", "low_ms"))
            is_outside = not low - LEEWAY <= gain <= high + LEEWAY
            is_idle_first = bool(change.row) and change.row in rows[0]["name"] and gain < 1
            tally.count += 1
            tally.outside += is_outside
            tally.wide += high - low > NARROW
            tally.idle_first_rows += is_idle_first
            if change.supposed[0] == "--jobs":
                tally.job_errors.append(100 * abs((100 - (low + high) / 2) / (100 - gain) - 1))
            cells.append(f"{round(low)} to {round(high)}{' MISSED' * is_outside}"
                         f"{' FIRST' * is_idle_first}")
    return cells


def main(*words: str) -> None:
    names = [word for word in words if word not in SETUPS]
    setups = {name: how for name, how in SETUPS.items()
              if (name in words or len(names) == len(words))
              and (name != "root" or os.geteuid() == 0)}
    print("Advice: the share of the run that a change saves, in percent")
    print(f"  {'':<46}{'true':>5}   " + "".join(f"{name:<18}" for name in setups))
    tally = Tally()
    with open_lab() as lab:
        programs = [program for group, members in groups(lab).items() for program in members
                    if not names or group in names or any(name in program.name for name in names)]
        if not programs:
            raise SystemExit(f"no group or program is called {' or '.join(names)}")
        for program in programs:
            try:
                gains = true_gains(lab, program)
            except FileNotFoundError as error:
                print(f"  {program.name}: {error.filename} is not installed")
                continue
            columns = [predict(lab, program, how, gains, tally) for how in setups.values()]
            for change, gain, *cells in zip(program.changes, gains, *columns):
                print(f"  {program.name:<18}{' '.join(change.supposed):<28}{round(gain):5}   "
                      + "".join(f"{cell:<18}" for cell in cells), flush=True)
    judge(f"of {tally.count}, true gains over {LEEWAY} points outside", tally.outside, 0)
    judge(f"share of ranges over {NARROW} points wide", tally.wide / max(tally.count, 1), 0.2)
    judge("first rows that gain nothing", tally.idle_first_rows, 0)
    if tally.job_errors:
        judge("worst error of two jobs from one, in percent", max(tally.job_errors), 10)
