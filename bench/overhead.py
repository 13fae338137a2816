"""What recording costs, beside perf and gperftools."""

import os
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor

from bench.profilers import (
    BUILD,
    ENGINES,
    NOBODY,
    ROOT,
    Lab,
    Profiler,
    Run,
    Words,
    empty_library,
    gperftools,
    least_runtime,
    open_lab,
    perf,
    setae,
    unprofiled,
)
from bench.table import judge, show, take_turns, without

SPIN_MS = 8000
BRIEF_SPIN_MS = 1000
COMPILE_MS = 10_000
# Half of what 128 cores do in a second. In much less, most samples meet code for the first time.
STORED_COMPILE_MS = 64_000
IDLE_THREADS = 1000
SHARES_OF_PERF = {"setae perf": 0.2, "setae, not root": 0.25, "setae timer": 0.35}
BUSY_CORES = 128


def per_sample() -> None:
    profilers = {"none": unprofiled, **ENGINES, "perf": perf(), "gperftools": gperftools}
    if os.geteuid() == 0:
        profilers["setae, not root"] = setae(user=NOBODY)
    with open_lab() as lab:
        runs = take_turns(lab, profilers, [lab.program("deep"), SPIN_MS])
        # What an interrupt costs changes from second to second, so many short rounds see more.
        brief = take_turns(lab, profilers, [lab.program("deep"), BRIEF_SPIN_MS], rounds=15)
    usual = statistics.median(run.said["gaps_on_cpu"] for run in runs["none"])
    profiled = without(runs, "none")

    def taken(run: Run) -> float:
        return run.said["gaps_on_cpu"] - usual

    show(
        "32 frames deep: CPU taken from the thread",
        "µs a sample",
        profiled,
        lambda run: 1000 * taken(run) / run.samples,
    )
    show(
        "The profiler's own CPU, with saving and naming",
        "µs a sample",
        profiled,
        lambda run: 1000 * run.own_cpu / run.samples,
    )
    total = show(
        "Total extra CPU",
        "µs a sample",
        profiled,
        lambda run: 1000 * (taken(run) + run.own_cpu) / run.samples,
    )
    for name in without(profiled, "perf", "gperftools"):
        judge(f"{name}, of perf", total[name] / total["perf"], SHARES_OF_PERF[name])
    gaps = show(
        "Slowdown: all the gaps that the thread saw",
        "%",
        brief,
        lambda run: 100 * run.said["gaps"] / BRIEF_SPIN_MS,
    )
    for name in without(profiled, "perf", "gperftools"):
        judge(f"{name}, of perf", (gaps[name] - gaps["none"]) / (gaps["perf"] - gaps["none"]), 1)


def compile_command(lab: Lab, duration_ms: int) -> Words:
    """Compiles Setae's own sources, as many times as take about so long."""
    flags = subprocess.run(
        ["pkg-config", "--cflags", "glib-2.0"], check=True, text=True, capture_output=True
    ).stdout.split()
    sources = [
        path for folder in ("record/ledger", "read/profile_builder")
        for path in (ROOT / "src" / folder).glob("*.c")
    ]
    once = ["gcc", "-O2", "-g", "-c", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}", *flags, *sources]
    times = max(1, round(duration_ms / unprofiled(lab, once).program_wall))
    return ["sh", "-c", f'for i in $(seq {times}); do "$@"; done', "sh", *once]


def compile_run() -> None:
    with open_lab() as lab:
        runs = take_turns(lab, {**ENGINES, "perf": perf()}, compile_command(lab, COMPILE_MS))
    show("A compile: its own length", "s", runs, lambda run: run.program_wall / 1000)
    cpu = show(
        "The profiler's own CPU", "µs a sample", runs, lambda run: 1000 * run.own_cpu / run.samples
    )
    wait = show("From its exit to a file with names", "ms", runs, lambda run: run.exit_to_file)
    for name in ENGINES:
        judge(f"{name}'s CPU, of perf's", cpu[name] / cpu["perf"], 0.5)
        judge(f"{name}'s wait, of perf's", wait[name] / wait["perf"], 0.5)


