"""How the recorder's time and memory grow."""

import contextlib
import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.library import build
from bench.overhead import brief_processes, brief_threads
from bench.profilers import ENGINES, ROOT, Lab, Words, open_lab
from bench.table import judge

MIB = 1 << 20
BEYOND_BUFFER_MIB = 32
# What the save of a full default buffer may take.
SAVE_MIB, SAVE_SECONDS = 100, 8
# What fills the buffer, its MiB (fewer for what fills it slowly), and the options that it needs.
FILLINGS: dict[str, tuple[int, Words]] = {
    "threads": (128, []),
    "processes": (32, []),
    "samples": (32, ["-F", "10000"]),
    "crowd": (32, []),
    "markers": (128, []),
    "texts": (128, []),
    "counters": (128, []),
    "allocations": (32, ["--memory=4K"]),
    "stacks": (128, []),
}


def ten_times() -> None:
    with open_lab() as lab:
        pairs: dict[str, list[Words]] = {
            "threads": [brief_threads(lab, count) for count in (2000, 20_000)],
            "processes": [brief_processes(count) for count in (600, 6000)],
            "duration": [[lab.program("deep"), length] for length in (2000, 20_000)],
        }
        for name, profiler in ENGINES.items():
            profiler(lab, ["true"])
            for what, commands in pairs.items():
                small, large = (profiler(lab, command) for command in commands)
                print(f"Ten times the {what}, {name}: {large.coverage}")
                judge(f"own CPU, from {small.own_cpu:.0f} ms", large.own_cpu / small.own_cpu, 11)
                judge(
                    f"peak memory, from {small.said['all_memory'] / MIB:.0f} MiB",
                    large.said["all_memory"] / small.said["all_memory"],
                    11,
                )


def resident_mib(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def proportional_mib(pid: int) -> float:
    """What is resident, with the pages that processes share divided among them."""
    with contextlib.suppress(OSError, IndexError):  # it has ended
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
    return 0


def own_processes(lab: Lab, recorder: int) -> list[int]:
    found = [recorder]
    with contextlib.suppress(OSError):
        for child in Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split():
            found += [int(child)] * lab.setae.samefile(f"/proc/{child}/exe")
    return found


def judge_save(
    what: str, lab: Lab, recorder: int, waiter: subprocess.Popen[bytes], buffer_mib: int
) -> None:
    """The recorder and its saver together, until `waiter` has ended."""
    most = 0.0
    start = time.monotonic()
    while waiter.poll() is None:
        most = max(most, sum(proportional_mib(pid) for pid in own_processes(lab, recorder)))
        time.sleep(0.02)
    if waiter.returncode:
        raise RuntimeError(f"{what} failed")
    seconds = time.monotonic() - start
    judge(what, most - buffer_mib, SAVE_MIB)
    judge("  its seconds", seconds, SAVE_SECONDS)


def history_mib(lab: Lab, recorder: int) -> float:
    status = subprocess.run([lab.setae, "ctl", str(recorder), "status"], capture_output=True)
    found = re.search(r"([\d.]+)\sMiB of history", status.stdout.decode())
    return float(found[1]) if found else 0


@contextlib.contextmanager
def filling(lab: Lab, kind: str, *options: object) -> Iterator[subprocess.Popen[bytes]]:
    program = lab.directory / "filling"
    if not program.exists():
        source = ROOT / "tests" / "workloads" / "library" / "filling.c"
        build("gcc", source, program, lab.directory, f"-I{ROOT / 'include'}", "-pthread", "-lsetae")
    words = [str(word) for word in (lab.setae, "record", *options, program, kind)]
    with lab.room() as room, subprocess.Popen(
        words, cwd=room, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as recorder:
        yield recorder


def judge_saves(lab: Lab, recorder: subprocess.Popen[bytes], buffer_mib: int) -> None:
    """On request, while the program goes on filling the buffer, and then at its end."""
    pid = recorder.pid
    judge("recording", resident_mib(pid, "VmHWM") - buffer_mib, BEYOND_BUFFER_MIB)
    request = subprocess.Popen([lab.setae, "ctl", str(pid), "save"], stdout=subprocess.DEVNULL)
    judge_save("a save on request", lab, pid, request, buffer_mib)
    assert recorder.stdin
    recorder.stdin.close()
    judge_save("the last save", lab, pid, recorder, buffer_mib)


def memory() -> None:
    with open_lab() as lab:
        for kind in os.environ.get("FILLINGS", " ".join(FILLINGS)).split():
            buffer_mib, options = FILLINGS[kind]
            print(f"MiB beyond a buffer of {buffer_mib} MiB that is full of {kind}")
            with filling(lab, kind, "--buffer", f"{buffer_mib}M", *options) as recorder:
                deadline = time.monotonic() + 600
                # Room is made by the chunk, which is a 32nd of the buffer.
                while history_mib(lab, recorder.pid) < buffer_mib * 31 / 32:
                    if recorder.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError("the buffer did not fill")
                    time.sleep(0.5)
                judge_saves(lab, recorder, buffer_mib)


def soak(seconds: int = 600) -> None:
    buffer_mib = FILLINGS["threads"][0]
    with open_lab() as lab:
        for engine in ("auto", "timer"):
            print(f"MiB beyond the buffer over {seconds} s of short threads, --engine {engine}")
            with filling(lab, "threads", "--engine", engine) as recorder:
                readings = []
                for _ in range(10):
                    time.sleep(seconds / 10)
                    readings.append(resident_mib(recorder.pid, "VmRSS"))
                print("  MiB resident at each tenth:", *(f"{each:.0f}" for each in readings))
                judge("the last reading, of the middle one", readings[-1] / readings[4], 1.05)
                judge_saves(lab, recorder, buffer_mib)
