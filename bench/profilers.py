"""Runs a workload under Setae or a peer, and returns what it cost."""

import contextlib
import ctypes.util
import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("SETAE_BUILD", ROOT / "build"))
RATE = "1000"
NOBODY = 65534

Words = Sequence[object]


@dataclass
class Run:
    """Times are milliseconds."""

    said: dict[str, float]  # by the workload, and by `timed` as program_* and all_*
    samples: int = 0
    coverage: str = ""
    report_cpu: float = 0
    report_wall: float = 0
    file_size: int = 0
    twin: "Run | None" = None

    @property
    def own_cpu(self) -> float:
        """Of the profiler's own processes: recording, saving and naming."""
        return self.said["all_cpu"] - self.said["program_cpu"] + self.report_cpu

    @property
    def exit_to_file(self) -> float:
        return self.said["all_end"] - self.said["program_end"] + self.report_wall

    @property
    def program_wall(self) -> float:
        return self.said["program_end"] - self.said["program_start"]


@dataclass
class Lab:
    """A directory that any user can work in, with a copy of Setae and the compiled workloads."""

    directory: Path
    programs: dict[str, Path] = field(default_factory=dict)

    @property
    def setae(self) -> Path:
        return self.directory / "bin" / "setae"

    def program(self, name: str) -> Path:
        if name not in self.programs:
            shared = ROOT / "tests" / "workloads"
            [source] = [
                path
                for folder in (ROOT / "bench" / "workloads", shared)
                if (path := folder / f"{name}.c").exists()
            ]
            self.programs[name] = self.directory / name
            subprocess.run(
                [
                    "gcc",
                    "-O2",
                    "-g",
                    "-fomit-frame-pointer",
                    "-D_GNU_SOURCE",
                    "-pthread",
                    f"-I{shared}",
                    source,
                    "-o",
                    self.programs[name],
                ],
                check=True,
            )
        return self.programs[name]

    @contextlib.contextmanager
    def room(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.directory) as room:
            os.chmod(room, 0o777)
            yield Path(room)

    def timed(
        self, room: Path, command: Words, user: int | None = None
    ) -> tuple[dict[str, float], str]:
        """Returns the "KEY NUMBER" lines of its output, and its messages. Caches stay warm."""
        home = self.directory / f"home-{user}"
        home.mkdir(exist_ok=True)
        home.chmod(0o777)
        result = subprocess.run(
            [str(word) for word in (self.program("timed"), "all", *command)],
            cwd=room,
            user=user,
            env={"PATH": "/usr/bin:/bin", "HOME": str(home)},
            capture_output=True,
            text=True,
            errors="replace",
        )
        if result.returncode:
            raise RuntimeError(f"{command} failed:\n{result.stderr}")
        pairs = re.findall(r"^(\w+) (-?[\d.]+)$", result.stdout, re.MULTILINE)
        return {key: float(value) for key, value in pairs}, result.stderr

    def wrapped(self, command: Words) -> Words:
        return [self.program("timed"), "program", *command]


@contextlib.contextmanager
def open_lab() -> Iterator[Lab]:
    with tempfile.TemporaryDirectory(prefix="setae-bench-") as directory:
        os.chmod(directory, 0o755)
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, Path(directory, part), symlinks=True)
        yield Lab(Path(directory))


Profiler = Callable[[Lab, Words], Run]


def unprofiled(lab: Lab, command: Words) -> Run:
    with lab.room() as room:
        return Run(lab.timed(room, lab.wrapped(command))[0])


def setae(*options: str, user: int | None = None) -> Profiler:
    def run(lab: Lab, command: Words) -> Run:
        with lab.room() as room:
            said, _ = lab.timed(
                room, [lab.setae, "record", "-F", RATE, *options, "--", *lab.wrapped(command)], user
            )
            packed = (room / "profile.json.gz").read_bytes()
        facts = {
            entry["label"]: entry["value"]
            for section in json.loads(gzip.decompress(packed))["meta"]["extra"]
            for entry in section["entries"]
        }
        running, waiting = (
            facts[f"Coverage of {kind} time"].split()[0] for kind in ("running", "waiting")
        )
        return Run(
            said,
            int(facts["Samples"]),
            file_size=len(packed),
            coverage=f"whole stacks {running} running, {waiting} waiting; "
            f"{facts['Dropped records']} dropped",
        )

    return run


def perf(*options: str) -> Profiler:
    def run(lab: Lab, command: Words) -> Run:
        record = f"perf record -o perf.data -e task-clock -F {RATE} --call-graph dwarf".split()
        record += ["--no-bpf-event", "--no-buildid"]
        unprivileged = ["--user-callchains"] if os.geteuid() else []
        with lab.room() as room:
            said, _ = lab.timed(
                room, [*record, *unprivileged, *options, "--", *lab.wrapped(command)]
            )
            report, _ = lab.timed(
                room, ["sh", "-c", "perf report -i perf.data --stdio --no-inline >/dev/null"]
            )
            counts = subprocess.run(
                ["perf", "report", "-i", "perf.data", "--stats"],
                cwd=room,
                capture_output=True,
                text=True,
            ).stdout
        samples, lost = (
            re.search(rf" {kind} events: +(\d+)", counts) for kind in ("SAMPLE", "LOST")
        )
        return Run(
            said,
            int(samples[1]) if samples else 0,
            f"{lost[1] if lost else 0} chunks lost",
            report["all_cpu"],
            report["all_end"] - report["all_start"],
        )

    return run


def gperftools(lab: Lab, command: Words) -> Run:
    """In real-time mode. Its file has no names, and the cost of adding them is not counted."""
    settings = [
        f"LD_PRELOAD={ctypes.util.find_library('profiler')}",
        "CPUPROFILE=profile",
        "CPUPROFILE_REALTIME=1",
        f"CPUPROFILE_FREQUENCY={RATE}",
    ]
    with lab.room() as room:
        said, messages = lab.timed(room, lab.wrapped(["env", *settings, *command]))
    interrupts = re.search(r"interrupts/evictions/bytes = (\d+)", messages)
    if not interrupts:
        raise RuntimeError(f"gperftools did not run:\n{messages}")
    return Run(said, int(interrupts[1]))


def empty_library(lab: Lab, command: Words) -> Run:
    """What preloading costs by itself."""
    library = lab.directory / "empty.so"
    if not library.exists():
        subprocess.run(["gcc", "-shared", "-xc", os.devnull, "-o", library], check=True)
    return unprofiled(lab, ["env", f"LD_PRELOAD={library}", *command])


def least_runtime(lab: Lab, command: Words) -> Run:
    """What any sampler inside a process costs that is safe under seccomp."""
    library = lab.directory / "least.so"
    if not library.exists():
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-Wl,-z,noseparate-code",
                        ROOT / "bench/workloads/least_runtime.c", "-o", library], check=True)
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as shared:
        shared.truncate(4096)
        return unprofiled(
            lab, ["env", f"SHARED_FILE={shared.name}", f"LD_PRELOAD={library}", *command])


ENGINES: dict[str, Profiler] = {"setae perf": setae(), "setae timer": setae("--engine", "timer")}
