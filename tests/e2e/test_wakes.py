"""Who ended each wait, and the critical path that follows from it."""

import re
import signal
import subprocess

import pytest

from support.running import ROOT, WORKLOADS

RARER_WAITS = WORKLOADS / "rarer_waits.c"

# Of work. A leg can last much longer, and what a hypervisor steals may have no stack.
LEG_MS = 60


def path_profile(setup):
    result = setup.run(setup.setae, "convert", "--critical-path", "profile.json.gz",
                       "-o", "path.json")
    assert result.returncode == 0, result.stderr
    return setup.profile("path.json")


def test_a_baton_is_followed_through_each_kind_of_wait(anyone, build):
    legs = [line.split() for line in anyone.record(build("baton.c")).result.stdout.splitlines()]
    path = path_profile(anyone)
    assert len(legs) == 18
    for leg, tid, *moments in legs:
        start, end = (float(moment) - path.meta["startTime"] for moment in moments)
        holder = path.thread(tid=int(tid))
        assert holder.time_between(start, end) == pytest.approx(end - start, abs=1), leg
        assert holder.time_between(start, end, leg) > LEG_MS / 2, leg
    assert path.time("decoy") < 0.02 * path.time()


def test_two_busy_descriptors_keep_within_a_threads_allowance(denied, build):
    profile = denied.record(build("descriptor_pairs.c")).profile
    assert profile.threads[0].time("main", "running") > 0
    assert [marker.data for thread in profile.threads
            for marker in thread.named_markers("Records lost")] == []


def test_the_slowest_stage_of_a_pipeline_has_the_path(anyone):
    (anyone.directory / "numbers").write_text("".join(f"{n * n}\n" for n in range(900_000)))
    anyone.record("sh", "-c", "cat numbers | tr 1 2 | gzip -9 | wc -c")
    path = path_profile(anyone)
    gzip = path.thread("gzip")
    # On a busy machine, any stage can hold up the others while it waits for a CPU.
    assert gzip.time() - gzip.time(state="starved") > 0.85 * (
        path.time() - path.time(state="starved"))


def test_a_build_waits_for_its_slow_file(anyone):
    for number in range(6):
        (anyone.directory / f"quick{number}.c").write_text(f"int f{number}(void) {{ return 1; }}\n")
    (anyone.directory / "slow.c").write_text("".join(
        f"int g{n}(int x) {{ for (int i = 0; i < {n}; i++) x = x * x / (i + 3); return x; }}\n"
        for n in range(500)))
    (anyone.directory / "Makefile").write_text(
        "CFLAGS = -O2\nall.a: slow.o $(patsubst %.c,%.o,$(wildcard quick*.c))\n\tar rc $@ $^\n")
    summary = anyone.record("make", "-j2").result.stderr
    assert "slow.c" in summary.split("Critical path")[1].splitlines()[1]
    path = anyone.report()["critical_path"]
    assert path["explained_ms"] > 0.95 * path["ms"]


def test_a_shell_that_reads_a_silent_command_waits_for_it(ordinary):
    ordinary.record("bash", "-c", "x=$(sleep 0.15); echo $x")
    assert path_profile(ordinary).thread("sleep").time() >= 145


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_locks_between_processes_have_wakers_with_any_libc(denied, build, compiler):
    profile = denied.record(build("shared_locks.c", compiler=compiler)).profile
    parent, child = sorted(profile.threads, key=lambda thread: thread.start)
    waits = [marker.data for marker in child.named_markers("Wait")]
    wakers = {wait["setaeWakeCause"]: wait.get("setaeWakeWaker") for wait in waits[:3]}
    assert wakers == dict.fromkeys(["mutex", "condition", "semaphore"],
                                   f"shared_locks ({parent.tid})")


