"""
Time goes to the code that spent it, in the shapes that are hardest to sample. These hold the
ledger against the real kernel; tests/unit/test_simulated.c has more shapes, for longer.
"""

import os

import pytest

from support import truth


def check(setup, build, shape, *wrapper):
    recording = setup.record(*wrapper, build("self_timed.c"), shape, "3")
    found = list(truth.misses(recording.profile, shape, recording.truth))
    for miss in found:
        assert miss.error <= miss.allowed, str(miss)
    running, starved = (truth.total_in(state, recording.truth) for state in ("running", "starved"))
    # A thread that shares its CPU may be given it in step with the tick, whatever its own rhythm.
    is_blind = not setup.has_perf and shape in truth.IN_STEP_SHAPES
    if starved < 0.05 * running and not is_blind:
        assert truth.estimated_share(found, ["running"]) < 0.15
    assert truth.unknown_share(found) < 0.1


@pytest.mark.parametrize("shape", truth.SHAPES)
def test_each_function_gets_its_own_time(ordinary, build, shape):
    check(ordinary, build, shape)


@pytest.mark.parametrize("shape", ["syncs", "loop"])
def test_and_so_on_a_busy_machine(anyone, build, shape):
    with truth.busy_machine():
        check(anyone, build, shape)


def test_a_caller_that_loses_its_cpu_to_the_server_starves_in_the_call(denied, build):
    check(denied, build, "rpc", "taskset", "-c", min(os.sched_getaffinity(0)))


def test_brief_disk_waits_are_not_marked_as_if_they_were_all(user, build):
    profile = user.record(build("self_timed.c"), "syncs", "0.5").profile
    assert profile.time("fsync", "blocked") > 0
    assert all(m.end - m.start >= 19.9 for m in profile.threads[0].named_markers("Disk wait"))
