"""What the library's calls cost, against their targets and beside a Tracy zone."""

import gzip
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("SETAE_BUILD", ROOT / "build"))
WORKLOADS = ROOT / "tests" / "workloads"
ROUNDS = 3
# The row's title, the workload's argument, whether it records, and the target in nanoseconds.
CALLS = [("a call while not recording", "mark", False, 1), ("a label", "label", True, 2),
         ("a marker", "mark", True, 15), ("a span", "span", True, 25),
         ("capturing an 8 KB stack", "capture", True, 2000)]
TRACY_SHARE = 0.6
# Tracy's packaged client broadcasts its presence, so it runs where there is no network.
NO_NETWORK = ["unshare", "--user", "--net"]

Figures = dict[str, float]


def figures(*command: str | Path, **variables: str) -> Figures:
    output = subprocess.run(command, env={**os.environ, **variables}, check=True, text=True,
                            stdout=subprocess.PIPE).stdout
    return {key: float(value) for key, value in map(str.split, output.splitlines())}


def build(compiler: str, source: Path, output: Path, prefix: Path, *flags: str) -> Path:
    library = prefix / "lib"
    subprocess.run([compiler, "-O2", "-g", "-D_GNU_SOURCE", f"-I{WORKLOADS}", source, "-o", output,
                    f"-L{library}", f"-Wl,-rpath,{library}", *flags], check=True)
    return output


def recorded_run(program: Path, what: str) -> Figures:
    """Adds how many markers the file holds, and how many it says were dropped."""
    path = program.with_name("profile.json.gz")
    run = figures(program, what, SETAE_STARTUP="1", SETAE_SHUTDOWN=str(path))
    profile = json.loads(gzip.decompress(path.read_bytes()))
    strings = profile["shared"]["stringArray"]
    kept = sum(strings[name] in ("tick", "load")
               for thread in profile["threads"] for name in thread["markers"]["name"])
    return {**run, "kept": kept, "dropped": profile["meta"]["setae"]["droppedMarkers"]}


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def print_row(title: str, runs: list[Figures], target: float) -> float | None:
    """Returns the median of the runs that dropped nothing."""
    whole = [run for run in runs if not run.get("dropped")]
    if not whole:
        print(f"  {title:<28} every run dropped markers: MISSED")
        return None
    costs = [run["median"] for run in whole]
    median, mean = statistics.median(costs), statistics.median(run["mean"] for run in whole)
    print(f"  {title:<28} {median:7.2f} ns ({min(costs):.2f} to {max(costs):.2f}; mean "
          f"{mean:.2f}; {len(whole)} of {len(runs)} runs whole)  target {target:g}: "
          f"{verdict(median <= target)}")
    return median


def tracy_zone(directory: Path) -> float | str:
    """Nanoseconds, or why there is no figure."""
    prefix = BUILD / "tracy"
    if subprocess.run([*NO_NETWORK, "true"], stderr=subprocess.DEVNULL).returncode:
        return "no network namespace can be made to keep its broadcasts in"
    if not (prefix / "include" / "tracy").exists():
        if not shutil.which("micromamba"):
            return "it is installed with micromamba, which is not on PATH"
        print(f"  Installing tracy-profiler-client from conda-forge into {prefix}")
        if subprocess.run(["micromamba", "create", "-qy", "-p", str(prefix), "--override-channels",
                           "-c", "conda-forge", "tracy-profiler-client"]).returncode:
            return "micromamba could not install it"
    program = build("g++", ROOT / "bench" / "tracy_zone.cc", directory / "tracy_zone", prefix,
                    f"-I{prefix}/include/tracy", "-DTRACY_ENABLE", "-DTRACY_IMPORTS",
                    "-lTracyClient")
    return statistics.median(
        figures(*NO_NETWORK, program, TRACY_ONLY_LOCALHOST="1", TRACY_NO_SYS_TRACE="1")["median"]
        for _ in range(ROUNDS))


def main() -> None:
    print("The library: CPU time for one call, as the median of 200 batches in each run")
    with tempfile.TemporaryDirectory(prefix="setae-bench-") as name:
        program = build("gcc", WORKLOADS / "library" / "speed.c", Path(name, "speed"), BUILD,
                        f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}", "-lsetae")
        runs, medians = {}, {}
        for title, what, records, target in CALLS:
            runs[title] = [recorded_run(program, what) if records else figures(program, what)
                           for _ in range(ROUNDS)]
            medians[title] = print_row(title, runs[title], target)
        zone, span = tracy_zone(Path(name)), medians["a span"]

    counter = statistics.median(run["counter"] for run in runs["a marker"])
    print(f"  {'reading the time, alone':<28} {counter:7.2f} ns: once in a marker, twice in a span")
    if isinstance(zone, str):
        print(f"  Tracy was not measured: {zone}")
    elif span:
        print(f"  {'a Tracy zone':<28} {zone:7.2f} ns, so a span is {span / zone:.2f} of it  "
              f"target {TRACY_SHARE}: {verdict(span <= TRACY_SHARE * zone)}")
    kept, calls, seconds = (sum(run[key] for run in runs["a marker"])
                            for key in ("kept", "calls", "seconds"))
    print(f"  {kept:,.0f} of {calls:,.0f} markers kept, at {calls / seconds / 1e6:.2f} million a "
          f"second  target all: {verdict(kept == calls)}")


if __name__ == "__main__":
    main()
