"""Advice on real threads and processes. Their work is sleep, so its true gain is known."""

import json

import pytest

# Of a run of about 800 ms: what waking up takes on a busy machine is on the path too.
LEEWAY_MS = 50


def record(setup, build, shape):
    setup.record(build("teamwork.c"), shape, "sleep", options=["-q"])


def saving(setup, change):
    result = setup.run(setup.setae, "what-if", "--json", "--faster", change)
    assert result.returncode == 0, result.stderr
    answer = json.loads(result.stdout)
    return answer["recorded_ms"] - answer["high_ms"], answer["recorded_ms"] - answer["low_ms"]


def check(setup, build, shape, **true_savings):
    record(setup, build, shape)
    for function, truth in true_savings.items():
        assert saving(setup, f"{function}=2") == pytest.approx((truth, truth), abs=LEEWAY_MS)
    assert {"red", "serve"} & {setup.report()["gains"][0]["name"]}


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
    record(anyone, build, "dismissal")
    assert saving(anyone, "red=2")[1] == pytest.approx(400, abs=LEEWAY_MS)
    assert saving(anyone, "green=2")[1] < LEEWAY_MS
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