def stages() -> None:
    with open_lab() as lab, lab.room() as room:
        command = [BUILD / "tests" / "stage_rates", *compile_command(lab, STORED_COMPILE_MS)]
        runs = [lab.timed(room, command)[0] for _ in range(3)]

    def cost(key: str) -> float:
        return statistics.median(run[key] for run in runs)

    def show_rate(title: str, own: float) -> None:
        own = max(own, 0.01)
        print(f"  {title:<28}{own:9.2f} µs a sample {1e6 / own:12,.0f} samples a second")

    print(f"The stages alone, on the {runs[0]['samples']:.0f} stored samples of a compile")
    before = 0.0
    for key, title in [("tasks", "tasks"), ("stacks", "stacks"), ("ledger", "ledger"),
                       ("all", "the rest")]:
        show_rate(title, cost(key) - before)
        before = cost(key)
    show_rate("early unwinding, one worker", cost("one_worker_early"))
    show_rate("two workers", cost("two_workers_early"))
    show_rate("all that follows it", cost("two_workers") - cost("two_workers_early"))
    print(f"  a second worker: {cost('one_worker_early') / cost('two_workers_early'):.2f} times "
          f"as fast; busy cores at 1 kHz, worked out: {1000 / cost('all'):.0f} without it")
    cores = 1000 / cost("two_workers")
    print(f"  and {cores:.0f} with it "
          f"(target {BUSY_CORES}: {'met' if cores >= BUSY_CORES else 'MISSED'})")


def ping_pong() -> None:
    profilers = {"none": unprofiled, **ENGINES, "perf": perf("--switch-events")}
    with open_lab() as lab:
        # On one CPU, since a virtual machine's cost of waking another would drown the rest.
        pinned = ["taskset", "-c", min(os.sched_getaffinity(0)), lab.program("ping_pong"), 100_000]
        runs = take_turns(lab, profilers, pinned, rounds=7)
    trip = show("Pipe ping-pong", "µs a round trip", runs, lambda run: run.said["trip_us"])
    judge("setae perf, of perf --switch-events", trip["setae perf"] / trip["perf"], 1)
    judge("setae timer, of none", trip["setae timer"] / trip["none"], 1.05)


def brief_threads(lab: Lab, count: int) -> Words:
    return [lab.program("brief_threads"), count, 0.5]


def brief_processes(count: int) -> Words:
    return ["sh", "-c", f"for i in $(seq {count}); do /bin/true; done"]


def churn() -> None:
    setups = {**ENGINES, **({"setae user": setae(user=NOBODY)} if os.geteuid() == 0 else {})}
    profilers = {"none": unprofiled, **setups, "no runtime": setae("--engine", "perf"),
                 "empty library": empty_library, "least runtime": least_runtime, "perf": perf()}
    with open_lab() as lab:
        for title, command in [
            ("2,000 threads of 0.5 ms", brief_threads(lab, 2000)),
            ("600 short processes", brief_processes(600)),
        ]:
            runs = take_turns(lab, profilers, command, rounds=5)
            wall = show(f"{title}: their wall time", "ms", runs, lambda run: run.program_wall)
            for name in setups if "processes" in title else ():
                judge(f"{name}, of their time alone", wall[name] / wall["none"], 1.25)
            show(
                "All CPU time, the profiler's included",
                "ms",
                runs,
                lambda run: run.said["all_cpu"] + run.report_cpu,
            )


def start_up() -> None:
    with open_lab() as lab:
        runs = take_turns(lab, {**ENGINES, "perf": perf()}, ["true"], rounds=15)
    wall = show(
        "Recording `true`, with no perf report",
        "ms",
        runs,
        lambda run: run.said["all_end"] - run.said["all_start"],
    )
    for name in ENGINES:
        judge(f"{name}, in ms", wall[name], 25)
        judge(f"{name}, of perf", wall[name] / wall["perf"], 1 / 3)


def judge_idle(name: str, few: Run, many: Run) -> None:
    base = 100 * few.own_cpu / few.program_wall
    added = 100 * many.own_cpu / many.program_wall - base
    print(f"  {name:<16}{base:.2f}% of a core without them; {many.coverage}")
    judge("they add, in % of a core", added, 3 if "timer" in name else 1)


def idle_threads() -> None:
    with open_lab() as lab:

        def run(profiler: Profiler, threads: int, seconds: int, is_busy: bool) -> Run:
            return profiler(lab, [lab.program("idle"), threads, 1000 * seconds, int(is_busy)])

        for profiler in ENGINES.values():
            run(profiler, 1, 0, False)  # compiles, and fills the caches
        print(f"{IDLE_THREADS:,} idle threads for 60 s, with saving")
        with ThreadPoolExecutor(4) as pool:  # they sleep, so they can share the minute
            alone = {
                name: [
                    pool.submit(run, profiler, threads, 60, False) for threads in (0, IDLE_THREADS)
                ]
                for name, profiler in ENGINES.items()
            }
        for name, (few, many) in alone.items():
            judge_idle(name, few.result(), many.result())
            judge("the file, in MB", many.result().file_size / 1e6, 2)
        print("Beside a busy thread for 30 s")
        for name, profiler in ENGINES.items():
            judge_idle(name, run(profiler, 0, 30, True), run(profiler, IDLE_THREADS, 30, True))
