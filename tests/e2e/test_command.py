"""`setae record` as a wrapper: what it passes on, how it ends, and what it refuses."""

import os
import re
import signal
import stat
import subprocess
import time

import pytest

from support.structure import check_structure
from support.waiting import read_until, wait_until


def test_streams_and_exit_code_are_the_commands(anyone):
    result = anyone.run(anyone.setae, "record", "-q", "sh", "-c", "cat; echo oops >&2; exit 7",
                        input="in and out")
    assert (result.returncode, result.stdout, result.stderr) == (7, "in and out", "oops\n")


def test_a_fatal_signal_is_passed_on(anyone):
    recording = anyone.record("sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)
    assert recording.profile.threads[0].named_markers("Exit")[0].data["signal"] == signal.SIGUSR1


def test_the_command_inherits_what_it_would_have(anyone):
    probe = "grep -E '^(Sig[BI]|THP)' /proc/self/status; ls /proc/self/fd; ulimit -n; umask"
    prelude = ["sh", "-c", "trap '' INT; ulimit -Sn 100; exec 5</dev/null <&-; exec \"$@\"", "sh"]
    plain = anyone.run(*prelude, "sh", "-c", probe)
    recorded = anyone.run(*prelude, anyone.setae, "record", "-q", "sh", "-c", probe)
    assert "5" in plain.stdout.split()
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, "")


def test_a_reader_sees_the_end_when_the_command_closes_its_output(user):
    with user.start(user.setae, "record", "-q", "sh", "-c", "exec >&-; read line",
                    stdin=subprocess.PIPE) as recorder:
        assert recorder.stdout.read() == ""
        assert recorder.poll() is None


def test_the_file_is_private_and_the_earlier_one_is_kept(user):
    first = user.record("true").profile.path.read_bytes()
    user.record("true")
    assert sorted(os.listdir(user.directory)) == ["profile.json.gz", "profile.json.gz.old"]
    assert (user.directory / "profile.json.gz.old").read_bytes() == first
    assert stat.S_IMODE((user.directory / "profile.json.gz").stat().st_mode) == 0o600


def test_patterns_in_the_output_name(user):
    result = user.run(user.setae, "record", "-o", "%h-%r-%p-%t-100%%.json", "sh", "-c", "echo $$",
                      env={"SLURM_PROCID": "12"})
    [path] = user.directory.iterdir()
    assert path.match(f"{os.uname().nodename}-12-{result.stdout.strip()}-2*-100%.json")
    assert path.read_bytes().startswith(b"{")


def test_split_gives_a_file_for_each_process(anyone):
    result = anyone.run(anyone.setae, "record", "--split", "sh", "-c",
                        "echo $$; sh -c 'echo $$'; true")
    pids = result.stdout.split()
    assert sorted(os.listdir(anyone.directory)) == sorted(f"profile.{p}.json.gz" for p in pids)
    for pid in pids:
        assert {t.pid for t in anyone.profile(f"profile.{pid}.json.gz").threads} == {pid}
        check_structure(anyone.directory / f"profile.{pid}.json.gz")


def test_a_daemon_is_waited_for_only_on_request(anyone):
    script = "(sleep 0.3 >/dev/null 2>&1 & echo $!) ; sleep 0.05"
    left = anyone.record("sh", "-c", script)
    assert left.profile.thread(tid=int(left.result.stdout)).end is None
    awaited = anyone.record("sh", "-c", script, options=["--wait-all"])
    daemon = awaited.profile.thread(tid=int(awaited.result.stdout))
    assert daemon.lifetime >= 300 and daemon.named_markers("Exit")[0].data["code"] == 0


def test_delay_and_duration_bound_the_recording_but_not_the_command(anyone):
    recording = anyone.record("sh", "-c", "sleep 0.9; exit 3", status=3,
                              options=["--delay", "200ms", "-d", "0.3"])
    profile = recording.profile
    assert 200 <= profile.start < 500 <= profile.end < 900
    sleeper = profile.thread("sleep")
    assert sleeper.time("clock_nanosleep", "blocked") == pytest.approx(
        profile.end - profile.start, rel=0.02)


def test_the_summary_says_when_the_recording_was_paused(user):
    summary = user.record("sleep", "0.2", options=["--paused"]).result.stderr
    assert re.search(r"(\d+ ms) wall \(\1 with the recording paused\)", summary)


