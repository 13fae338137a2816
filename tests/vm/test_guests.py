"""
The core cases on other kernels and CPUs, in the three set-ups. `denied` has Debian's own
perf_event_paranoid, and every guest has Yama at 1. Emulated timings prove nothing, so these check
stacks, states and sums.
"""

import functools
import json
import re

import pytest

from support.profile import Profile
from support.structure import check_structure
from support.tools import BUILD, run
from vm import guest

WORK = BUILD.resolve() / "vm"
# The Debian release whose kernel it boots, its CPUs, and its version of cgroups.
GUESTS = {"5.10-x86_64": ("bullseye", "amd64", 8, 1), "6.1-x86_64": ("bookworm", "amd64", 2, 2),
          "6.1-arm64": ("bookworm", "arm64", 2, 2)}


@functools.cache
def root_for(architecture):
    return guest.make_root(WORK / architecture, architecture)


@pytest.fixture(scope="module", params=GUESTS)
def results(request):
    suite, architecture, cpus, cgroups = GUESTS[request.param]
    return guest.boot(WORK / request.param, suite, architecture, root_for(architecture), cpus,
                      cgroups)


class Files:
    def __init__(self, directory):
        self.directory, self.setup = directory, directory.name

    def text(self, name):
        return (self.directory / name).read_text()

    def profile(self, name):
        assert (self.directory / f"{name}.json.gz").exists(), self.text(f"{name}.err")
        check_structure(self.directory / f"{name}.json.gz")
        return Profile(self.directory / f"{name}.json.gz")

    def report(self, name, *filters):
        return json.loads(run(BUILD / "bin/setae", "report", "--json",
                              self.directory / f"{name}.json.gz", *filters).stdout)


@pytest.fixture(params=["root", "user", "denied"])
def files(results, request):
    return Files(results / request.param)


def test_the_engine_is_the_one_that_doctor_names(files):
    engine = "timer" if files.setup == "denied" else "perf"
    assert files.report("tree")["engine"] == engine
    assert re.search(f"^Engine +{engine}", files.text("doctor.out"), re.MULTILINE)


def test_a_tree_has_its_stacks_states_and_sums(files):
    parent, child = files.profile("tree").threads
    assert [p["exit_code"] for p in files.report("tree")["processes"]] == [0, 0]
    assert child.time("compute", "running") > 0.6 * child.time(state="running")
    assert all("main" in s.stack for s in child.samples if "compute" in s.stack)
    assert parent.time("main", "blocked") > 0.6 * child.lifetime
    for thread in (parent, child):
        assert thread.time() == pytest.approx(thread.lifetime, rel=0.01)


def test_below_a_static_parent_a_status_is_true_or_unknown(files):
    processes = files.report("static")["processes"]
    assert (files.text("static.status"), processes[0]["exit_code"]) == ("5\n", 5)
    assert "small_tree" in [p["name"] for p in processes]
    assert all(p["exit_code"] in (None, 0 if p["name"] == "small_tree" else 3)
               for p in processes[1:])
    assert files.setup != "root" or None not in [p["exit_code"] for p in processes]


def test_the_critical_path_has_each_leg_and_not_the_decoy(files):
    legs = [line.split()[0] for line in files.text("baton.out").splitlines()]
    report = files.report("baton", "--critical-path")
    totals = {row["name"]: row["total_ms"] for row in report["functions"]}
    assert len(legs) > 14 and [leg for leg in legs if leg not in totals] == []
    assert totals.get("decoy", 0) < 0.02 * report["critical_path"]["ms"]


def test_the_library_adds_its_label(files):
    assert files.profile("library").time("labelled", "running") > 0


def test_python_has_its_own_frames(files):
    profile = files.profile("python")
    assert profile.time("count", "running") > 250 and profile.time("rest", "blocked") > 250


def test_attaching_follows_a_process_to_its_end(files):
    first = files.report("attach")["processes"][0]
    assert files.text("attach.status") == "0\n" and first["exit_code"] in (None, 7)
    assert files.setup != "root" or first["exit_code"] == 7
    assert first["threads"][0]["blocked_ms"] > 0.6 * first["lifetime_ms"]


def test_a_quota_shows_as_throttled(files):
    child = files.profile("limited").threads[1]
    assert child.time(state="throttled") > child.time(state="running")
