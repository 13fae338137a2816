"""Advice on real threads and processes. Their work is sleep, so its true gain is known."""

import gzip
import json
import os
import shutil

import pytest

from support.running import ROOT

# Each shape takes at least this long, and little more if nothing is late.
RUN_MS = 800
# The share of a run by which a prediction may be off.
ACCURACY = 0.05


def record(setup, build, shape):
    return setup.record(build("teamwork.c"), shape, "sleep", options=["-q"]).truth


def leeway(clocks):
    """
    The true savings are those of a punctual run. Delays on the longest chain can add to one, and
    delays on the next longest can take from it, by no more than the workload measured.
    """
    return ACCURACY * clocks["wall"] + (clocks["wall"] - RUN_MS) + clocks["late"]


def what_if(setup, *words):
    result = setup.run(setup.setae, "what-if", "--json", *words)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def saving(setup, change):
    answer = what_if(setup, "--faster", change)
    return answer["recorded_ms"] - answer["high_ms"], answer["recorded_ms"] - answer["low_ms"]


def check(setup, build, shape, **true_savings):
    margin = leeway(record(setup, build, shape))
    for function, truth in true_savings.items():
        assert saving(setup, f"{function}=2") == pytest.approx((truth, truth), abs=margin)
    # Delays as large as its lead may truly put another function first.
    if margin < true_savings["red"] - true_savings.get("green", 0):
        assert setup.report()["gains"][0]["name"] in ("red", "serve")


@pytest.mark.parametrize("shape, red, green", [
    ("join_last", 200, 0),
    ("join_first", 200, 0),
    ("reap", 200, 0),
    ("barrier", 224, 0),
    ("quitter", 400, 0),
    ("deadline", 150, 0),
    ("ready_data", 200, 0),
    ("pipeline", 215, 9),
    ("janitor", 400, 12),
    ("two_slots", 240, 90),
])
def test_twice_as_fast_saves_what_was_predicted(ordinary, build, shape, red, green):
    check(ordinary, build, shape, red=red, green=green)


def test_sleeps_around_waitpid_are_a_wait_for_the_child(anyone, build):
    check(anyone, build, "polling", red=400)


def test_a_flag_that_leaves_no_edge_is_within_the_range(anyone, build):
    clocks = record(anyone, build, "dismissal")
    if clocks["wall"] > 1.04 * RUN_MS:
        pytest.skip("the thread may have stopped so long after the flag that nothing links the two")
    assert saving(anyone, "red=2")[1] == pytest.approx(400, abs=leeway(clocks))
    assert saving(anyone, "green=2")[1] < leeway(clocks)
    steps = anyone.report()["critical_path"]["steps"]
    assert sum(step["ms"] for step in steps if step["tid"] == step["pid"]) > 790


def test_a_wait_that_spans_segments_is_one_wait(ordinary, build):
    ordinary.run(ordinary.setae, "record", "--every", "300ms", "-o", "part.json.gz", "--",
                 build("teamwork.c"), "join_first", "sleep", check=True)
    parts = sorted(ordinary.directory.glob("part.*.json.gz"))
    assert len(parts) > 1
    ordinary.run(ordinary.setae, "merge", *parts, "-o", "whole.json.gz", check=True)
    steps = ordinary.report("whole.json.gz")["critical_path"]["steps"]
    assert sum(step["ms"] for step in steps if step["tid"] != step["pid"]) > 790


def threads_of(setup):
    with gzip.open(setup.directory / "profile.json.gz") as file:
        return [thread for thread in json.load(file)["threads"] if "id" in thread.get("setae", ())]


def wake_tables(setup):
    return [thread["setae"]["wakes"] for thread in threads_of(setup) if "wakes" in thread["setae"]]


def waits_with_wakers(setup, evidence):
    """For each thread, those that were on no task's birth or end."""
    return [sum(table["kinds"][kind] not in ("start", "join", "exit") and length > 0
                and detail is not None and table["details"][detail].get("evidence") == evidence
                for kind, length, detail in zip(table["kind"], table["duration"], table["detail"]))
            for table in wake_tables(setup)]


def test_a_loop_that_asks_before_it_waits_has_its_waker(denied, build):
    record(denied, build, "chatter")
    client, server = waits_with_wakers(denied, "touch")
    assert client > 5 and server > 5


@pytest.mark.parametrize("wrapper", [[], ["unshare", "--pid", "--fork", "--mount-proc"]],
                         ids=["host", "namespace"])
def test_the_kernel_names_wakers_where_there_are_no_hooks(root, build, wrapper):
    if not os.path.exists("/sys/kernel/tracing/events/sched/sched_waking"):
        pytest.skip("tracefs is not mounted")
    if root.run(*wrapper, "true").returncode:
        pytest.skip("no PID namespace can be made here")
    root.run(*wrapper, root.setae, "record", "--", build("teamwork.c", "-static"), "convoy",
             "sleep", "red", "0.4", check=True)
    # Of 70 waits in 2 s. Those before the recorder has seen one have no waker.
    assert any(waits_with_wakers(root, "result"))


def test_a_child_that_only_proc_shows_is_tied_to_its_parent(denied, build):
    denied.record(build("teamwork.c", "-static"), "two_slots", "sleep", "red", "0.4")
    parent = max(threads_of(denied), key=lambda thread: sum(thread["samples"]["weight"]))["setae"]
    assert ("start", parent["id"]) in [(table["kinds"][table["kind"][0]], table["waker"][0])
                                       for table in wake_tables(denied)]


def test_a_job_that_reads_anothers_file_needs_it_and_no_other(denied):
    (denied.directory / "Makefile").write_text(
        "all: first one second two\n"
        "first:\n\tsleep 0.3; echo a > made\n"
        "second:\n\tread line < made; sleep 0.3; echo b > $@\n"
        "one two:\n\tsleep 0.3; echo c > $@\n")
    denied.record("make", "-j1", options=["--io"])
    answer = what_if(denied, "--jobs", "4")
    assert 500 < answer["low_ms"] <= answer["high_ms"] < answer["recorded_ms"] - 450


def test_pythons_threads_cannot_get_past_the_gil(denied):
    """They compute for 1,038 ms, and mostly while the other one sleeps."""
    shutil.copy(ROOT / "bench/workloads/advice/tasks.py", denied.directory)
    denied.record("/usr/bin/python3", "tasks.py", "threads")
    assert what_if(denied, "--faster", "fetch", "--cpus", "2")["high_ms"] > 720