def test_only_the_chosen_threads_are_kept(user, build):
    recording = user.record(build("shares.c"), options=["--threads", " nobody, CONTEND "])
    assert [thread.name for thread in recording.profile.threads] == ["contender"]
    check_structure(recording.profile.path)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_recorder_ends_the_command_and_saves(anyone, build, number):
    with anyone.start(anyone.setae, "record", build("steady.c"), stdin=subprocess.PIPE,
                      preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as recorder:
        pid = read_until(recorder, "pid")["pid"]
        time.sleep(0.3)
        recorder.send_signal(number)
        assert recorder.wait() == -number
    profile = anyone.profile()
    check_structure(profile.path)
    assert profile.thread(tid=pid).named_markers("Exit")[0].data["signal"] == number
    sleeper = profile.thread("sleeper")
    assert sleeper.time("keep_sleeping") > 0.8 * sleeper.lifetime


def test_a_signal_to_the_whole_group_arrives_once(ordinary):
    script = ("import signal, sys; signal.signal(signal.SIGTERM, lambda *_: print('caught 1'));"
              "print('ready 1'); sys.stdin.read()")
    with ordinary.start(ordinary.setae, "record", "python3", "-uc", script, stdin=subprocess.PIPE,
                        start_new_session=True) as recorder:
        read_until(recorder, "ready")
        os.killpg(recorder.pid, signal.SIGTERM)
        read_until(recorder, "caught")
        time.sleep(0.3)
        assert recorder.communicate("")[0] == ""


def test_a_suspended_job_stops_whole_and_is_booked_as_stopped(ordinary, build):
    with ordinary.start(ordinary.setae, "record", build("steady.c"), stdin=subprocess.PIPE,
                        preexec_fn=os.setpgrp) as recorder:
        read_until(recorder, "pid")
        os.killpg(recorder.pid, signal.SIGTSTP)
        assert os.WIFSTOPPED(os.waitpid(recorder.pid, os.WUNTRACED)[1])
        began = time.monotonic()
        time.sleep(0.3)
        stopped_ms = (time.monotonic() - began) * 1000
        os.killpg(recorder.pid, signal.SIGCONT)
        recorder.communicate("")
    assert ordinary.profile().thread("spinner").time(state="stopped") > 0.9 * stopped_ms
    assert "profiler-late" not in {finding["kind"] for finding in ordinary.report()["findings"]}


def test_a_value_may_follow_its_letter(user):
    user.run(user.setae, "record", "-F100", "-o-F5.json", "sh", "-ec", "true")
    assert user.profile("-F5.json").meta["interval"] == 10


def test_a_second_signal_saves_though_the_command_ignores_it(user):
    script = "trap 'echo caught 1' TERM; echo ready 1; while ! read line; do :; done"
    with user.start(user.setae, "record", "sh", "-c", script, stdin=subprocess.PIPE) as recorder:
        read_until(recorder, "ready")
        for _ in range(2):
            recorder.terminate()
            read_until(recorder, "caught")
        wait_until((user.directory / "profile.json.gz").exists, "the profile")
        recorder.communicate("end\n")
        assert recorder.returncode == 0


@pytest.mark.parametrize("words, status, cause", [
    (["--frobnicate", "touch", "ran"], 125, "--frobnicate"),
    (["-F", "fast", "touch", "ran"], 125, "'fast'"),
    (["-F", "0", "touch", "ran"], 125, "rate"),
    (["-F", "1000000", "touch", "ran"], 125, "rate"),
    (["-d", "soon", "touch", "ran"], 125, "'soon'"),
    (["--buffer", "4k", "touch", "ran"], 125, "buffer"),
    (["--engine", "steam", "touch", "ran"], 125, "'steam'"),
    (["--format", "svg", "touch", "ran"], 125, "format"),
    ([], 125, "no command"),
    (["-p", "1", "touch", "ran"], 125, "not both"),
    (["-p", "twelve"], 125, "'twelve'"),
    (["-p", "2147483647"], 125, "no such process"),
    (["-o", "missing/out.json", "touch", "ran"], 125, "No such file or directory"),
    (["-o", "/proc/out.json", "touch", "ran"], 125, "/proc/out.json"),
    (["-o", ".", "touch", "ran"], 125, "directory"),
    (["--", "no-such-program"], 127, "not found"),
    (["--", "/etc/passwd"], 126, "Permission denied"),
])
def test_bad_input_gets_one_line_before_anything_starts(user, words, status, cause):
    result = user.run(user.setae, "record", "-q", *words)
    assert result.returncode == status
    [line] = result.stderr.splitlines()
    assert cause in line
    assert os.listdir(user.directory) == []


def test_another_users_process_is_refused(user):
    if os.stat("/proc/1").st_uid == user.directory.stat().st_uid:
        pytest.skip("process 1 belongs to the tests' own user")
    result = user.run(user.setae, "record", "-p", "1")
    assert result.returncode == 125
    [line] = result.stderr.splitlines()
    assert "another user" in line


def test_insisting_on_denied_perf_events_names_the_cause(denied):
    result = denied.run(denied.setae, "record", "--engine", "perf", "touch", "ran")
    assert result.returncode == 125 and "seccomp" in result.stderr
    assert os.listdir(denied.directory) == []


@pytest.mark.parametrize("number", [signal.SIGRTMIN, signal.SIGVTALRM, signal.SIGPROF,
                                    signal.SIGPWR, signal.SIGIO, signal.SIGABRT, signal.SIGXCPU,
                                    signal.SIGSEGV, signal.SIGTTIN])
def test_a_signal_to_the_programs_own_group_spares_the_recorder(denied, number):
    script = f"trap 'echo got' {number}; kill -{number} 0; sleep 0.1; exit 3"
    recording = denied.record("bash", "-c", script, status=3, start_new_session=True)
    assert recording.result.stdout == "got\n" and recording.profile.thread("sleep")


@pytest.mark.parametrize("continuing", ["fg", "kill -CONT $(cat pid); read line < done"])
def test_a_command_that_stops_itself_gives_the_shell_its_prompt(user, continuing):
    os.mkfifo(user.directory / "done")
    (user.directory / "done").chmod(0o666)
    ending = "" if continuing == "fg" else "; echo > done"
    script = f"""{user.setae} record -q sh -c 'echo $$ > pid; kill -STOP $$; sleep 0.1{ending}'
                 echo status $?; {continuing}
                 while [ ! -e profile.json.gz ]; do sleep 0.05; done"""
    (user.directory / "job").write_text(f"set -m\n{script}\n")
    result = user.run("script", "-qec", "bash job", "/dev/null", env={"SHELL": "/bin/sh"})
    assert f"status {128 + signal.SIGSTOP}" in result.stdout
    assert user.profile().thread("sleep").time(state="blocked") > 50
