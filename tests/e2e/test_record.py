"""What a recording holds, against workloads that measure themselves."""

import shlex

import pytest

from support import pq
from support.structure import check_structure


def assert_every_millisecond_is_there(profile):
    for thread in profile.threads:
        assert thread.time() == pytest.approx(thread.lifetime, rel=0.02, abs=0.005), thread.name


def main_thread(profile, pid):
    return profile.thread(tid=int(pid))


def process_record(profile, pid):
    [record] = [p for p in profile.meta["setae"]["processes"] if p["id"] == str(int(pid))]
    return record


@pytest.mark.parametrize("flags", [(), ("-fno-omit-frame-pointer",)], ids=["plain", "rbp"])
def test_time_lands_where_it_was_spent(anyone, build, flags):
    recording = anyone.record(build("shares.c", *flags))
    profile, truth = recording.profile, recording.truth

    burners = ("burn_sixty", "burn_thirty", "burn_ten")
    seen = {name: profile.time(name, "running") for name in burners}
    for name in burners:
        assert seen[name] / sum(seen.values()) == pytest.approx(
            truth[name] / sum(truth[b] for b in burners), abs=0.03 if anyone.has_perf else 0.05)
    for name in ("take_a_nap", "wait_for_mutex"):
        assert profile.time(name) == pytest.approx(truth[name], rel=0.05)
        waits = [s for t in profile.threads for s in t.samples if name in s.stack]
        assert all(s.stack[0] != "[truncated]" for s in waits if s.state == "blocked")
        assert profile.time(name, "blocked") > 0.9 * truth[name]
    assert_every_millisecond_is_there(profile)

    check_structure(profile.path)
    with pq.load(profile.path) as reader:
        functions = {f["name"]: f for f in reader.functions(*reader.threads())}
    for name in (*burners, "take_a_nap", "wait_for_mutex"):
        assert functions[name]["totalSamples"] == pytest.approx(profile.time(name), abs=0.1)


def test_nothing_that_ended_disappears(anyone, build):
    program = build("family.c")
    recording = anyone.record(program)
    profile, ids = recording.profile, recording.truth

    thread = profile.thread("early-bird")
    assert (thread.tid, thread.pid) == (ids["thread"], str(int(ids["root"])))
    assert thread.lifetime >= ids["thread_end"] - ids["thread_start"]
    assert thread.end < main_thread(profile, ids["exited"]).start
    assert thread.time("work_in_thread", "running") > 20

    endings = {"exited": {"code": 3}, "underscored": {"code": 4}, "crashed": {"signal": 11},
               "killed": {"signal": 9}, "middle": {"code": 0}, "grandchild": {"signal": 9},
               "spawned": {"code": 5}, "vforked": {"code": 5}}
    for name, ending in endings.items():
        child = main_thread(profile, ids[name])
        assert child.pid == str(int(ids[name])) and child.is_main
        assert child.process_name == "family"
        parent = ids["middle" if name == "grandchild" else "root"]
        assert process_record(profile, ids[name])["ppid"] == parent
        assert child.time("work_in_child", "running") > 20, name
        [exit_marker] = child.named_markers("Exit")
        assert ending.items() <= exit_marker.data.items(), name
        assert exit_marker.start == pytest.approx(child.end, abs=0.01)
    [exec_marker] = main_thread(profile, ids["spawned"]).named_markers("Exec")
    assert shlex.split(exec_marker.data["arguments"]) == [str(program), "spawned", "two words"]
    assert len(profile.threads) == len(endings) + 2
    assert_every_millisecond_is_there(profile)

    check_structure(profile.path)
    with pq.load(profile.path) as reader:
        assert {p["pid"] for p in reader.processes()} == {
            str(int(ids[name])) for name in (*endings, "root")}
        assert reader.thread(name="early-bird")["tid"] == ids["thread"]


def test_the_perf_engine_alone_injects_nothing_and_keeps_children(perf_setup, build):
    script = f'grep -c libsetae /proc/$$/maps; exec "{build("family.c")}"'
    recording = perf_setup.record("sh", "-c", script, options=["--engine", "perf"])
    assert recording.result.stdout.splitlines()[0] == "0"
    root = main_thread(recording.profile, recording.truth["root"])
    assert [m.data["program"] for m in root.named_markers("Exec")] == ["sh", "family"]
    assert root.process_name == "family"
    for name in ("crashed", "grandchild", "vforked"):
        assert main_thread(recording.profile, recording.truth[name]).time("work_in_child") > 20