@pytest.mark.parametrize("call", re.findall(r"^    WAY\((\w+),", RARER_WAITS.read_text(), re.M))
def test_the_rarer_ways_to_wait_have_their_waker(ordinary, build, call):
    ordinary.record(build("rarer_waits.c"), call, options=["-q"])
    steps = ordinary.report()["critical_path"]["steps"]
    assert sum(step["ms"] for step in steps if step["tid"] != step["pid"]) > 100
    assert {step["evidence"] for step in steps} <= {"touch", "result", None}


def test_every_way_to_wait_in_libc_has_a_hook():
    libc = subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True).strip()
    listing = subprocess.check_output(["nm", "-D", "--defined-only", libc], text=True)
    # Those with one @ are kept only for old programs.
    names = set(re.findall(r" [TWi] (\w+)@@GLIBC_2", listing))
    waiting = re.compile(r"wait|sleep|poll|select$|join|suspend|pause|^_*(recv|send|accept)|"
                         r"(mutex|rwlock|mtx)_(timed|clock)?(rd|wr)?lock|semop|semtimedop|"
                         r"mq_.*(send|receive)|msg(rcv|snd)")
    hooks = set(re.findall(r"\bX\((\w+)\)", (ROOT / "src/program/preload/hooks.h").read_text()))
    others = {
        # These do not wait.
        "epoll_create", "epoll_create1", "sem_trywait", "svc_getreq_poll",
        # Inner names, which no header gives to a program.
        "__nanosleep", "__poll", "__select", "__send", "__sendmmsg", "__sigsuspend", "__wait",
        "__waitpid", "__sigpause",
        # Their wakers stay unknown, as docs/wakes.md says.
        "aio_suspend", "aio_suspend64", "gai_suspend", "mq_receive", "mq_send", "mq_timedreceive",
        "mq_timedsend", "msgrcv", "msgsnd", "semop", "semtimedop", "sendfile64", "sigpause",
        "__xpg_sigpause"}
    assert {name for name in names if waiting.search(name)} - hooks - others == set()
    assert {"pthread_cond_wait", "poll"} <= names


def test_a_thread_does_not_deadlock_with_its_own_pipe(ordinary, build):
    assert deadlocks(ordinary, build, "own") == []


def deadlocks(setup, build, shape):
    setup.record(build("stuck.c"), shape, status=-signal.SIGALRM)
    return [f for f in setup.report()["findings"] if f["kind"] in ("deadlock", "lock")]


def test_a_circle_of_locks_is_one_deadlock(anyone, build):
    [finding] = deadlocks(anyone, build, "locks")
    assert finding["kind"] == "deadlock"
    assert "mutex left_lock" in finding["text"] and "mutex right_lock" in finding["text"]


def test_a_full_pipe_whose_reader_waits_for_the_writer_is_a_deadlock(anyone, build):
    [finding] = deadlocks(anyone, build, "pipe")
    assert finding["kind"] == "deadlock" and "pipe:" in finding["text"]


def test_a_lock_that_is_only_held_for_long_is_none(ordinary, build):
    [finding] = deadlocks(ordinary, build, "slow")
    assert finding["kind"] == "lock" and "mutex left_lock" in finding["text"]


def test_hooks_are_never_callers(anyone, build):
    profile = anyone.record(build("baton.c")).profile
    for thread in profile.threads:
        for sample in thread.samples:
            names = [name for name in sample.stack if not name.startswith("[")]
            assert sample.state != "blocked" or len(set(names[-2:])) == len(names[-2:])
            assert sample.state != "blocked" or not any("hook" in name for name in names)
    calls = {sample.stack[sample.stack.index("wait_for") + 1] for thread in profile.threads
             for sample in thread.samples
             if sample.state == "blocked" and "wait_for" in sample.stack}
    assert set() < calls <= {"waitpid", "wait4"}  # libc's one jumps to the other


def test_the_hooks_on_waiting_calls_do_no_harm(anyone, build):
    recording = anyone.record(build("hazards/waiting_calls.c"))
    assert recording.result.stdout == "unharmed\n" and recording.profile.time("sampled_work") > 30
