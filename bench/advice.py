"""Predicts the gain of a change from one recording, then makes the change and measures.

`python3 -m bench.advice NAME...` runs only the programs and set-ups of these names."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench.profilers import ROOT, Lab, Words, open_lab
from bench.table import judge
from bench.truth import SETUPS

LEEWAY, NARROW = 5, 10  # in points
ROUNDS = 4
SHAPES = ("join_last join_first reap ready_data barrier pipeline pool convoy janitor chatter "
          "dismissal two_slots polling deadline quitter").split()
UNITS = 8
# A toolchain that rustup manages is found through the real home.
TOOLS = {"PATH": f"{Path.home()}/.cargo/bin:/usr/bin:/bin", "RUSTUP_HOME": f"{Path.home()}/.rustup"}


@dataclass
class Change:
    supposed: list[str]  # the options of what-if
    command: Words
    row: str = ""  # its name under "What would help"


@dataclass
class Program:
    name: str
    command: Words
    changes: list[Change]
    prepare: Callable[[Path], None] = lambda room: None
    rounds: int = ROUNDS


@dataclass
class Tally:
    count: int = 0
    outside: int = 0
    wide: int = 0
    idle_first_rows: int = 0
    job_errors: list[float] = field(default_factory=list)


def shapes(lab: Lab, mode: str) -> Iterator[Program]:
    for shape in SHAPES:
        command = [lab.program("teamwork"), shape, mode]
        changes = [Change(["--faster", f"{name}=2"], [*command, name, 2], name)
                   for name in ("red", "green")[:1 if shape == "polling" else 2]]
        yield Program(f"{mode}:{shape}", command, changes, rounds=1 if mode == "sleep" else 2)


def write_c_project(room: Path) -> None:
    def functions(unit: str, count: int) -> str:
        return "".join(f"int {unit}_{n}(int x) {{ for (int i = 0; i < {n}; i++) "
                       f"x = x * x / (i + 3); return x; }}\n" for n in range(count))

    for unit in range(UNITS):
        (room / f"unit{unit}.c").write_text(functions(f"unit{unit}", 30 + 5 * unit))
    (room / "large.c").write_text(functions("large", 450))
    (room / "small.c").write_text("")
    (room / "main.c").write_text("int main(void) { return 0; }\n")
    units = ["main", *(f"unit{unit}" for unit in range(UNITS))]
    (room / "Makefile").write_text(
        f"FIRST = large\napp: $(FIRST).o {' '.join(unit + '.o' for unit in units)}\n"
        "\tgcc -o $@ $^\n%.o: %.c\n\tgcc -O2 -c $< -o $@\n")
    for first in ("large", "small"):
        (room / f"{first}.ninja").write_text(
            "rule cc\n  command = gcc -O2 -c $in -o $out\nrule ld\n  command = gcc -o $out $in\n"
            + "".join(f"build {unit}.o: cc {unit}.c\n" for unit in (first, *units))
            + f"build app: ld {' '.join(unit + '.o' for unit in (first, *units))}\n")


def write_crates(room: Path) -> None:
    crates = [f"part{n}" for n in range(4)]
    for crate in crates:
        (room / crate / "src").mkdir(parents=True)
        (room / crate / "Cargo.toml").write_text(
            f'[package]\nname = "{crate}"\nversion = "0.1.0"\n')
        (room / crate / "src/lib.rs").write_text("".join(
            f"pub fn f{n}(x: &[u64]) -> Vec<u64> {{ x.iter().map(|v| v * {n}).collect() }}\n"
            for n in range(40)))
    (room / "src").mkdir()
    (room / "src/main.rs").write_text("fn main() {}\n")
    (room / "Cargo.toml").write_text(
        '[package]\nname = "app"\nversion = "0.1.0"\n[profile.release]\ncodegen-units = 1\n'
        "[dependencies]\n" + "".join(f'{crate} = {{ path = "{crate}" }}\n' for crate in crates))


def write_java(room: Path) -> None:
    for unit in range(30):
        (room / f"Unit{unit}.java").write_text(f"class Unit{unit} {{\n" + "".join(
            f"  long f{n}(java.util.List<Integer> x) {{ return x.stream().map(v -> v + {n})"
            ".count(); }\n" for n in range(25)) + "}\n")


def write_numbers(room: Path) -> None:
    for part in range(6):
        (room / f"part{part}.txt").write_text("".join(f"{n * n}\n" for n in range(90_000)))


def copy_tasks(room: Path) -> None:
    shutil.copy(ROOT / "bench/workloads/tasks.py", room)


def real_programs() -> Iterator[Program]:
    without_large = ["--faster", "command:*large.c*"]
    two_jobs = ["--jobs", "2"]
    yield Program("make -j1", ["make", "-j1"], [Change(two_jobs, ["make", "-j2"])], write_c_project)
    yield Program("make -j2", ["make", "-j2"],
                  [Change(without_large, ["make", "-j2", "FIRST=small"], "large.c")],
                  write_c_project)
    ninja = ["ninja", "-f", "large.ninja"]
    yield Program("ninja -j1", [*ninja, "-j1"], [Change(two_jobs, [*ninja, "-j2"])],
                  write_c_project)
    yield Program("ninja -j2", [*ninja, "-j2"],
                  [Change(without_large, ["ninja", "-f", "small.ninja", "-j2"], "large.c")],
                  write_c_project)
    cargo = ["cargo", "build", "--offline", "--release"]
    yield Program("cargo -j1", [*cargo, "-j1"], [Change(two_jobs, [*cargo, "-j2"])], write_crates)
    for pool in ("processes", "threads"):
        python = ["/usr/bin/python3", "tasks.py", pool]
        yield Program(f"python {pool}", python,
                      [Change(["--faster", f"{name}=2"], [*python, name, 2], name)
                       for name in ("crunch", "fetch", "load")],
                      copy_tasks)
    # The JVM would otherwise choose another collector for one CPU.
    javac = ["javac", "-J-XX:ActiveProcessorCount=2", *(f"Unit{n}.java" for n in range(30))]
    one_cpu = ["taskset", "-c", max(os.sched_getaffinity(0))]
    yield Program("javac", javac, [Change(["--cpus", "1"], [*one_cpu, *javac])], write_java)
    xargs = "ls *.txt | xargs -n1 -P{} gzip -9 -k"
    yield Program("xargs -P1", ["sh", "-c", xargs.format(1)],
                  [Change(two_jobs, ["sh", "-c", xargs.format(2)])], write_numbers)
    pipeline = "cat *.txt | sed s/1/2/g | {} | wc -c"
    yield Program("pipeline", ["sh", "-c", pipeline.format("gzip -9")],
                  [Change(["--faster", "command:gzip*"], ["sh", "-c", pipeline.format("cat")],
                          "gzip")], write_numbers)


def run(room: Path, command: Words) -> str:
    return subprocess.run([str(word) for word in command], cwd=room, check=True, text=True,
                          env={**TOOLS, "HOME": str(room)},
                          stdin=subprocess.DEVNULL, capture_output=True).stdout


def prepare(program: Program, room: Path) -> None:
    program.prepare(room)
    for path in room.rglob("*"):
        path.chmod(0o777)


def measure(lab: Lab, program: Program, command: Words) -> tuple[float, float]:
    """The wall time and the CPU time."""
    def cpu() -> float:
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    with lab.room() as room:
        prepare(program, room)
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
    if not run(lab.directory, [*confined, "sh", "-c", 'command -v "$0" || :', program.command[0]]):
        return ["not for this user"] * len(gains)
    cells = []
    with lab.room() as room:
        prepare(program, room)
        run(room, [*confined, lab.setae, "record", "-q", "--", *program.command])
        rows = json.loads(run(room, [lab.setae, "report", "--json"]))["gains"] or [{"name": ""}]
        for change, gain in zip(program.changes, gains):
            answer = json.loads(run(room, [lab.setae, "what-if", "--json", *change.supposed]))
            low, high = (100 * (1 - answer[key] / answer["recorded_ms"])
                         for key in ("high_ms", "low_ms"))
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
        for program in (*shapes(lab, "sleep"), *shapes(lab, "spin"), *real_programs()):
            if names and not any(name in program.name for name in names):
                continue
            if not shutil.which(str(program.command[0]), path=TOOLS["PATH"]):
                print(f"  {program.name}: not installed")
                continue
            gains = true_gains(lab, program)
            columns = [predict(lab, program, how, gains, tally) for how in setups.values()]
            for change, gain, *cells in zip(program.changes, gains, *columns):
                print(f"  {program.name:<18}{' '.join(change.supposed):<28}{round(gain):5}   "
                      + "".join(f"{cell:<18}" for cell in cells), flush=True)
    judge(f"of {tally.count}, true gains over {LEEWAY} points outside", tally.outside, 0)
    judge(f"share of ranges over {NARROW} points wide", tally.wide / max(tally.count, 1), 0.2)
    judge("first rows that gain nothing", tally.idle_first_rows, 0)
    if tally.job_errors:
        judge("worst error of two jobs from one, in percent", max(tally.job_errors), 10)


if __name__ == "__main__":
    main(*sys.argv[1:])
