"""A plain view of a processed-format file, written without any of Setae's code."""

import gzip
import json
from collections import namedtuple
from itertools import accumulate
from pathlib import Path

STATES = ("blocked", "starved", "throttled", "stopped", "unknown")

Sample = namedtuple("Sample", "time weight stack state is_estimated")
Marker = namedtuple("Marker", "name start end phase data")


def read_json(path):
    data = Path(path).read_bytes()
    return json.loads((gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode())


class Thread:
    def __init__(self, profile, raw):
        self.raw = raw
        self.name, self.tid, self.pid = raw["name"], raw["tid"], raw["pid"]
        self.process_name, self.is_main = raw["processName"], raw["isMainThread"]
        self.start, self.end = raw["registerTime"], raw["unregisterTime"]
        self.lifetime = (profile.end if self.end is None else self.end) - self.start

        rows = raw["samples"]
        times = rows["time"] if "time" in rows else accumulate(rows["timeDeltas"])
        self.samples = []
        for time, weight, row in zip(times, rows["weight"], rows["stack"]):
            stack = profile.stack(row)
            state = stack[-1][1:-1] if stack[-1][1:-1] in STATES else "running"
            self.samples.append(Sample(time, weight, stack, state, profile.is_estimated(row)))

        table = raw["markers"]
        columns = (table[key] for key in ("name", "startTime", "endTime", "phase", "data"))
        rows = [Marker(profile.strings[name], *rest) for name, *rest in zip(*columns)]
        self.markers = [row for row in rows
                        if not (row.data or {}).get("type", "").startswith("setae.")]
        self.private_texts = {row.data["of"]: row.data["text"] for row in rows
                              if (row.data or {}).get("type") == "setae.Private"}

    def time(self, under=None, state=None):
        """Milliseconds with the function `under` on the stack, in `state`; None means any."""
        return sum(s.weight for s in self.samples
                   if (under is None or under in s.stack) and state in (None, s.state))

    def time_between(self, start, end, under=None):
        return sum(max(min(s.time + s.weight, end) - max(s.time, start), 0)
                   for s in self.samples if under is None or under in s.stack)

    def named_markers(self, name):
        return [marker for marker in self.markers if marker.name == name]


class Profile:
    def __init__(self, path):
        self.path = Path(path)
        self.raw = read_json(path)
        self.meta, self.shared = self.raw["meta"], self.raw["shared"]
        self.strings = self.shared["stringArray"]
        self.start, self.end = self.meta["profilingStartTime"], self.meta["profilingEndTime"]
        names = self.shared["funcTable"]["name"]
        self._frame_names = [self.strings[names[f]] for f in self.shared["frameTable"]["func"]]
        self._stacks = {}
        own = sorted(self.raw["threads"], key=lambda raw: raw["setae"]["id"])
        self.threads = [Thread(self, raw) for raw in own]
        self.facts = {entry["label"]: entry["value"]
                      for section in self.meta["extra"] for entry in section["entries"]}

    def stack(self, row):
        """Function names, root first."""
        if row not in self._stacks:
            table, names, at = self.shared["stackTable"], [], row
            while True:
                names.append(self._frame_names[table["frame"][at]])
                if table["prefixOffset"][at] == 0:
                    break
                at -= table["prefixOffset"][at]
            self._stacks[row] = tuple(reversed(names))
        return self._stacks[row]

    def is_estimated(self, row):
        frames, frame = self.shared["frameTable"], self.shared["stackTable"]["frame"][row]
        category = self.meta["categories"][frames["category"][frame] or 0]
        return category["subcategories"][frames["subcategory"][frame] or 0] == "Estimated"

    def thread(self, name=None, tid=None):
        """The one thread with this name or tid."""
        found = [t for t in self.threads if name in (None, t.name) and tid in (None, t.tid)]
        assert len(found) == 1, (name, tid, [(t.name, t.tid) for t in self.threads[:40]])
        return found[0]

    def time(self, under=None, state=None):
        return sum(thread.time(under, state) for thread in self.threads)
