"""Running the commands that read profiles."""

import json
import os
import re
import subprocess

from support import synthetic
from support.running import TIMEOUT

# These change what the commands print, or would open the developer's browser.
UNSET = ("COLUMNS", "NO_COLOR", "SSH_CONNECTION", "BROWSER", "DISPLAY", "WAYLAND_DISPLAY",
         "DEBUGINFOD_URLS")


class Reader:
    """Runs Setae in a directory of the test's own."""

    def __init__(self, setae, directory):
        self.setae, self.directory = setae, directory

    def options(self, env=None):
        inherited = {key: value for key, value in os.environ.items() if key not in UNSET}
        return {"cwd": self.directory, "env": {**inherited, "LC_ALL": "C.UTF-8", **(env or {})}}

    def run(self, *words, env=None, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run([self.setae, *map(str, words)], timeout=TIMEOUT, **streams,
                              **self.options(env))

    def output(self, *words, **options):
        result = self.run(*words, **options)
        assert (result.returncode, result.stderr) == (0, b"")
        return result.stdout.decode()

    def refusal(self, *words, status=1, **options):
        """The one line with which the command must fail, having printed nothing else."""
        result = self.run(*words, **options)
        lines = result.stderr.decode().splitlines()
        assert (result.returncode, result.stdout, len(lines)) == (status, b"", 1), result
        return lines[0]

    def report(self, *words, **options):
        return json.loads(self.output("report", "--json", *words, **options))

    def convert(self, source, name, *words):
        self.output("convert", source, "-o", name, *words)
        return self.directory / name

    def save(self, content, name="input.json"):
        return synthetic.save(self.directory / name, content)


def section(text, title):
    """The cells of each line under the heading."""
    lines = text.split("\n" + title)[1].split("\n\n")[0].splitlines()[1:]
    return [re.split(r"\s{2,}", line.strip()) for line in lines]


def threads_of(report):
    return {thread["tid"]: thread
            for process in report["processes"] for thread in process["threads"]}


def functions_of(report):
    """{name: (self, total)}"""
    return {row["name"]: (row["self_ms"], row["total_ms"]) for row in report["functions"]}