def test_threads_shorter_than_a_period_have_their_time_and_stacks(perf_setup, build):
    recording = perf_setup.record(build("brief_threads.c"), 2000, 0.5, 600)
    profile, truth = recording.profile, recording.truth
    brief = [t for t in profile.threads if not t.is_main and t.name != "long"]
    assert len(brief) == 2000
    running = sum(t.time(state="running") for t in brief)
    assert running == pytest.approx(truth["brief"], rel=0.1)
    assert sum(t.time("brief_work", "running") for t in brief) >= 0.8 * truth["brief"]
    assert profile.thread("long").time("long_work", "running") == pytest.approx(
        truth["long"], rel=0.1)
    assert profile.facts["Dropped records"] == "0"
    assert_every_millisecond_is_there(profile)


def test_the_timer_engine_has_the_time_of_short_threads(denied, build):
    recording = denied.record(build("brief_threads.c"), 1000, 0.5)
    brief = [t for t in recording.profile.threads if not t.is_main]
    assert len(brief) == 1000
    assert sum(t.time(state="running") for t in brief) == pytest.approx(
        recording.truth["brief"], rel=0.1)


def test_an_exec_from_another_thread_counts_no_time_twice(anyone, build):
    recording = anyone.record(build("odd_lives.c"), "exec")
    assert recording.profile.time(state="running") == pytest.approx(recording.truth["cpu"], rel=0.1)
    assert recording.profile.threads[0].time("pause", "blocked") > 0.8 * recording.truth["cpu"]


def test_children_that_are_killed_at_birth_are_listed(anyone, build):
    profile = anyone.record(build("odd_lives.c"), "kill").profile
    assert [t.named_markers("Exit")[0].data.get("signal") for t in profile.threads[1:]] == [9] * 20


def test_a_parent_in_vfork_has_its_callers(anyone, build):
    [parent, _] = anyone.record(build("odd_lives.c"), "vfork").profile.threads
    assert parent.time("wait_in_vfork", "blocked") > 80 and not parent.named_markers("Disk wait")


def test_names_and_arguments_may_hold_any_bytes(anyone, build):
    recording = anyone.record(build("odd_name.c"), b"\xff\xfe", "\x1b[2J", "it's", "")
    check_structure(recording.profile.path)
    [thread] = recording.profile.threads
    assert thread.name.startswith('a\x1b[31m"\n\ufffd) z')
    [exec_marker] = thread.named_markers("Exec")
    assert shlex.split(exec_marker.data["arguments"])[1:] == ["\ufffd\ufffd", "\x1b[2J", "it's", ""]
    assert "\x1b" not in recording.result.stderr
    with pq.load(recording.profile.path) as reader:
        assert len(reader.threads()) == 1


def test_the_file_says_how_it_was_made(anyone, build):
    recording = anyone.record(build("odd_name.c"), options=["-F", "200Hz"])
    profile = recording.profile
    engine = "perf" if anyone.has_perf else "timer"
    assert profile.facts["Engine"] == engine and profile.meta["interval"] == 5
    assert engine in recording.result.stderr.splitlines()[0]
    assert "Hz" in profile.facts["Real rate"]
    assert len(recording.result.stderr.splitlines()) <= 24
    categories = [category["name"] for category in profile.meta["categories"]]
    frames = profile.shared["frameTable"]
    names = profile.shared["funcTable"]["name"]
    category_of = {profile.strings[names[function]]: categories[category]
                   for function, category in zip(frames["func"], frames["category"])}
    assert len({category_of[name] for name in ("main", "__libc_start_main", "[blocked]")}) == 3


def test_time_in_the_kernel_lands_under_its_cause(anyone, build):
    recording = anyone.record(build("kernel_time.c"))
    [thread] = recording.profile.threads
    for name, truth in recording.truth.items():
        assert thread.time(name, "running") >= 0.8 * truth
    reading = [s for s in thread.samples if "read_zeros" in s.stack and s.state == "running"]
    assert sum(s.weight for s in reading if "[kernel]" in s.stack) > 0.7 * sum(
        s.weight for s in reading)
