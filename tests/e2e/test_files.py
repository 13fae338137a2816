"""--io."""

import json
import signal
import subprocess

import pytest

from support import pq
from support.harm import compare
from support.waiting import read_until

FLOOD = 50000
# Bytes read and written.
KNOWN = {
    "plain": (4750, 5300),
    "copy": (0, 750),
    "buffered": (819200, 819200),
    "first": (0, 10),
    "second": (0, 20),
    "flooded": (0, 3 * 3 * FLOOD),
}


def files_in(setup, report):
    start = f"{setup.directory}/"
    return {row["path"].removeprefix(start): row for row in report["files"]
            if row["path"].startswith(start)}


def assert_known_files(setup, report):
    files = files_in(setup, report)
    assert {name: (row["read_bytes"], row["written_bytes"]) for name, row in files.items()} == KNOWN
    assert files["flooded"]["calls"] == 3 * FLOOD + 1
    assert report["missing_files"][0] == {"path": f"{setup.directory}/absent", "calls": 3}


def test_totals_are_exact_in_a_flood_and_after_sigkill(anyone, build):
    recording = anyone.record(build("known_files.c"), FLOOD, "kill", options=["--io"])
    report = anyone.report()
    assert_known_files(anyone, report)
    assert report["files"][0]["path"].endswith("/flooded") and "/flooded" in recording.result.stderr
    assert report["io"]["unseen_written_bytes"] == 1 << 20
    # The loader's reads, and the runtime's own in the child that is killed.
    assert 0 < report["io"]["unseen_read_bytes"] < report["io"]["kernel_read_bytes"] / 10
    assert sum(len(thread.named_markers("FileIO")) for thread in recording.profile.threads) < FLOOD


def test_totals_are_exact_for_processes_that_live_between_two_readings(anyone, build):
    script = f"echo ready 1; read go; {build('known_files.c')} {FLOOD} kill; echo done 1"
    with anyone.start(anyone.setae, "record", "--io", "sh", "-c", script,
                      stdin=subprocess.PIPE) as recorder:
        read_until(recorder, "ready")
        recorder.send_signal(signal.SIGSTOP)
        try:
            print(file=recorder.stdin, flush=True)
            read_until(recorder, "done")
        finally:
            recorder.send_signal(signal.SIGCONT)
        recorder.communicate()
    assert_known_files(anyone, anyone.report())


def test_calls_are_the_viewers_markers_with_their_stacks(user, build, reader):
    profile = user.record(build("known_files.c"), options=["--io", "--engine", "perf"]).profile
    [schema] = [each for each in profile.meta["markerSchema"] if each["name"] == "FileIO"]
    assert "timeline-fileio" in schema["display"]
    assert str(user.directory) not in json.dumps(profile.meta)
    calls = [marker.data for marker in profile.threads[0].named_markers("FileIO")
             if marker.data["filename"].endswith("/plain")]
    stacks = [profile.stack(call["cause"]["stack"]) for call in calls]
    assert [(call["operation"], call.get("bytes"), stack[stack.index("main") + 1])
            for call, stack in zip(calls, stacks)] == [
        ("create/open", None, "plain"), ("write", 5000, "plain"), ("fsync", None, "plain"),
        ("read", 4000, "plain"), ("write", 300, "plain"), ("stat", None, "searching")]
    assert not any("hook" in name or "files_" in name for stack in stacks for name in stack)
    with pq.load(profile.path) as judge:
        markers = [m for m in judge.markers(judge.threads()[0]) if m["name"] == "FileIO"]
        through_stdio = [m for m in markers if "/buffered" in json.dumps(m)]
        assert len(through_stdio) > 100 and "buffered" in judge.marker_stack(through_stdio[5])
    gecko = reader.convert(profile.path, "gecko.json", "--format", "gecko")
    assert reader.report(gecko)["files"] == user.report()["files"]


def test_segments_add_up(denied, build):
    script = f"sleep 0.1; {build('known_files.c')} {FLOOD}; sleep 0.1"
    result = denied.run(denied.setae, "record", "--io", "--every", "100ms", "sh", "-c", script)
    assert result.returncode == 0, result.stderr
    segments = list(denied.directory.glob("profile.*.json.gz"))
    assert denied.run(denied.setae, "merge", *segments, "-o", "all.json").returncode == 0
    assert len(segments) > 2
    assert_known_files(denied, denied.report("all.json"))


def test_a_static_program_is_unseen_and_not_idle(user, build):
    program = build("known_files.c", "-static")
    summary = user.record("sh", "-c", f"{program}; true", options=["--io"]).result.stderr
    report = user.report()
    assert files_in(user, report) == {} and "Not seen: " in summary
    assert report["io"]["unseen_written_bytes"] == report["io"]["kernel_written_bytes"] > 1 << 20


def test_splice_is_counted_and_hides_no_unseen_bytes(anyone, build):
    compare((anyone, ["-q", "--io"]), build("other_ways.c"), "splice")
    report = anyone.report()
    files = files_in(anyone, report)
    assert files["source"]["read_bytes"] == files["copy"]["written_bytes"] == 2 << 20
    assert report["io"]["unseen_written_bytes"] == pytest.approx(2 << 20, abs=4096)
    assert report["io"]["uncounted"] == []


@pytest.mark.parametrize("way, flags, name, size", [
    ("mmap", (), "mmap", 2 << 20),
    ("aio", (), "Linux AIO", None),
    ("syscall", (), "io_uring", None),
    ("liburing", ("-DLIBURING", "-l:liburing.so.2"), "io_uring", None),
    ("held", ("-static",), "io_uring", None),
])
def test_a_way_past_the_hooks_is_named(denied, build, way, flags, name, size):
    program = build("other_ways.c", *flags)
    alone = denied.run(program, way)
    if alone.returncode == 77:
        pytest.skip(f"this machine denies {name}")
    result = denied.record(program, way, options=["--io"]).result
    report = denied.report()
    assert result.stdout == alone.stdout
    assert report["io"]["uncounted"] == [{"way": name, "bytes": size}]
    assert ("mapped into memory" if size else f"has used {name}") in result.stderr
    assert all(row["path"].startswith("/") for row in report["files"])


def test_the_runtimes_own_work_is_one_frame_and_leads_no_table(anyone, build):
    profile = anyone.record(build("known_files.c"), FLOOD, options=["--io"]).profile
    assert profile.time("[Setae]", "running") > 0
    functions = anyone.report()["functions"]
    assert not any("libsetae" in (row["library"] or "") for row in functions)
    assert functions[-1]["name"] == "[Setae]" and functions[-1]["running_self_ms"] > 0
    assert "Setae's own work" in anyone.run(anyone.setae, "report").stdout


def test_a_linked_program_asks_by_feature(denied, build):
    program = build("known_files.c", "-Wl,--no-as-needed", library=True)
    env = {"SETAE_STARTUP": "1", "SETAE_SHUTDOWN": "profile.json.gz", "SETAE_FEATURES": "io"}
    assert denied.run(program, FLOOD, env=env).returncode == 0
    assert_known_files(denied, denied.report())
