"""A machine that is short of something: the program is unharmed, and the cause is named."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.running import measurements
from support.structure import check_structure
from support.waiting import read_until, wait_until


def limited(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def test_the_next_recorder_removes_the_socket_of_a_killed_one(denied):
    def socket_of(recorder):
        return list(Path("/tmp").glob(f".setae.p.{recorder.pid}.*"))

    def start(name):
        recorder = denied.start(denied.setae, "record", "-o", name, "sh", "-c", "echo ready 1; cat",
                                stdin=subprocess.PIPE)
        read_until(recorder, "ready")
        assert socket_of(recorder)
        return recorder

    with start("living.json") as living, start("killed.json") as killed:
        killed.kill()
        killed.wait()
        denied.record("true")
        assert socket_of(living) and not socket_of(killed)


def test_a_full_disk_keeps_the_earlier_profile(root, build):
    script = f"""
        cd disk
        "$0" record -q true && cp profile.json.gz ../earlier
        "$0" record -q sh -c 'cat /dev/zero >filler 2>/dev/null; "{build("family.c")}"'
        echo status $?
        cmp profile.json.gz ../earlier && echo intact 1"""
    result = root.run_with_small_disk("256k", script, env={"TMPDIR": str(root.directory)})
    said = measurements(result.stdout)
    assert (said["status"], said["intact"]) == (125, 1) and "vforked" in said
    message = result.stderr.splitlines()[-1]
    assert "No space left on device" in message
    assert len(root.report(root.directory / "disk" / message.split()[-1])["processes"]) > 8


def test_a_large_profile_outlives_a_full_disk(root, build):
    """Its heap goes to TMPDIR, and comes back from there for a second try."""
    script = f"""
        "$0" record -q --buffer 4M -o disk/out.json "{build("library/filling.c", library=True)}" \\
            markers 2000"""
    result = root.run_with_small_disk("64k", script, env={"TMPDIR": str(root.directory)})
    message = result.stderr.splitlines()[-1]
    assert result.returncode == 125 and "No space left on device" in message
    [thread] = root.profile(message.split()[-1]).threads
    assert thread.named_markers("tick") and thread.named_markers("Exit")


def test_a_save_that_fails_leaves_the_journal(user):
    result = user.run(user.setae, "record", "-q", "sh", "-c", "mkdir profile.json.gz; sleep 0.05")
    assert result.returncode == 125
    [line] = result.stderr.splitlines()
    assert "directory" in line and "profile.json.gz.journal" in line
    assert "sleep" in [p["name"] for p in user.report("profile.json.gz.journal")["processes"]]


def test_a_recording_outlives_its_directory(user):
    (user.directory / "out").mkdir()
    (user.directory / "out").chmod(0o777)
    result = user.run(user.setae, "record", "-q", "-o", "out/p.json", "sh", "-c",
                      "sleep 0.1; rm -r out", env={"TMPDIR": str(user.directory)})
    assert result.returncode == 125
    assert "rm" in [p["name"] for p in user.report(result.stderr.split()[-1])["processes"]]


def test_the_proc_of_another_pid_namespace_is_refused(root):
    if root.run("unshare", "--pid", "--fork", "true").returncode:
        pytest.skip("no pid namespace can be made here")
    result = root.run("unshare", "--pid", "--fork", root.setae, "record", "true")
    assert result.returncode == 125 and "pid namespace" in result.stderr


def test_few_descriptors_cost_no_threads(ordinary, build):
    script = "for i in $(seq 40); do sleep 0.4 & done; wait"
    profile = ordinary.record("sh", "-c", script,
                              preexec_fn=limited(resource.RLIMIT_NOFILE, 64)).profile
    sleepers = [thread for thread in profile.threads if thread.name == "sleep"]
    assert len(sleepers) == 40
    assert all(thread.time("clock_nanosleep", "blocked") > 300 for thread in sleepers)


def record_while_the_recorder_is_stopped(setup, limit, script):
    whole = f"ulimit {limit}; echo ready 1; read go; {script}; echo done 1"
    with setup.start(setup.setae, "record", "sh", "-c", whole, stdin=subprocess.PIPE) as recorder:
        read_until(recorder, "ready")
        recorder.send_signal(signal.SIGSTOP)
        try:
            print(file=recorder.stdin, flush=True)
            truth = read_until(recorder, "done")
        finally:
            recorder.send_signal(signal.SIGCONT)
        recorder.communicate()
    check_structure(setup.profile().path)
    return setup.profile(), truth


def arguments_of(thread):
    return [marker.data["arguments"] for marker in thread.named_markers("Exec")]


def has_runtime(thread):
    """On a busy machine, no tick need fall in its work."""
    return thread.time("sampled_work", "running") + thread.time("[not sampled]", "running") > 30


def test_images_with_no_room_in_transit_keep_their_names(denied):
    profile, _ = record_while_the_recorder_is_stopped(
        denied, "-n 12", "i=0; while [ $i != 20 ]; do /bin/true $i & wait; i=$((i+1)); done")
    children = sorted(profile.threads, key=lambda thread: thread.start)[1:]
    assert [(child.name, arguments_of(child)) for child in children] == [
        ("true", [f"/bin/true {i}"]) for i in range(20)]


def test_a_soft_limit_keeps_no_image_from_joining(denied, build):
    profile, truth = record_while_the_recorder_is_stopped(
        denied, "-Sn 12",
        f"for i in $(seq 20); do /bin/true; done; {build('unjoined.c')} work")
    assert has_runtime(profile.thread("unjoined")) and truth["limit"] == 12


@pytest.mark.parametrize("how, reason", [
    ("one_descriptor", "[could not share memory with the recorder]"),
    ("tiny_files", "[could not share memory with the recorder]"),
    ("raw_exec", "[runtime not loaded]")])
@pytest.mark.parametrize("name", ["unjoined", "other"])
def test_an_image_that_does_not_join_has_its_name_and_a_reason(denied, build, how, reason, name):
    (denied.directory / name).symlink_to(build("unjoined.c"))
    thread = denied.record(build("unjoined.c"), how, f"./{name}").profile.thread(name)
    assert thread.process_name == name and arguments_of(thread)[1:] == [f"./{name} work"]
    assert thread.time(reason, "running") > 0.6 * thread.time(state="running") > 0
    assert thread.time("rest", "blocked") > 30


def test_a_new_title_is_no_exec(denied, build):
    [thread] = denied.record(build("unjoined.c"), "retitle").profile.threads
    assert len(arguments_of(thread)) == 1 and has_runtime(thread)


def test_too_few_descriptors_are_named(ordinary):
    result = ordinary.run(ordinary.setae, "record", "-q", "touch", "ran",
                          preexec_fn=limited(resource.RLIMIT_NOFILE, 5))
    assert result.returncode == 125 and "Too many open files" in result.stderr
    assert os.listdir(ordinary.directory) == []


def test_no_locked_memory_still_gives_a_profile(user, build):
    recording = user.record(build("kernel_time.c"), preexec_fn=limited(resource.RLIMIT_MEMLOCK, 0))
    assert recording.profile.time("read_zeros") > 0.8 * recording.truth["read_zeros"]


def turns_on_a_cpu(pid):
    return int(Path(f"/proc/{pid:.0f}/schedstat").read_text().split()[2])


def test_an_overrun_ring_loses_stacks_but_no_time(perf_setup, build):
    """On one CPU a trip is four records of 24 bytes, so 60,000 overrun the largest ring."""
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    command = [*one_cpu, build("ping_pong.c"), 150_000]
    with perf_setup.start(perf_setup.setae, "record", *command) as recorder:
        pid = read_until(recorder, "pid")["pid"]
        recorder.send_signal(signal.SIGSTOP)
        enough = turns_on_a_cpu(pid) + 60_000
        wait_until(lambda: turns_on_a_cpu(pid) > enough, "the ring to overrun")
        recorder.send_signal(signal.SIGCONT)
        truth = read_until(recorder, "cpu")
        recorder.communicate()
    profile = perf_setup.profile()
    check_structure(profile.path)
    thread = profile.thread(tid=pid)
    assert int(profile.facts["Dropped records"]) > 0 and thread.named_markers("Records lost")
    assert thread.time() == pytest.approx(thread.lifetime, abs=0.01)
    assert thread.time(state="running") == pytest.approx(truth["cpu"], rel=0.15)
    assert thread.time(state="unknown") == 0
    [lost] = [m for m in thread.named_markers("Records lost") if m.data["lost"] == "kernel records"]
    for wait in thread.named_markers("Starved"):  # it never waited for more than its peer's turn
        assert wait.end - wait.start < (lost.end - lost.start) / 8


def test_a_program_killed_from_outside_is_saved_whole(anyone, build):
    with anyone.start(anyone.setae, "record", build("steady.c"), stdin=subprocess.PIPE) as recorder:
        pid = int(read_until(recorder, "pid")["pid"])
        time.sleep(0.5)
        os.kill(pid, signal.SIGKILL)
        assert recorder.wait() == -signal.SIGKILL
    profile = anyone.profile()
    check_structure(profile.path)
    assert profile.thread(tid=pid).named_markers("Exit")[0].data["signal"] == signal.SIGKILL
    sleeper = profile.thread("sleeper")
    assert sleeper.end is not None and sleeper.time("keep_sleeping") > 0.9 * sleeper.lifetime


def test_a_cpu_that_comes_online_gets_a_ring(root, build):
    """No CPU is really switched: Setae is shown a list of its own, which the command changes."""
    if not {0, 1} <= os.sched_getaffinity(0) or root.run("unshare", "-m", "true").returncode:
        pytest.skip("it needs CPUs 0 and 1, and a mount namespace")
    (root.directory / "online").write_text("0\n")
    rings = "grep -c perf_event /proc/$PPID/maps"
    script = f"{rings}; echo 0-1 >online; until [ $({rings}) = 2 ]; do sleep .1; done; sleep .1"
    result = root.run("unshare", "-m", "sh", "-c",
                      'mount --bind online /sys/devices/system/cpu/online && exec "$@"', "sh",
                      "taskset", "-c", "0", root.setae, "record", "--", "sh", "-c",
                      f'{script}; taskset -c 1 "$0" bursts 0.5', build("self_timed.c"))
    assert result.returncode == 0 and result.stdout.startswith("1\n"), result.stderr
    worker = root.profile().thread("self_timed")
    assert worker.time("main", "running") > 0.9 * worker.time(state="running") > 0
