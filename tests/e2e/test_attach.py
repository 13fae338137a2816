"""`setae record -p`."""

import itertools
import signal
import subprocess
import time

import pytest

from support.structure import check_structure
from support.waiting import read_until, wait_until


def may_read_stacks(setup):
    """Yama lets an ordinary user read only descendants, and the recorder is no ancestor."""
    try:
        with open("/proc/sys/kernel/yama/ptrace_scope") as file:
            return int(file.read()) < (3 if setup.name == "root" else 1)
    except FileNotFoundError:
        return True


@pytest.fixture
def target(anyone, build):
    with anyone.start(build("steady.c"), stdin=subprocess.PIPE) as process:
        process.ids = read_until(process, "pid")
        yield process


def attach(setup, pid):
    recorder = setup.start(setup.setae, "record", "-p", pid)
    recorder.first_line = recorder.stderr.readline()
    wait_until((setup.directory / "profile.json.gz.journal").exists, "the journal")
    return recorder


def test_what_exists_and_what_comes_later_are_both_recorded(anyone, target):
    with attach(anyone, target.pid) as recorder:
        target.stdin.write("x")
        target.stdin.flush()
        time.sleep(0.6)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
    assert target.poll() is None

    profile = anyone.profile()
    check_structure(profile.path)
    assert sorted(t.name for t in profile.threads) == [
        "latecomer", "sleeper", "spinner", "steady", "steady"]
    for thread in profile.threads:
        assert thread.end is None
        assert thread.time() == pytest.approx(thread.lifetime, rel=0.02)
    sleeper, child = profile.thread("sleeper"), profile.thread(tid=target.ids["child"])
    assert child.pid != sleeper.pid == str(target.pid)
    for thread, function in (sleeper, "keep_sleeping"), (child, "wait_for_input"):
        under = function if may_read_stacks(anyone) else "[access denied]"
        # Until the recorder's first look, which may have to wait for a CPU, nothing is known.
        seen = list(itertools.dropwhile(lambda sample: sample.state == "unknown", thread.samples))
        assert seen[0].time < profile.end / 2
        assert thread.time(under, "blocked") > 0.99 * sum(sample.weight for sample in seen)

    for thread in profile.thread("spinner"), profile.thread("latecomer"):
        running = thread.time(state="running")
        assert running > 0 and thread.time(state="blocked") > 0
        under = "keep_spinning" if anyone.has_perf else "[perf events denied]"
        # An ordinary user's perf events do not fire in the kernel, and no timer is there to help.
        unseen = sum(s.weight for s in thread.samples if s.stack == ("[no stack]", "[kernel]"))
        assert thread.time(under, "running") > 0.9 * (running - unseen)
        assert unseen < (0.5 if anyone.name == "user" else 0.01) * running
    if not anyone.has_perf:
        assert "no stacks of running threads" in recorder.first_line


def test_the_recording_ends_with_the_process(anyone, target):
    with attach(anyone, target.pid) as recorder:
        target.stdin.close()
        assert recorder.wait() == 0
    assert anyone.profile().thread(tid=target.pid).end is not None


def test_a_duration_ends_it(anyone, target):
    result = anyone.run(anyone.setae, "record", "-p", target.pid, "-d", "150ms")
    assert result.returncode == 0 and target.poll() is None
    assert anyone.profile().end >= 150


@pytest.mark.parametrize("form", ["-p {} -p {}", "-p {},{}"])
def test_several_processes_are_recorded_until_the_last_ends(anyone, form):
    first, second = (anyone.start("sh", "-c", "echo ready 1; read line", stdin=subprocess.PIPE)
                     for _ in range(2))
    read_until(first, "ready"), read_until(second, "ready")
    options = form.format(first.pid, second.pid).split()
    with anyone.start(anyone.setae, "record", *options) as recorder:
        assert "recording" in recorder.stderr.readline()
        first.communicate("")
        assert "recording" in anyone.run(anyone.setae, "ctl", second.pid, "status").stdout
        second.communicate("")
        recorder.communicate()
    assert {thread.tid for thread in anyone.profile().threads} == {first.pid, second.pid}
