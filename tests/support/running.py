"""Building test programs, and running Setae in each of the set-ups that users have."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.profile import Profile

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests" / "workloads"
NOBODY = 65534
TIMEOUT = 120


def measurements(text):
    """The "KEY NUMBER" lines that a workload printed."""
    pairs = (line.split() for line in text.splitlines())
    return {pair[0]: float(pair[1]) for pair in pairs if len(pair) == 2}


class Builder:
    """Compiles files under tests/workloads, once for each set of flags."""

    def __init__(self, directory, prefix):
        self.directory, self.prefix, self.built = directory, prefix, {}

    def __call__(self, source, *flags, compiler=None, name=None, library=False):
        key = (source, flags, compiler, name, library)
        if key not in self.built:
            path = WORKLOADS / source
            output = self.directory / str(len(self.built)) / (name or path.stem)
            output.parent.mkdir(exist_ok=True)
            lib = self.prefix / "lib"
            linking = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lsetae"] if library else []
            subprocess.run(
                [compiler or ("g++" if path.suffix == ".cc" else "gcc"), "-O2", "-g", "-Wall",
                 "-Wextra", "-Werror", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT / 'include'}",
                 f"-I{WORKLOADS}", path, "-o", output, *flags, *linking], check=True)
            self.built[key] = output
        return self.built[key]


@dataclass
class Recording:
    result: subprocess.CompletedProcess
    profile: Profile

    @property
    def truth(self):
        return measurements(self.result.stdout)


@dataclass
class Setup:
    """Runs commands as one kind of user, in a directory of the test's own."""

    name: str
    wrapper: list
    setae: Path
    directory: Path

    @property
    def has_perf(self):
        return self.name != "denied"

    def _arguments(self, command, options):
        environment = {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin", "LANG": "C.UTF-8",
                       "HOME": str(self.directory),
                       "XDG_CACHE_HOME": str(self.directory.parent / f"cache-{self.name}")}
        environment.update({k: v for k, v in os.environ.items() if k.endswith("SAN_OPTIONS")})
        environment.update(options.pop("env", {}))
        defaults = dict(cwd=self.directory, env=environment, text=True, errors="replace",
                        stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        words = [w if isinstance(w, bytes) else str(w) for w in (*self.wrapper, *command)]
        return words, {**defaults, **options}

    def run(self, *command, **options):
        words, options = self._arguments(command, options)
        return subprocess.run(words, timeout=TIMEOUT, **options)

    def start(self, *command, **options):
        words, options = self._arguments(command, options)
        return subprocess.Popen(words, **options)

    def run_with_small_disk(self, size, script, **options):
        """Runs a shell script, in which $0 is setae and ./disk a file system of this size."""
        (self.directory / "disk").mkdir()
        script = f"mount -t tmpfs -o size={size} none disk || exit 77\n{script}"
        result = self.run("unshare", "--mount", "sh", "-c", script, self.setae, **options)
        if result.returncode == 77 or "unshare:" in result.stderr:
            pytest.skip("no small file system can be mounted here")
        return result

    def record(self, *command, options=(), status=0, **run_options):
        result = self.run(self.setae, "record", *options, "--", *command, **run_options)
        assert result.returncode == status, result.stderr
        return Recording(result, self.profile())

    def profile(self, name="profile.json.gz"):
        return Profile(self.directory / name)

    def report(self, name="profile.json.gz"):
        result = self.run(self.setae, "report", "--json", name)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)
