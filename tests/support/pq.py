"""Mozilla's own reader, @firefox-devtools/profiler-cli, as the judge of what a file holds."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from support.running import ROOT, TIMEOUT

PROGRAM = ROOT / "tests" / "node_modules" / ".bin" / "profiler-cli"
SESSION = "test"


class Pq:
    """A loaded profile. Each query starts Node, which takes a fifth of a second."""

    def __init__(self, directory):
        self.environment = {**os.environ, "PROFILER_CLI_NO_SYMBOLICATE": "1",
                            "PROFILER_CLI_SESSION_DIR": directory}

    def run(self, *words):
        return subprocess.run([PROGRAM, *map(str, words)], env=self.environment, text=True,
                              capture_output=True, timeout=TIMEOUT)

    def query(self, *words):
        result = self.run(*words, "--session", SESSION, "--json")
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)

    def processes(self):
        """Each has pid (a string), name, startTime, endTime and threads."""
        return self.query("profile", "info", "--all")["processes"]

    def threads(self):
        """Each has threadHandle, name, processName, pid (a string), tid and cpuMs."""
        return self.query("thread", "list", "--limit", 0)["threads"]

    def thread(self, **wanted):
        """The one thread with these values, as in thread(tid=12)."""
        threads = self.threads()
        found = [thread for thread in threads if wanted.items() <= thread.items()]
        assert len(found) == 1, (wanted, threads[:40])
        return found[0]

    def functions(self, *threads):
        """
        Each has name, library, selfSamples and totalSamples, summed over the threads. The figures
        are milliseconds in the processed format, and rows in the Gecko format.
        """
        sums = {}
        # One query for each: given several threads, the reader drops the weights and counts rows.
        for thread in threads:
            for row in self.query("thread", "functions", "--thread", thread["threadHandle"],
                                  "--include-idle", "--limit", 0)["functions"]:
                entry = sums.setdefault(row["functionHandle"],
                                        {**row, "selfSamples": 0, "totalSamples": 0})
                entry["selfSamples"] += row["selfSamples"]
                entry["totalSamples"] += row["totalSamples"]
        return list(sums.values())

    def markers(self, thread):
        """Each has handle, name, start, and where it applies duration, fields and hasStack."""
        return self.query("thread", "markers", "--thread", thread["threadHandle"], "--list",
                          "--limit", 0)["flatMarkers"]

    def marker_stack(self, marker):
        """Function names, root first."""
        frames = self.query("marker", "stack", marker["handle"])["stack"]["frames"]
        return [frame["name"] for frame in reversed(frames)]

    def counters(self):
        return self.query("counter", "list")["counters"]


def wait_until_loaded(daemon, log):
    deadline = time.monotonic() + TIMEOUT
    while True:
        text = log.read_text() if log.exists() else ""
        if "Profile loaded successfully" in text:
            return
        assert "Failed to load" not in text and daemon.poll() is None, text
        assert time.monotonic() < deadline, text
        time.sleep(0.01)


@contextlib.contextmanager
def load(path, *options):
    """Use as `with pq.load(path) as reader:`. Fails the test if the file does not load."""
    # The daemon's socket goes here, and a socket's path has to be short.
    with tempfile.TemporaryDirectory(prefix="pq-", dir="/tmp") as directory:
        reader = Pq(directory)
        # `profiler-cli load` would detach it and give it 500 ms to start, which a busy machine
        # misses. As our own child it has all the time it needs, and cannot be left behind.
        with subprocess.Popen([PROGRAM, "--daemon", str(path), "--session", SESSION, *options],
                              env=reader.environment, stdout=subprocess.DEVNULL) as daemon:
            try:
                wait_until_loaded(daemon, Path(directory, SESSION + ".log"))
                yield reader
            finally:
                daemon.kill()


TRIP = """
;(async () => {
  const fs = require("fs"), [source, target, hidden, scrubs] = JSON.parse(process.env.TRIP);
  const profile = await LOAD(new Uint8Array(fs.readFileSync(source)));
  const schemas = Object.fromEntries(profile.meta.markerSchema.map(s => [s.name, s]));
  const saved = SCRUB(profile, [], [], {
    shouldRemoveUrls: scrubs, shouldRemoveThreads: new Set(hidden), shouldRemoveCounters: new Set(),
    shouldRemoveThreadsWithScreenshots: new Set(), shouldFilterToCommittedRange: null,
  }, schemas).profile;
  fs.writeFileSync(target, JSON.stringify(saved, (_, v) => ArrayBuffer.isView(v) ? [...v] : v));
})();
"""


def through_viewer(source, target, hidden_threads=(), scrubs=True):
    """
    Saves a file as the viewer does for an upload. The reader holds the viewer's code for that, but
    no command for it, so the two functions are found in its text.
    """
    code = PROGRAM.read_text()

    def function_with(text):
        return re.findall(r"function (\w+)\(", code[:code.index(text)][-2000:])[-1]
    trip = TRIP.replace("LOAD", function_with("Unserializing the profile failed")) \
        .replace("SCRUB", function_with("isSanitized:!1,translationMaps:null"))
    with tempfile.NamedTemporaryFile("w", suffix=".cjs") as script:
        script.write(code + trip)
        script.flush()
        arguments = json.dumps([str(source), str(target), list(hidden_threads), scrubs])
        subprocess.run(["node", script.name, "guide"], env={**os.environ, "TRIP": arguments},
                       stdout=subprocess.DEVNULL, timeout=TIMEOUT, check=True)
    return target
