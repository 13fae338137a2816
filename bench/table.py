"""Takes turns among profilers, and prints medians, spreads and ratios."""

import os
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bench.profilers import Lab, Profiler, Run, Words, unprofiled

Runs = dict[str, list[Run]]


def take_turns(lab: Lab, profilers: dict[str, Profiler], command: Words, rounds: int = 3) -> Runs:
    runs: Runs = {name: [] for name in profilers}
    for profiler in profilers.values():
        profiler(lab, ["true"])  # fills each one's caches
    for _ in range(rounds):
        for name, profiler in profilers.items():
            runs[name].append(profiler(lab, command))
    return runs


def with_twin(profiler: Profiler) -> Profiler:
    """Runs an unprofiled copy on the same CPU at the same time, so that both meet one noise."""

    def run(lab: Lab, command: Words) -> Run:
        pinned = ["taskset", "-c", max(os.sched_getaffinity(0)), *command]
        lab.program("timed")
        with ThreadPoolExecutor(1) as pool:
            twin = pool.submit(unprofiled, lab, pinned)
            result = profiler(lab, pinned)
        result.twin = twin.result()
        return result

    return run


def show(title: str, unit: str, runs: Runs, measure: Callable[[Run], float]) -> dict[str, float]:
    """Returns the medians."""
    print(f"{title} ({unit}: median, least to most)")
    medians = {}
    for name, each in runs.items():
        values = [measure(run) for run in each]
        medians[name] = statistics.median(values)
        last = each[-1]
        notes = f"{last.samples} samples; {last.coverage}".rstrip("; ") if last.samples else ""
        spread = f"{min(values):.2f} to {max(values):.2f}"
        print(f"  {name:<16}{medians[name]:9.2f}  {spread:<20}{notes}", flush=True)
    return medians


def judge(what: str, value: float, limit: float) -> None:
    verdict = "met" if value <= limit else "MISSED"
    print(f"  {what}: {value:.2f} (target {limit:.2f}: {verdict})", flush=True)


def without(runs: Runs, *names: str) -> Runs:
    return {name: each for name, each in runs.items() if name not in names}
