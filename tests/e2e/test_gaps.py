"""Why a thread had no CPU, and what it waited for."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import pq
from support.running import measurements
from support.structure import check_structure
from support.waiting import read_until


def findings(setup, kind=None, pid=None):
    return [finding for finding in setup.report()["findings"]
            if kind in (None, finding["kind"]) and pid in (None, finding["pid"])]


def unfounded_findings(setup, truth):
    """Those of steady.c's recording that a busy machine or host does not account for."""
    found = findings(setup)
    starved = truth["starved_ms"] + sum(f["ms"] for f in found if f["kind"] == "steal")
    return [f for f in found if f["kind"] != "steal"
            and not (f["kind"] == "starved" and f["ms"] < 1.05 * starved + 20)]


@pytest.fixture
def quota():
    """A cgroup of the test's own that allows 5 ms in every 100, as a descriptor to join it by."""
    for root, files in (("/sys/fs/cgroup/cpu", {"cpu.cfs_quota_us": "5000"}),
                        ("/sys/fs/cgroup", {"cpu.max": "5000 100000"})):
        group = Path(root) / f"setae-test-{os.getpid()}"
        try:
            group.mkdir()
        except OSError:
            continue
        try:
            if all((group / name).exists() for name in files):
                for name, value in files.items():
                    (group / name).write_text(value)
                with open(group / "cgroup.procs", "w") as procs:
                    yield procs.fileno()
                return
        finally:
            group.rmdir()
    pytest.skip("no cgroup with a CPU controller can be made here")


def test_a_starved_process_is_measured_and_explained(ordinary, build):
    recording = ordinary.record(build("quiet_second.c"), "starved")
    truth, profile = recording.truth, recording.profile
    victim = profile.thread("starved")
    assert victim.time(state="starved") == pytest.approx(truth["starved_ms"], rel=0.05)
    # What the host steals is set right once it comes to a millisecond.
    assert truth["running_ms"] - 1 < victim.time(state="running") < truth["with_exit_ms"] + 1.5
    assert victim.time("spin_until", "starved") > 0.8 * truth["starved_ms"]

    longest = max(victim.named_markers("Starved"), key=lambda marker: marker.end - marker.start)
    assert longest.data["nice"] == 19 and "hog-" in longest.data["evidence"]
    assert profile.raw["threads"].index(victim.raw) in profile.meta["initialVisibleThreads"]
    assert longest.data["type"] == "BHR-detected hang"  # which the viewer draws in red

    [finding] = findings(ordinary, "starved", truth["starved"])
    assert finding["ms"] == pytest.approx(victim.time(state="starved"), abs=0.1)
    for evidence in ("nice 19", f"({truth['hog-a']:.0f})", f"({truth['hog-b']:.0f})"):
        assert evidence in finding["text"]
    assert "nice 19" in " ".join(recording.result.stderr.split())
    with pq.load(profile.path) as reader:
        assert "Starved" in {m["name"] for m in reader.markers(reader.thread(tid=victim.tid))}


def assert_answer(setup, recording, name, state, kinds):
    thread = recording.profile.thread(name)
    assert thread.time(state=state) > 0.7 * thread.lifetime, name
    assert {f["kind"] for f in findings(setup, pid=recording.truth[name])} == kinds, name
    for kind in kinds:
        assert thread.named_markers(kind.capitalize())


def test_sleeping_starved_and_stopped_are_told_apart(ordinary, build):
    recording = ordinary.record(build("quiet_second.c"), "sleeping", "starved", "stopped")
    assert_answer(ordinary, recording, "sleeping", "blocked", set())
    assert_answer(ordinary, recording, "starved", "starved", {"starved"})
    assert_answer(ordinary, recording, "stopped", "stopped", {"stopped"})
    assert recording.profile.thread("stopped").time("stop_here", "stopped") == pytest.approx(
        recording.truth["stopped_ms"], rel=0.05)
    check_structure(recording.profile.path)


def test_many_short_stops_are_stops(ordinary, build):
    recording = ordinary.record(build("odd_lives.c"), "stops")
    child = recording.profile.threads[1]
    assert child.time(state="stopped") > 0.7 * recording.truth["stopped"]
    assert findings(ordinary, "stopped", child.tid)


def test_a_hog_that_is_filtered_out_is_counted_but_not_named(user, build):
    user.record(build("quiet_second.c"), "starved", options=["--threads", "starved"])
    [finding] = findings(user, "starved")
    assert "2 other threads" in finding["text"] and "hog-" not in finding["text"]


def test_throttled_is_told_from_the_other_three(ordinary, build, quota):
    recording = ordinary.record(build("quiet_second.c"), "sleeping", "starved", "stopped",
                                f"throttled={quota}", pass_fds=[quota])
    assert_answer(ordinary, recording, "throttled", "throttled", {"throttled"})
    assert "5.0 ms of CPU time in every 100 ms" in findings(ordinary, "throttled")[0]["text"]
    for name in ("sleeping", "starved", "stopped"):
        assert recording.profile.thread(name).time(state="throttled") == 0


