"""How fast `setae report` reads a 100 MB profile, and in how much memory, beside profiler-cli."""

import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SETAE = Path(os.environ.get("SETAE_BUILD", ROOT / "build")) / "bin" / "setae"
PEER = ROOT / "tests" / "node_modules" / ".bin" / "profiler-cli"
ROUNDS = 3
THREADS, FUNCTIONS, FRAMES = 32, 20_000, 150_000
# The share of samples whose stack is new, and the samples in each thread that then make 100 MB.
SHAPES = {"a long run of one program": (0.005, 140_000), "a large build": (0.1, 120_000)}


def table(**columns: list[Any]) -> dict[str, Any]:
    return {**columns, "length": len(next(iter(columns.values())))}


def skewed(rng: random.Random, count: int) -> int:
    """An index below `count`. As with real code, the n-th is picked 1/n as often as the first."""
    return int(float(count + 1) ** rng.random()) - 1


class Stacks:
    """A stack table that grows as a recording's does: a new stack branches off a known one."""

    def __init__(self, rng: random.Random, new_share: float) -> None:
        self.rng, self.new_share = rng, new_share
        self.offsets, self.frames, self.depths, self.seen = [0], [0], [1], [0]

    def sample(self) -> int:
        if self.rng.random() >= self.new_share:
            return self.seen[skewed(self.rng, len(self.seen))]
        stack = self.rng.randrange(len(self.offsets))
        for _ in range(self.rng.randint(1, 7)):
            if self.depths[stack] < 100:
                self.offsets.append(len(self.offsets) - stack)
                self.frames.append(skewed(self.rng, FRAMES))
                self.depths.append(self.depths[stack] + 1)
                stack = len(self.offsets) - 1
        self.seen.append(stack)
        return stack


def shared_tables(rng: random.Random, stacks: Stacks) -> dict[str, Any]:
    return {
        "stringArray": [f"project::module{n % 97}::function{n}(int, char const*)"
                        for n in range(FUNCTIONS)],
        "stackTable": table(prefixOffset=stacks.offsets, frame=stacks.frames),
        "frameTable": table(func=rng.choices(range(FUNCTIONS), k=FRAMES), lib=[0] * FRAMES,
                            address=[16 * n for n in range(FRAMES)]),
        "funcTable": table(name=list(range(FUNCTIONS))),
        "resourceTable": table(name=[]), "nativeSymbols": table(name=[]),
        "sources": table(filename=[]),
    }


def write_profile(path: Path, new_share: float, samples: int) -> int:
    """Has Setae write out in full the least that it reads. Returns the number of stacks."""
    rng = random.Random(1)
    stacks, threads = Stacks(rng, new_share), []
    for tid in range(1, THREADS + 1):
        microseconds = rng.choices(range(900, 1100), k=samples)
        weights = [each / 1000 for each in microseconds]
        threads.append({
            "name": "worker", "pid": "1", "tid": tid, "markers": table(name=[]),
            "samples": {"weightType": "tracing-ms", **table(
                stack=[stacks.sample() for _ in weights], timeDeltas=[0, *weights[:-1]],
                weight=weights, threadCPUDelta=microseconds)}})
    meta = {"preprocessedProfileVersion": 70, "interval": 1,
            "sampleUnits": {"threadCPUDelta": "µs"}, "setae": {"version": 1, "hasStates": True}}
    draft = {"meta": meta, "libs": [{"name": "app"}], "shared": shared_tables(rng, stacks),
             "threads": threads}
    subprocess.run([SETAE, "convert", "-", "-o", path], input=json.dumps(draft).encode(),
                   check=True)
    return len(stacks.offsets)


def time_report(path: Path) -> tuple[float, int]:
    """Seconds, and the most bytes resident. As our own child it would start at our size."""
    start = time.monotonic()
    result = subprocess.run(["/usr/bin/time", "-f", "%M", SETAE, "report", path], check=True,
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return time.monotonic() - start, int(result.stderr.split()[-1]) * 1024


def time_peer(path: Path) -> tuple[float, int]:
    """The same, until its daemon has loaded the file. It has answered no question by then."""
    with tempfile.TemporaryDirectory(prefix="pq-", dir="/tmp") as sessions:
        log = Path(sessions, "bench.log")
        log.touch()
        environment = {**os.environ, "PROFILER_CLI_NO_SYMBOLICATE": "1",
                       "PROFILER_CLI_SESSION_DIR": sessions}
        start = time.monotonic()
        with subprocess.Popen([PEER, "--daemon", path, "--session", "bench"], env=environment,
                              stdout=subprocess.DEVNULL) as daemon:
            try:
                while "Profile loaded successfully" not in (text := log.read_text()):
                    if "Failed to load" in text or daemon.poll() is not None:
                        raise RuntimeError(f"profiler-cli did not load the profile:\n{text}")
                    time.sleep(0.005)
                seconds = time.monotonic() - start
                status = Path(f"/proc/{daemon.pid}/status").read_text()
                return seconds, int(status.split("VmHWM:")[1].split()[0]) * 1024
            finally:
                daemon.kill()


def describe(name: str, runs: list[tuple[float, int]]) -> tuple[float, int]:
    seconds, memory = [run[0] for run in runs], max(run[1] for run in runs)
    print(f"  {name:<18} {statistics.median(seconds):5.2f} s ({min(seconds):.2f} to "
          f"{max(seconds):.2f}) {memory / 1e6:6.0f} MB")
    return statistics.median(seconds), memory


def compare(shape: str, new_share: float, samples: int) -> None:
    with tempfile.TemporaryDirectory(prefix="setae-bench-") as directory:
        path = Path(directory, "profile.json")
        stacks = write_profile(path, new_share, samples)
        size = path.stat().st_size
        rounds = [(time_report(path), time_peer(path)) for _ in range(ROUNDS)]
    print(f"Reading {size / 1e6:.0f} MB of JSON, shaped like {shape}: "
          f"{THREADS * samples:,} samples, {stacks:,} stacks")
    seconds, memory = describe("setae report", [ours for ours, _ in rounds])
    peer_seconds, _ = describe("profiler-cli load", [peer for _, peer in rounds])
    for what, ratio, target in [("time, of profiler-cli's", seconds / peer_seconds, 0.5),
                                ("memory, of the file's size", memory / size, 1.0)]:
        print(f"  {what}: {ratio:.2f} (target {target}: {'met' if ratio <= target else 'MISSED'})")


def main() -> None:
    for shape, (new_share, samples) in SHAPES.items():
        compare(shape, new_share, samples)


if __name__ == "__main__":
    main()
