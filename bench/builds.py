"""How soon the summary of a large build is ready."""

import json
import os
import statistics
import subprocess
from pathlib import Path

from bench.profilers import open_lab
from bench.reading import time_report
from bench.table import judge

PROCESSES, SECONDS = 20_000, 2
# A shell, the driver, cc1 and as.
SOURCES = PROCESSES // 4
FLAGS = " ".join(f"-DOPTION_{n}=1 -Iinclude/part{n}" for n in range(12))


def write_project(room: Path) -> None:
    for n in range(SOURCES):
        (room / f"file{n}.c").write_text(f"int function{n}(int x) {{ return x * {n}; }}\n")
    (room / "Makefile").write_text(
        "all: $(patsubst %.c,%.o,$(wildcard *.c))\n"
        f"%.o: %.c\n\t@cd . && gcc {FLAGS} -MD -MF $*.d -o $@ -c $< && :\n")


def main() -> None:
    with open_lab() as lab, lab.room() as room:
        write_project(room)
        build = lab.wrapped(["make", "-r", f"-j{len(os.sched_getaffinity(0))}"])
        said, summary = lab.timed(room, [lab.setae, "record", "--", *build])
        path = room / "profile.json.gz"
        report = json.loads(subprocess.check_output([lab.setae, "report", "--json", path]))
        if len(report["processes"]) < PROCESSES or "Critical path" not in summary:
            raise RuntimeError(f"the build was not recorded whole:\n{summary}")
        print(f"A build of {len(report['processes']):,} processes in {len(report['targets']):,} "
              f"targets, which took {report['duration_ms'] / 1000:.0f} s")
        judge("seconds from its end to the saved file and the summary",
              (said["all_end"] - said["program_end"]) / 1000, SECONDS)
        judge("seconds for setae report",
              statistics.median(time_report(path)[0] for _ in range(3)), SECONDS)
