"""How often `diff --fail-above 10` is wrong about real runs, with five on each side."""

import gzip
import json
import statistics
import subprocess
from pathlib import Path

from bench.profilers import Lab, open_lab
from bench.table import judge

ROUNDS = 100
SIDE = 5
STEPS = 8_000_000
AMOUNTS = {"before": 1.0, "same": 1.0, "slower": 1.2}


def record(lab: Lab, path: Path, amount: float) -> Path:
    program = f"BEGIN {{ for (i = 0; i < {STEPS * amount:.0f}; i++) sum += i }}"
    subprocess.run([lab.setae, "record", "-q", "-o", path, "--", "awk", program], check=True)
    return path


def wall_time(path: Path) -> float:
    meta = json.loads(gzip.decompress(path.read_bytes()))["meta"]
    return float(meta["profilingEndTime"] - meta["profilingStartTime"])


def fails(lab: Lab, before: list[Path], after: list[Path]) -> bool:
    status = subprocess.run([lab.setae, "diff", *before, "--against", *after, "--fail-above", "10"],
                            capture_output=True).returncode
    if status not in (0, 1):
        raise RuntimeError(f"diff ended with {status}")
    return status == 1


def main() -> None:
    with open_lab() as lab, lab.room() as room:
        runs: dict[str, list[Path]] = {name: [] for name in AMOUNTS}
        for number in range(ROUNDS):
            for name, amount in AMOUNTS.items():
                runs[name].append(record(lab, room / f"{name}.{number}.json.gz", amount))

        def share(before: str, after: str, distance: int) -> float:
            starts = range(ROUNDS - SIDE - distance + 1)
            return sum(fails(lab, runs[before][i:i + SIDE], runs[after][i + distance:][:SIDE])
                       for i in starts) / len(starts)

        spread = statistics.quantiles(map(wall_time, runs["before"]), n=10)
        print(f"Identical runs: {spread[0]:.0f} to {spread[-1]:.0f} ms, without the outer tenths")
        for title, distance in (("take turns", 0), ("run one after the other", SIDE)):
            false_alarms = (share("before", "same", distance) + share("same", "before", distance))
            print(f"A 10% gate, where the sides {title}: "
                  f"{share('before', 'slower', distance):.0%} of true growths by 20% are caught")
            judge("false alarms", false_alarms / 2, 1 / 50)
