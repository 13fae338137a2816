"""Time that a sampler easily charges to the wrong function."""

import os

import pytest

TWO_TICKS = 8


def record(setup, build, case, **options):
    recording = setup.record(build("attribution.c"), case, **options)
    return recording.profile, recording.truth


def test_like_threads_are_sampled_all_through_their_lives(perf_setup, build):
    profile, truth = record(perf_setup, build, "threads")
    seen = {name: profile.time(name, "running") for name in truth}
    for name in truth:
        assert seen[name] / sum(seen.values()) == pytest.approx(
            truth[name] / sum(truth.values()), abs=0.05)


def test_tiny_sleeps_do_not_go_to_a_longer_one(perf_setup, build):
    profile, truth = record(perf_setup, build, "sleeps")
    assert 0.7 < profile.time("longer_sleep", "blocked") / truth["longer_sleep"] < 1.05


def test_the_switches_of_a_preempted_thread_are_running_time(root, build):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    recording = root.record(*one_cpu, build("ping_pong.c"), 50_000, "yielding")
    thread = recording.profile.thread(tid=recording.truth["pid"])
    assert thread.time(state="running") == pytest.approx(recording.truth["cpu"], rel=0.05)


def test_a_long_system_call_has_its_time_and_no_more(ordinary, build):
    profile, truth = record(ordinary, build, "calls")
    for name, time in truth.items():
        assert profile.time(name, "running") == pytest.approx(time, rel=0.1), name


def test_a_handler_that_blocks_the_timer_is_a_marked_unknown(denied, build):
    profile, truth = record(denied, build, "handler")
    assert profile.time("[sample held back]", "running") == pytest.approx(
        truth["handler"], rel=0.15)


def record_beside_a_rival(setup, *command):
    script = '"$@" & work=$!; (while :; do :; done) & wait $work; kill $!'
    return setup.record("taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", script, "sh",
                        *command)


def test_a_handler_that_blocks_the_timer_is_marked_though_it_is_preempted(denied, build):
    recording = record_beside_a_rival(denied, build("attribution.c"), "handler")
    # Its turns may all fall between ticks. Then no sample is held back, since none is due, and
    # those on either side reach four ticks into the handler.
    assert recording.profile.thread("attribution").time("[no stack]", "running") == pytest.approx(
        recording.truth["handler"], abs=5 * TWO_TICKS)


def slow_loading(build):
    library = build("slow_loading.c", "-DLIBRARY", "-shared", "-fPIC", name="libslow.so")
    return build("slow_loading.c", "-Wl,--no-as-needed", str(library))


def test_loading_goes_neither_to_the_old_image_nor_to_the_new(denied, build):
    recording = denied.record(slow_loading(build))
    profile, truth = recording.profile, recording.truth
    for name in ("old_image", "new_image"):
        assert profile.time(name, "running") == pytest.approx(truth[name], abs=TWO_TICKS), name
    assert profile.time("[being loaded]", "running") >= 2 * truth["loading"] - TWO_TICKS


def test_waits_for_a_cpu_while_loading_belong_to_the_loading(denied, build):
    thread = record_beside_a_rival(denied, slow_loading(build)).profile.thread("slow_loading")
    assert thread.time("[being loaded]", "starved") > thread.time("[being loaded]", "running") / 2
    assert thread.time("[runtime not loaded]") == 0


def test_each_image_has_its_own_reason_for_lacking_samples(denied, build):
    static = build("slow_loading.c", "-static", name="static")
    recording = denied.record(static, "then", slow_loading(build))
    profile, truth = recording.profile, recording.truth
    assert profile.time("[statically linked]", "running") >= truth["old_image"] - TWO_TICKS
    assert profile.time("new_image", "running") > truth["new_image"] / 2
    assert profile.time("[runtime not loaded]") == 0


def test_an_untouched_buffer_does_not_truncate_for_long(perf_setup, build):
    profile, truth = record(perf_setup, build, "buffer", options=["--engine", "perf"])
    assert profile.time("main", "running") > 0.8 * truth["untouched_buffer"]
