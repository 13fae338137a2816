"""
The runtimes that the tests of script frames run: the system's, or with SETAE_RUNTIMES those in the
folders of that directory, as `make test-runtimes` installs them.
"""

import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support.frames import frames_of
from support.running import WORKLOADS


def runtimes(program):
    """Parameters for a fixture."""
    if "SETAE_RUNTIMES" not in os.environ:
        return [pytest.param(Path("/usr/bin", program), id="system")]
    package = {"python3": "python", "java": "openjdk", "node": "nodejs"}[program]
    folders = sorted(Path(os.environ["SETAE_RUNTIMES"]).glob(f"{package}-*"))
    assert folders, f"no {package} under SETAE_RUNTIMES"
    return [pytest.param(folder / "bin" / program, id=folder.name) for folder in folders]


def script(setup, name):
    """A copy that the set-up's user can read."""
    return Path(shutil.copy(WORKLOADS / "languages" / name, setup.directory))


def line_of(path, text):
    (number,) = [i + 1 for i, line in enumerate(path.read_text().splitlines()) if text in line]
    return number


def script_functions(profile):
    """The names of the functions that the viewer's JavaScript filter keeps."""
    table = profile.shared["funcTable"]
    return {profile.strings[name] for name, is_js in zip(table["name"], table["isJS"]) if is_js}


def script_part(profile, stack):
    if not hasattr(profile, "script_functions"):
        profile.script_functions = script_functions(profile)
    return tuple(name for name in stack if name in profile.script_functions)


def script_paths(profile, function, state=None):
    """Each list of script functions that leads to `function`."""
    parts = {script_part(profile, sample.stack) for thread in profile.threads
             for sample in thread.samples
             if function in sample.stack and state in (None, sample.state)}
    return {part[:part.index(function) + 1] for part in parts}


def categories_of(profile, function):
    table, names = profile.shared["frameTable"], profile.shared["funcTable"]["name"]
    return {profile.meta["categories"][category]["name"]
            for category, row in zip(table["category"], table["func"])
            if profile.strings[names[row]] == function}


def lines_of(profile, function):
    return {frame.line for frame in frames_of(profile, function)}


def assert_shares(profile, truth):
    """`truth` gives the CPU time under each function, by the program's own clock."""
    found = {function: profile.time(function, "running") for function in truth}
    for function, time in truth.items():
        assert found[function] / sum(found.values()) == pytest.approx(
            time / sum(truth.values()), abs=0.03), (found, truth)
    assert sum(found.values()) == pytest.approx(sum(truth.values()), rel=0.1)


def impossible_share(profile, ignored=()):
    """
    Of the running time under drive(), the share in which a function's caller is not the one that
    its name gives, as a_b() does for a_b_c(); and the paths themselves.
    """
    times, impossible = Counter(), Counter()
    for thread in profile.threads:
        for sample in thread.samples:
            path = [name.rpartition(".")[2] for name in script_part(profile, sample.stack)]
            path = tuple(name for name in path if re.fullmatch("drive|[ab](_[ab])*", name))
            if path and sample.state == "running" and not set(ignored) & set(sample.stack):
                times[path] += sample.weight
                if list(path[:-1]) != [name.rpartition("_")[0] or "drive" for name in path[1:]] \
                        or path[0] != "drive":
                    impossible[path] += sample.weight
    assert len(times) >= 3, times
    return impossible.total() / times.total(), impossible.most_common(8)
