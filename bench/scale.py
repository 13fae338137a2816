"""How the recorder's time and memory grow."""

import contextlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.overhead import brief_processes, brief_threads
from bench.profilers import ENGINES, Lab, Words, open_lab
from bench.table import judge

MIB = 1 << 20
SMALL_BUFFER_MIB, DEFAULT_BUFFER_MIB = 16, 128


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


def watch_recorder(lab: Lab, command: Words, seconds: int) -> tuple[list[float], float]:
    """MiB resident at each tenth of the time, and the peak while saving."""
    with lab.room() as room, subprocess.Popen(
        [str(word) for word in command], cwd=room, stdout=subprocess.DEVNULL
    ) as recorder:
        readings = []
        for _ in range(10):
            time.sleep(seconds / 10)
            readings.append(resident_mib(recorder.pid, "VmRSS"))
        recorder.terminate()
        peak = 0.0
        while recorder.poll() is None:
            with contextlib.suppress(IndexError):  # a zombie has no memory
                peak = resident_mib(recorder.pid, "VmHWM")
            time.sleep(0.01)
    return readings, peak


def watch_churn(seconds: int, buffer_mib: int) -> None:
    print(f"Recorder memory over {seconds} s of short tasks, with a {buffer_mib} MiB buffer")
    with open_lab() as lab, ThreadPoolExecutor(2) as pool:
        script = f'while :; do "{lab.program("brief_threads")}" 200 0; /bin/true; done'
        record = [lab.setae, "record", "-q", "--buffer", f"{buffer_mib}M", "--engine"]
        watches = {
            engine: pool.submit(watch_recorder, lab, [*record, engine, "sh", "-c", script], seconds)
            for engine in ("auto", "timer")
        }
    for engine, watch in watches.items():
        readings, peak = watch.result()
        print(f"  --engine {engine}: MiB resident at each tenth:", *(f"{r:.0f}" for r in readings))
        judge("MiB beyond the buffer while recording", max(readings) - buffer_mib, 32)
        judge("MiB beyond the buffer while saving", peak - buffer_mib, 32)
        judge("the last reading, of the middle one", readings[-1] / readings[4], 1.05)


def memory() -> None:
    watch_churn(60, SMALL_BUFFER_MIB)


def soak(seconds: int = 600) -> None:
    watch_churn(seconds, DEFAULT_BUFFER_MIB)