def test_a_recorder_under_the_same_quota_is_not_late(ordinary, quota):
    ordinary.record("timeout", "1", "sh", "-c", "while :; do :; done", status=124,
                    preexec_fn=lambda: os.write(quota, b"0"))
    assert {finding["kind"] for finding in findings(ordinary)} - {"steal"} == {"throttled"}


def test_a_hog_outside_the_recording_is_named(ordinary):
    cpu = min(os.sched_getaffinity(0))
    spin = ["taskset", "-c", cpu, "sh", "-c", "while :; do :; done"]
    with ordinary.start(*spin) as hog:
        try:
            ordinary.record("timeout", "2", "nice", "-n", "10", *spin, status=124)
        finally:
            hog.kill()
    assert any(f"sh ({hog.pid}, outside the recording)" in finding["text"]
               for finding in findings(ordinary, "starved"))


def test_a_change_of_priority_from_outside_shows_at_once(ordinary, build):
    with ordinary.start(ordinary.setae, "record", build("steady.c"),
                        stdin=subprocess.PIPE) as recorder:
        child = int(read_until(recorder, "pid")["child"])
        time.sleep(0.4)
        nice = os.getpriority(os.PRIO_PROCESS, child)
        before = time.time()
        os.setpriority(os.PRIO_PROCESS, child, nice + 7)
        after = time.time()
        time.sleep(0.3)
        recorder.communicate("")
    profile = ordinary.profile()
    first, second = profile.thread(tid=child).named_markers("Priority")
    assert (first.data["nice"], second.data["nice"]) == (nice, nice + 7)
    assert first.data["policy"] == "SCHED_OTHER" and first.data["cpus"]
    assert before * 1000 - 2 <= profile.meta["startTime"] + second.start <= after * 1000 + 100


def test_a_stopped_recorder_blames_only_itself(ordinary, build):
    with ordinary.start(ordinary.setae, "record", build("steady.c"),
                        stdin=subprocess.PIPE) as recorder:
        read_until(recorder, "pid")
        time.sleep(0.2)
        recorder.send_signal(signal.SIGSTOP)
        began = time.monotonic()
        time.sleep(0.5)
        stopped_ms = (time.monotonic() - began) * 1000
        recorder.send_signal(signal.SIGCONT)
        time.sleep(0.2)
        truth = measurements(recorder.communicate("")[0])
    [late] = unfounded_findings(ordinary, truth)
    assert late["kind"] == "profiler-late" and late["ms"] > 0.9 * stopped_ms
    profile = ordinary.profile()
    assert profile.threads[0].named_markers("Profiler late")
    sleeper, spinner = profile.thread("sleeper"), profile.thread("spinner")
    assert sleeper.time("keep_sleeping", "blocked") > 0.95 * sleeper.lifetime
    assert spinner.time() == pytest.approx(spinner.lifetime, rel=0.02)
    assert spinner.time(state="stopped") == 0


def test_a_wait_names_what_it_is_for(ordinary, build):
    recording = ordinary.record(build("wait_kinds.c"))
    ids = {key: int(value) for key, value in recording.truth.items()}

    def longest_wait(**which):
        waits = recording.profile.thread(**which).named_markers("Wait")
        return max(waits, key=lambda marker: marker.end - marker.start).data

    assert longest_wait(name="on-pipe")["call"] == "read"
    assert f"pipe:[{ids['pipe']}]" in longest_wait(name="on-pipe")["object"]
    assert f"socket:[{ids['socket']}]" in longest_wait(name="on-socket")["object"]
    assert longest_wait(name="on-mutex")["object"] == f"mutex {ids['mutex']:#x}"
    assert longest_wait(name="on-mutex")["holder"] == f"wait_kinds ({ids['pid']})"
    assert longest_wait(name="on-thread")["call"] == "futex"
    assert longest_wait(tid=ids["pid"])["object"] == f"child {ids['child']}"
    [lock] = findings(ordinary, "lock")
    assert "on-mutex" in lock["text"] and f"at first by wait_kinds ({ids['pid']})" in lock["text"]


def test_a_healthy_run_has_no_findings_and_describes_the_machine(ordinary, build):
    recording = ordinary.record("sh", "-c", f'sleep 0.6 | "{build("steady.c")}"')
    assert unfounded_findings(ordinary, recording.truth) == []

    profile = recording.profile
    assert profile.meta["logicalCPUs"] == os.cpu_count() >= profile.meta["physicalCPUs"]
    assert profile.facts["CPUs allowed"] and profile.facts["CPU quota"]
    tracks = {(c["pid"], c["name"]): c["samples"]["count"][1:]
              for c in profile.raw["counters"]}
    root, pid = profile.threads[0].pid, str(int(recording.truth["pid"]))
    shares = [tracks[root, f"System {name}"][0] for name in ("busy", "idle", "steal")]
    assert sum(shares) == pytest.approx(1, abs=0.01)
    assert 0 < tracks[pid, "Process CPU"][0] <= 1 and tracks[pid, "Resident memory"][0] > 100_000
    assert sum(tracks[pid, "Bytes written"]) >= recording.result.stdout.index("starved_ms")
    has_pressure = (root, "CPU pressure") in tracks
    assert has_pressure != (profile.facts["CPU pressure"] == "not available")
