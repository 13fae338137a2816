"""The bounded history, and the journal that outlives a recorder."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from support import pq
from support.profile import Profile
from support.running import ROOT, measurements
from support.structure import check_structure
from support.waiting import read_until, wait_until

JOURNAL = "profile.json.gz.journal"


def open_journal(setup):
    result = setup.run(setup.setae, "convert", JOURNAL, "-o", "recovered.json",
                       "--format", "firefox")
    assert result.returncode == 0, result.stderr
    check_structure(setup.directory / "recovered.json")
    return Profile(setup.directory / "recovered.json")


@pytest.mark.parametrize("bound", [["--last", "500ms"], ["--buffer", "1MiB"]], ids=["time", "size"])
@pytest.mark.parametrize("file_format", ["firefox", "gecko"])
def test_a_wrapped_history_keeps_what_overlaps_it(ordinary, build, bound, file_format):
    filler = "sleep 0.9" if "--last" in bound else f'{build("brief_threads.c")} 9000 0'
    script = f"""sh -c 'echo early $$'; {filler}; sh -c 'echo recent $$'; echo root $$"""
    result = ordinary.run(ordinary.setae, "record", *bound, "--format", file_format,
                          "sh", "-c", script)
    assert result.returncode == 0, result.stderr
    ids = {name: str(int(pid)) for name, pid in measurements(result.stdout).items()}
    check_structure(ordinary.directory / "profile.json.gz")
    with pq.load(ordinary.directory / "profile.json.gz") as reader:
        pids = {process["pid"] for process in reader.processes()}
    assert {ids["root"], ids["recent"]} <= pids and ids["early"] not in pids


def test_old_names_and_stacks_of_the_living_survive(ordinary, build):
    script = f'sleep 1.2 | "{build("steady.c")}"'
    profile = ordinary.record("sh", "-c", script, options=["--last", "0.3"]).profile
    assert profile.end - profile.start == pytest.approx(300, abs=0.01)
    assert "Whole from" in profile.facts
    sleeper = profile.thread("sleeper")
    assert sleeper.time() == pytest.approx(sleeper.lifetime, abs=0.01)
    assert sleeper.time("keep_sleeping", "blocked") > 0.9 * sleeper.lifetime


@pytest.mark.parametrize("bound", [["--last", "300ms"], ["--buffer", "1MiB"]], ids=["time", "size"])
def test_intervals_outlive_the_chunk_of_their_beginning(denied, build, bound):
    result = denied.record(build("library/long_intervals.c", library=True), options=bound)
    profile, [main] = result.profile, result.profile.threads
    [request], [endless] = main.named_markers("request"), main.named_markers("never ended")
    oldest_brief = main.named_markers("brief")[1]
    assert endless.start <= request.start < oldest_brief.start - 100 and endless.end is None
    assert request.end - request.start >= result.truth["request"] - 0.01
    assert (request.data["text"], request.data["peer"]) == ("slow", "north")
    assert profile.stack(request.data["cause"]["stack"])[-1] == "begin_with_details"
    assert not main.named_markers("early")
    assert all(marker.end for marker in main.named_markers("brief"))


def test_intervals_that_never_end_do_not_crowd_out_the_rest(denied, build):
    profile = denied.record(build("library/long_intervals.c", library=True), "leak",
                            options=["--buffer", "1MiB"]).profile
    main = profile.threads[0]
    assert 1000 < len(main.named_markers("leaked")) < 20000
    assert profile.start == 0 and main.time("leak", "blocked") > 0


def record_flood(setup, build, *arguments):
    recording = setup.record(build("library/overflow.c", library=True), *arguments,
                             options=["-q", "--buffer", "1MiB"])
    profile, main = recording.profile, recording.profile.threads[0]
    assert profile.start == 0 and len(profile.threads) == 1 + arguments[1]
    for thread in profile.threads:
        assert thread.time() == pytest.approx(thread.lifetime, abs=0.01)
    assert main.time("before_flood", "running") > 20
    assert main.named_markers("last")
    return profile, recording.result.stderr


def test_a_flood_of_markers_pushes_out_only_markers(anyone, build):
    profile, warnings = record_flood(anyone, build, "markers", 3, 100000)
    kept = sum(len(thread.named_markers(name))
               for thread in profile.threads for name in ("first", "flood", "last"))
    dropped = anyone.report()["coverage"]["dropped_markers"]
    assert kept > 10000 and kept + dropped == 300002
    assert f"dropped {dropped} markers" in warnings and "--buffer" in warnings


def test_a_flood_of_counter_names_is_cut_short_and_counted(anyone, build):
    profile, warnings = record_flood(anyone, build, "counters", 1, 40000)
    kept = [c for c in profile.raw["counters"] if c["name"].startswith("connection")]
    dropped = anyone.report()["coverage"]["dropped_records"]
    assert kept and len(kept) + dropped == 40000
    assert f"{dropped} counter changes" in warnings and profile.threads[0].named_markers("first")


def test_a_pause_does_not_use_up_the_last_seconds(user, build):
    with user.start(user.setae, "record", "--last", "0.4", build("steady.c"),
                    stdin=subprocess.PIPE) as recorder:
        read_until(recorder, "pid")
        time.sleep(0.6)
        assert user.run(user.setae, "ctl", recorder.pid, "pause").returncode == 0
        time.sleep(0.8)
        recorder.communicate("")
    spinner = user.profile().thread("spinner")
    assert spinner.time() == pytest.approx(400, abs=0.1)
    assert spinner.time("keep_spinning") > 0.9 * spinner.time()


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="ASan has an allocator of its own")
def test_memory_and_descriptors_stay_flat(ordinary, build):
    """The buffer is full after the first round. The second may not leak 20 bytes a thread."""
    script = f'for i in 1 2; do "{build("brief_threads.c")}" 20000 0; read line; done'
    env = {"LD_PRELOAD": str(build("live_bytes.c", "-shared", "-fPIC")), "G_SLICE": "always-malloc"}

    def usage():
        return (int((ordinary.directory / "live_bytes").read_text()),
                len(os.listdir(f"/proc/{recorder.pid}/fd")))

    with ordinary.start(ordinary.setae, "record", "--buffer", "1MiB", "sh", "-c", script,
                        stdin=subprocess.PIPE, env=env) as recorder:
        read_until(recorder, "brief")
        time.sleep(1.5)  # a thread is kept for a second after its end
        memory, descriptors = usage()
        print(file=recorder.stdin, flush=True)
        read_until(recorder, "brief")
        wait_until(lambda: usage()[0] < memory + 400_000, f"the heap to be back at {memory} bytes")
        assert usage()[1] <= descriptors + 2
        recorder.communicate("")
    assert memory < 20 << 20  # so the first round's threads were gone
    assert 1000 < len(ordinary.profile().threads) < 20000


def test_a_killed_recorder_loses_at_most_a_second(anyone, build):
    with anyone.start(anyone.setae, "record", "--last", "1s", build("steady.c"),
                      stdin=subprocess.PIPE) as recorder:
        read_until(recorder, "pid")
        time.sleep(1.6)
        killed_at = time.time() * 1000
        recorder.kill()
    profile = open_journal(anyone)
    assert killed_at - 1000 < profile.meta["startTime"] + profile.end < killed_at + 100
    assert profile.start > 0
    for thread in profile.threads:
        assert thread.time() == pytest.approx(thread.lifetime, abs=0.01)
    assert profile.thread("spinner").time("keep_spinning", "running") > 0
    sleeper = profile.thread("sleeper")
    assert sleeper.time("keep_sleeping", "blocked") == pytest.approx(sleeper.lifetime, rel=0.02)


def test_a_recorder_killed_at_any_moment_harms_nothing(anyone, build):
    earlier = anyone.record("true").profile.path.read_bytes()
    script = f'echo ready 1; "{build("brief_threads.c")}" 3000 0.02; read line; echo done 1'
    moments = random.Random(1)
    for _ in range(4):
        with anyone.start(anyone.setae, "record", "--buffer", "1MiB", "sh", "-c", script,
                          stdin=subprocess.PIPE) as recorder:
            read_until(recorder, "ready")
            journal = anyone.directory / JOURNAL
            wait_until(lambda: journal.exists() and journal.stat().st_size > 1000, "the journal")
            time.sleep(moments.uniform(0, 0.4))
            recorder.send_signal(signal.SIGKILL)
            assert {"brief", "done"} <= measurements(recorder.communicate("\n")[0]).keys()
        assert (anyone.directory / "profile.json.gz").read_bytes() == earlier
        assert anyone.report(JOURNAL)["processes"][0]["name"] == "sh"
        journal.unlink()


def test_two_recordings_to_one_file_keep_their_own_journals(user):
    with user.start(user.setae, "record", "cat", stdin=subprocess.PIPE) as first:
        journal = user.directory / JOURNAL
        wait_until(lambda: journal.exists() and journal.stat().st_size, "the journal")
        second = user.run(user.setae, "record", "-q", "true")
        assert second.returncode == 0 and "another recording" in second.stderr
        assert journal.exists()
        first.communicate("")
    assert sorted(path.name for path in user.directory.iterdir()) == [
        "profile.json.gz", "profile.json.gz.old"]


def test_a_journal_of_version_1_opens_whole(user):
    """Its program is not here, so nothing below may depend on a function's name."""
    shutil.copy(ROOT / "tests" / "stored" / "recording-1.journal", user.directory / JOURNAL)
    profile = open_journal(user)
    main, worker, child = profile.threads
    assert [(t.pid, t.tid, t.name) for t in profile.threads] == [
        ("8864", 8864, "app"), ("8864", 8866, "worker"), ("8871", 8871, "app")]
    assert worker.time("parse", "running") == pytest.approx(30.26, abs=0.01)
    assert worker.time("parse", "blocked") == pytest.approx(40.39, abs=0.01)
    assert child.time(state="stopped") == pytest.approx(80.51, abs=0.01)
    assert main.time() == pytest.approx(248.53 - 21.58, abs=0.02)
    assert main.named_markers("Exec")[0].data["arguments"] == "/opt/example/app"
    assert main.named_markers("Wait")[0].data["object"] == "end of thread 8866"
    assert child.named_markers("Exit")[0].data["code"] == 3
    [sent] = main.named_markers("sent")
    assert (sent.data["text"], sent.data["size"]) == ("hello", 4096)
    assert sent.data["cause"]["tid"] == 8864
    [queue] = [counter for counter in profile.raw["counters"] if counter["name"] == "queue"]
    assert sum(queue["samples"]["count"]) == 7
    assert [finding["kind"] for finding in profile.meta["setae"]["findings"]] == ["stopped"]


