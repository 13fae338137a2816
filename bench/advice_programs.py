"""The programs on which advice is tried, each with real changes."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.profilers import ROOT, Lab, Words

SHAPES = ("join_last join_first reap ready_data barrier pipeline pool convoy janitor chatter "
          "dismissal two_slots polling deadline quitter").split()
UNITS = 8
TWO_JOBS = ["--jobs", "2"]
ONE_CPU = ["taskset", "-c", max(os.sched_getaffinity(0))]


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
    rounds: int = 4


def with_knobs(name: str, command: Words, functions: str,
               prepare: Callable[[Path], None] = lambda room: None, rounds: int = 4) -> Program:
    """A program that makes a function twice as fast if its last arguments are that name and 2."""
    changes = [Change(["--faster", f"{each}=2"], [*command, each.removeprefix("command:"), 2],
                      each.removeprefix("command:")) for each in functions.split()]
    return Program(name, command, changes, prepare, rounds)


def shapes(lab: Lab, mode: str) -> Iterator[Program]:
    for shape in SHAPES:
        yield with_knobs(f"{mode}:{shape}", [lab.program("teamwork"), shape, mode],
                         "red" if shape == "polling" else "red green", rounds=2)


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


def workload(source: str, *compiler: str) -> Callable[[Path], None]:
    def prepare(room: Path) -> None:
        shutil.copy(ROOT / "bench/workloads/advice" / source, room)
        if compiler:
            subprocess.run([*compiler, source], cwd=room, check=True)

    return prepare


def real_programs() -> Iterator[Program]:
    without_large = ["--faster", "command:*large.c*"]
    yield Program("make -j1", ["make", "-j1"], [Change(TWO_JOBS, ["make", "-j2"])], write_c_project)
    yield Program("make -j2", ["make", "-j2"],
                  [Change(without_large, ["make", "-j2", "FIRST=small"], "large.c")],
                  write_c_project)
    ninja = ["ninja", "-f", "large.ninja"]
    yield Program("ninja -j1", [*ninja, "-j1"], [Change(TWO_JOBS, [*ninja, "-j2"])],
                  write_c_project)
    yield Program("ninja -j2", [*ninja, "-j2"],
                  [Change(without_large, ["ninja", "-f", "small.ninja", "-j2"], "large.c")],
                  write_c_project)
    cargo = ["cargo", "build", "--offline", "--release"]
    yield Program("cargo -j1", [*cargo, "-j1"], [Change(TWO_JOBS, [*cargo, "-j2"])], write_crates)
    for pool in ("processes", "threads"):
        yield with_knobs(f"python {pool}", ["/usr/bin/python3", "tasks.py", pool],
                         "crunch fetch load", workload("tasks.py"))
    # The JVM would otherwise choose another collector for one CPU.
    javac = ["javac", "-J-XX:ActiveProcessorCount=2", *(f"Unit{n}.java" for n in range(30))]
    yield Program("javac", javac, [Change(["--cpus", "1"], [*ONE_CPU, *javac])], write_java)
    xargs = "ls *.txt | xargs -n1 -P{} gzip -9 -k"
    yield Program("xargs -P1", ["sh", "-c", xargs.format(1)],
                  [Change(TWO_JOBS, ["sh", "-c", xargs.format(2)])], write_numbers)
    pipeline = "cat *.txt | sed s/1/2/g | {} | wc -c"
    yield Program("pipeline", ["sh", "-c", pipeline.format("gzip -9")],
                  [Change(["--faster", "command:gzip*"], ["sh", "-c", pipeline.format("cat")],
                          "gzip")], write_numbers)


def write_packages(room: Path) -> None:
    parts = [f"part{n}" for n in range(6)]
    for part in parts:
        (room / part).mkdir()
        (room / part / "part.go").write_text(f"package {part}\n" + "".join(
            f"func F{n}(x []int) (s int) {{ for _, v := range x {{ s += v * {n} / (s + 3) }}\n"
            "return }\n" for n in range(700)))
    (room / "go.mod").write_text("module app\ngo 1.19\n")
    (room / "main.go").write_text(
        "package main\n" + "".join(f'import _ "app/{part}"\n' for part in parts)
        + "func main() {}\n")


def write_cmake_project(room: Path) -> None:
    write_c_project(room)
    (room / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_compile_options(-O2)\n"
        + "".join(f"add_library(part{n} unit{n}.c unit{n + 4}.c)\n" for n in range(4))
        + "add_executable(app main.c)\ntarget_link_libraries(app part0 part1 part2 part3)\n")


def other_programs() -> Iterator[Program]:
    """These were first tried when the replay was complete."""
    go = ["go", "build", "-buildvcs=false", "-p"]
    yield Program("go build -p 1", [*go, 1], [Change(TWO_JOBS, [*go, 2])], write_packages)
    yield with_knobs("go workers", ["./workers"], "main.digest main.parse",
                     workload("workers.go", "go", "build"))
    yield with_knobs("node", ["node", "site.js"], "command:sleep render", workload("site.js"))
    yield with_knobs("java pool", ["java", "Bank"], "Bank.commit Bank.verify",
                     workload("Bank.java", "javac"))
    yield with_knobs("openmp", ["./stencil"], "interior border exchange",
                     workload("stencil.c", "gcc", "-O2", "-g", "-fopenmp", "-D_GNU_SOURCE",
                              f"-I{ROOT}/tests/workloads", "-o", "stencil"), 2)
    yield with_knobs("asyncio", ["/usr/bin/python3", "chat.py"], "handle encode",
                     workload("chat.py"))
    cmake = "cmake -B out && cmake --build out -j{}"
    yield Program("cmake -j1", ["sh", "-c", cmake.format(1)],
                  [Change(TWO_JOBS, ["sh", "-c", cmake.format(2)])], write_cmake_project)
    xz = ["sh", "-c", "cat *.txt | xz -3 -T2 --block-size=512KiB | wc -c"]
    yield Program("xz -T2", xz, [Change(["--cpus", "1"], [*ONE_CPU, *xz])], write_numbers)
    words = "cat *.txt *.txt | {} | cut -c1-4 | sort | uniq -c | tail -1"
    yield Program("sort", ["sh", "-c", words.format("sed s/1/1/g")],
                  [Change(["--faster", "command:sed*"], ["sh", "-c", words.format("cat")], "sed")],
                  write_numbers)
    git = "git init repo && cd repo && cp ../*.txt . && git add . && git -c user.name=a " \
          "-c user.email=a commit -m a"
    yield Program("git", ["sh", "-c", f"{git} && git gc"],
                  [Change(["--faster", "command:git gc"], ["sh", "-c", git], "git")], write_numbers)


def groups(lab: Lab) -> dict[str, Iterator[Program]]:
    return {"sleep": shapes(lab, "sleep"), "spin": shapes(lab, "spin"), "real": real_programs(),
            "other": other_programs()}
