"""HotSpot's frames, among the native ones."""

import itertools
import os
import re
from pathlib import Path

import pytest

from support.frames import assert_mostly_whole, frames_of
from support.languages import (assert_shares, categories_of, impossible_share, line_of, lines_of,
                               runtimes, script_functions, script_part, script_paths)
from support.running import WORKLOADS
from support.tools import run

SOURCES = WORKLOADS / "languages"


@pytest.fixture(scope="module")
def classes(scratch):
    run("/usr/bin/javac", "-J-XX:TieredStopAtLevel=1", "--release", 17, "-d", scratch / "classes",
        *SOURCES.glob("*.java"))
    return scratch / "classes"


@pytest.fixture(params=runtimes("java"))
def java(request, classes):
    return [request.param, "-XX:-UsePerfData", "-cp", classes]


def test_shares_lines_callers_and_thread_names(anyone, java):
    recording = anyone.record(*java, "Shares")
    profile = recording.profile
    assert_shares(profile, recording.truth)
    assert_mostly_whole(profile.threads, 0.97)
    assert "no names" not in recording.result.stderr and "Java" not in profile.facts.get(
        "Missing script frames", "")

    sleeper = profile.thread("a sleeper whose name is long, à ☃")
    assert sleeper.time("Shares.nap", "blocked") > 190
    assert profile.thread("main").time("Shares.heavy") == profile.time("Shares.heavy")
    source = SOURCES / "Shares.java"
    assert line_of(source, "the sleeping line") in lines_of(profile, "Shares.nap")
    assert {frame.file for frame in frames_of(profile, "Thread.sleep")} == {"java/lang/Thread.java"}
    assert categories_of(profile, "Shares.spin") == {"Java"}

    # Both compilers inline it.
    assert profile.time("Shares.mix", "running") > 0.5 * profile.time("Shares.spin", "running")
    assert {path[-2] for path in script_paths(profile, "Shares.mix")} == {"Shares.spin"}
    assert lines_of(profile, "Shares.mix") - {None} == {line_of(source, "the hot line")}

    in_jni = [script_part(profile, sample.stack) for sample in profile.thread("main").samples
              if "deflate" in sample.stack and "Shares.compress" in sample.stack]
    assert {part[-1] for part in in_jni} == {"Deflater.deflateBytesBytes"}


@pytest.mark.parametrize("mode", ["-Xint", "-XX:TieredStopAtLevel=1", "-XX:-Inline", "-Xmixed"])
def test_each_kind_of_code_has_its_true_callers(user, java, mode):
    profile = user.record(*java, mode, "Calls", 1.5).profile
    share, paths = impossible_share(profile, ["[truncated]"])
    assert share < 0.01, paths
    assert_mostly_whole(profile.threads, 0.97)


def test_attaching_gives_the_same_frames(root, java):
    with root.start(*java, "Calls", 60) as target:
        try:
            target.stdout.readline()
            result = root.run(root.setae, "record", "-p", target.pid, "-d", "0.5s")
        finally:
            target.kill()
    main = root.profile().thread("main")
    # The thread runs on, unsampled, for as long as the recorder takes to attach to it.
    sampled = [*itertools.dropwhile(lambda sample: "[no stack]" in sample.stack, main.samples)]
    running = sum(sample.weight for sample in sampled if sample.state == "running")
    assert main.time("Calls.drive", "running") > 0.97 * running > 0
    assert root.profile().thread("Reference Handler").time("Reference.waitForReferencePendingList")
    assert result.stderr.count("DebugNonSafepoints") == 1


def test_native_only_sets_no_flag(denied, java):
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintFlagsFinal", "Calls", 0.05]
    for options, is_set in ([], True), (["--native-only"], False):
        recording = denied.record(*java, *flags, options=options)
        (line,) = [line for line in recording.result.stdout.splitlines() if "NonSafepoints" in line]
        assert ("true" in line, bool(script_functions(recording.profile))) == (is_set, is_set)


def test_a_deadlock_is_not_idle_but_an_empty_pool_is(user, java):
    user.record(*java, "Standstill")
    report = user.report()
    assert {row["caller"]: row["call"].split("(")[0] for row in report["held_up"]
            if row["state"] == "blocked" and row["ms"] > 700} == {
        "Standstill.main": "Thread.sleep", "Standstill.credit": "ObjectMonitor::enter",
        "Standstill.debit": "ObjectMonitor::enter", "Standstill.audit": "ReentrantLock.lock"}
    tree = user.run(user.setae, "report").stdout.split("Call tree")[1]
    assert "Standstill.credit" in tree and "JavaCalls::" not in tree


def java_version(java):
    release = (java[0].resolve().parents[1] / "release").read_text()
    return int(re.search(r'JAVA_VERSION="(\d+)', release)[1])


@pytest.mark.parametrize("setup, options", [("user", ["-XX:+UseSerialGC"]),
                                            ("denied", ["-XX:+UseG1GC", "-Xint"])])
def test_no_method_is_named_after_one_that_had_its_address(make_setup, java, classes, setup,
                                                           options):
    profile = make_setup(setup).record(*java, *options, "Reloading", classes).profile
    left, rite = ({name for path in script_paths(profile, f"Reloading${job}.run") for name in path}
                  for job in ("Left", "Rite"))
    assert "Reloading.rite" not in left and "Reloading.left" not in rite
    assert "Reloading.left" in left or "Reloading.rite" in rite


def test_resumed_virtual_threads_keep_their_callers(anyone, java):
    if java_version(java) < 21 and "SETAE_RUNTIMES" not in os.environ:
        java[0] = max(Path("/usr/lib/jvm").glob("*/bin/java"), key=lambda one: java_version([one]))
    if java_version(java) < 21:
        pytest.skip("virtual threads need a JDK 21")
    profile = anyone.record(*java, "Resumed").profile
    share, paths = impossible_share(profile, ["[frozen Java frames]", "[unreadable Java frame]"])
    assert share < 0.05, paths
    assert any(path.count("Resumed.nap") == 6 and "ForkJoinWorkerThread.run" in path
               for leaf in ("Resumed.a_a", "Resumed.b_a") for path in script_paths(profile, leaf))
    # Perf events' samples count until the timer has taken its first.
    drive, work = (profile.time(name, "running") for name in ("Resumed.drive", "Resumed.work"))
    assert anyone.has_perf or drive > 0.7 * work


@pytest.mark.parametrize("table, lines", [(b"SMAP", {3, 10}), (b"PAMS", set())])
def test_code_that_kotlin_has_inlined_has_the_line_of_its_call(user, java, classes, table, lines):
    code = (classes / "Inlined.class").read_bytes().replace(b"Inlined.java", b"Inlined_1.kt")
    code = code.replace(b"\0\5TABLE", b"\0\x14SourceDebugExtension").replace(b"SMAP", table)
    (user.directory / "Inlined.class").write_bytes(code)
    profile = user.record(*java[:-1], ".", "-Xint", "Inlined").profile
    assert profile.time("Inlined.main", "running")
    assert lines_of(profile, "Inlined.main") - {None, 9 if lines else None} == lines