@pytest.mark.parametrize("damage, cause", [
    (lambda data: data[:30], "cut off"),
    (lambda data: data[:8] + b"\x63" + data[9:], "version 99"),
    (lambda data: data[:60] + bytes(len(data) - 60), "corrupt"),
], ids=["header", "version", "zeros"])
def test_a_ruined_journal_gets_one_line(user, damage, cause):
    whole = (ROOT / "tests" / "stored" / "recording-1.journal").read_bytes()
    (user.directory / JOURNAL).write_bytes(damage(whole))
    result = user.run(user.setae, "report", JOURNAL)
    [line] = result.stderr.splitlines()
    assert result.returncode != 0 and result.stdout == "" and cause in line


def test_a_cut_journal_of_version_1_gives_its_beginning(user):
    whole = (ROOT / "tests" / "stored" / "recording-1.journal").read_bytes()
    (user.directory / JOURNAL).write_bytes(whole[:-100])
    assert "cut off" in open_journal(user).facts["Damage"]
    (user.directory / JOURNAL).write_bytes(whole[:1000] + bytes(len(whole) - 1000))
    assert "corrupt" in open_journal(user).facts["Damage"]


def test_a_damaged_journal_gives_what_is_whole_and_says_what_is_not(user, build):
    journal = user.directory / JOURNAL
    with user.start(user.setae, "record", build("steady.c"), stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: journal.exists() and journal.stat().st_size > 40000, "the journal")
        recorder.kill()
    data, whole = journal.read_bytes(), open_journal(user)
    assert "Damage" not in whole.facts
    at = 7 * 4096 + 100
    for damaged in data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1:]:
        journal.write_bytes(damaged)
        part = open_journal(user)
        assert 0 < part.end < whole.end and part.thread("spinner").time("keep_spinning") > 0
        assert part.facts["Damage"] in user.run(user.setae, "report", JOURNAL).stderr
