"""PostgreSQL under load, recorded in segments: what grows, and what time is lost."""

import gzip
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from bench.profilers import NOBODY, ROOT, open_lab
from bench.scale import resident_mib
from bench.table import judge

KEEP = 6


def span_of(path: Path) -> tuple[float, float]:
    meta = json.loads(gzip.decompress(path.read_bytes()))["meta"]
    return meta["profilingStartTime"], meta["profilingEndTime"]


class Watch:
    """Takes readings of the recorder, and of each segment before --keep removes it."""

    def __init__(self, pid: int, room: Path) -> None:
        self.pid, self.room = pid, room
        self.spans: dict[int, tuple[float, float]] = {}
        self.readings: dict[str, list[float]] = {"MiB": [], "descriptors": [], "MiB on disk": []}

    def read_segments(self) -> None:
        for path in self.room.glob("profile.*.json.gz"):
            if (number := int(path.name.split(".")[1])) not in self.spans:
                self.spans[number] = span_of(path)

    def read(self) -> None:
        self.read_segments()
        if len(self.spans) <= KEEP:
            return
        files = subprocess.run(["du", "-cb", *self.room.glob("profile*")], capture_output=True)
        self.readings["MiB"].append(resident_mib(self.pid, "VmRSS"))
        self.readings["descriptors"].append(len(os.listdir(f"/proc/{self.pid}/fd")))
        self.readings["MiB on disk"].append(int(files.stdout.split()[-2]) / (1 << 20))

    def judge(self) -> None:
        if len(self.readings["MiB"]) < 10:
            raise RuntimeError("the soak was too short to be judged")
        for what, values in self.readings.items():
            third = len(values) // 3
            early, late = (statistics.mean(part) for part in (values[:third], values[-third:]))
            tenth = len(values) // 10
            means = (statistics.mean(values[i * tenth:(i + 1) * tenth]) for i in range(10))
            print(f"  {what} in each tenth:", *(f"{mean:.1f}" for mean in means))
            judge(f"{what}: the last third's {late:.1f}, of the first's", late / early, 1.1)
        spans = [self.spans[number] for number in sorted(self.spans)]
        lost = sum(abs(after[0] - before[1]) for before, after in zip(spans, spans[1:]))
        judge(f"µs lost or doubled at each of {len(spans) - 1} joints", 1e3 * lost / len(spans), 2)


def soak(seconds: int = 1200) -> None:
    every = min(10, max(seconds // 24, 1))
    print(f"PostgreSQL under pgbench for {seconds} s, with --every {every}s --keep {KEEP}")
    with open_lab() as lab, lab.room() as room:
        subprocess.run(["cp", "-r", ROOT / "tests" / "servers" / "usr", room], check=True)
        [tools] = room.glob("usr/lib/postgresql/*/bin")
        user = NOBODY if os.geteuid() == 0 else None
        environment = {"PGHOST": str(room), "PGDATABASE": "postgres", "HOME": str(room)}

        def start(*words: object) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [str(word) for word in words],
                cwd=room,
                user=user,
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
            )

        start(tools / "initdb", "--no-sync", "--no-locale", "data").wait()
        server = [tools / "postgres", "-D", "data", "-k", room, "-h", "", "-c", "fsync=off"]
        with start(lab.setae, "record", "--every", every, "--keep", KEEP, *server) as recorder:
            try:
                while start(tools / "pg_isready").wait() and recorder.poll() is None:
                    time.sleep(0.1)
                start(tools / "pgbench", "--initialize").wait()
                watch = Watch(recorder.pid, room)
                load = start(tools / "pgbench", "--client=2", "--rate=500", f"--time={seconds}")
                while load.poll() is None:
                    time.sleep(0.3)
                    watch.read()
                if load.returncode:
                    raise RuntimeError("pgbench failed")
            finally:
                recorder.terminate()
        watch.read_segments()
        watch.judge()
