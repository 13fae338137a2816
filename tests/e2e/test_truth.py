"""Time goes to the code that spent it, in the shapes that are hardest to sample."""

import pytest

from support import truth


def check(setup, build, shape):
    recording = setup.record(build("self_timed.c"), shape, "2")
    is_starved = truth.total_in("starved", recording.truth) > 100
    if shape == "loop" and is_starved and setup.name != "root":
        pytest.skip("the machine was busy, and preempted the loop in step with its work")
    found = list(truth.misses(recording.profile, recording.truth))
    assert [miss for miss in found if miss.error > miss.allowed] == []
    assert truth.unknown_share(found) < 0.1
    if shape == "phases":
        assert not any(miss.in_step for miss in found)


@pytest.mark.parametrize("shape", truth.SHAPES)
def test_each_function_gets_its_own_time(ordinary, build, shape):
    check(ordinary, build, shape)


@pytest.mark.parametrize("shape", ["syncs", "requests"])
def test_and_so_on_a_busy_machine(anyone, build, shape):
    with truth.busy_machine():
        check(anyone, build, shape)


def test_a_loop_that_is_always_preempted_at_one_point_starves_there(root, build):
    with truth.busy_machine():
        check(root, build, "loop")


def test_brief_disk_waits_are_not_marked_as_if_they_were_all(user, build):
    profile = user.record(build("self_timed.c"), "syncs", "0.5").profile
    assert profile.time("fsync", "blocked") > 0
    assert all(m.end - m.start >= 19.9 for m in profile.threads[0].named_markers("Disk wait"))
