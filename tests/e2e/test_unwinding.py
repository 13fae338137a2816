"""Stacks are right, whatever built the program and wherever it is stopped."""

import os

import pytest

from support.frames import assert_mostly_whole, frames, paths_to
from support.running import WORKLOADS, measurements
from support.tools import run, run_tool

FRAME_POINTERS = ["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]
LAYOUTS = [[f"-fuse-ld={linker}", position]
           for linker in ("bfd", "gold", "lld", "mold") for position in ("-pie", "-no-pie")]
BUILDS = [*LAYOUTS, ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"], FRAME_POINTERS]


def assert_call_shapes(recording):
    profile = recording.profile
    assert paths_to(profile, "leaf") == {("main", "outer", "inlined", "leaf")}
    assert {path[:2] for path in paths_to(profile, "handler")} == {("main", "interrupted")}
    assert paths_to(profile, "reads_clock") == {("main", "reads_clock")}
    assert "[vdso]" in {frame.library for frame in frames(profile)}
    for function in ("sleeps_in_fixed_frame", "sleeps_in_variable_frame"):
        assert paths_to(profile, function, "blocked") == {("main", function)}
    assert_mostly_whole(profile.threads, 0.98)


@pytest.mark.parametrize("flags", BUILDS, ids=" ".join)
def test_every_kind_of_frame(ordinary, build, flags):
    assert_call_shapes(ordinary.record(build("call_shapes.c", *flags)))


def test_perf_events_do_not_show_the_timers_handler(user, build):
    """At this rate, several samples land in it."""
    profile = user.record(build("call_shapes.c"), options=["-F", "10000"]).profile
    assert paths_to(profile, "leaf") == {("main", "outer", "inlined", "leaf")}
    assert paths_to(profile, "reads_clock") == {("main", "reads_clock")}


def test_static_program(user, build):
    assert_call_shapes(user.record(build("call_shapes.c", "-static")))


def test_clang_with_frame_pointers(ordinary, build):
    assert_call_shapes(ordinary.record(build("call_shapes.c", *FRAME_POINTERS, compiler="clang")))


def test_debug_frame_in_separate_file(user, build):
    program = user.directory / "program"
    built = build("call_shapes.c", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", built, f"{program}.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", built, program)
    assert_call_shapes(user.record(program))


def test_stack_deeper_than_the_copy_is_completed(anyone, build):
    profile = anyone.record(build("deep_stack.c")).profile
    assert paths_to(profile, "leaf", "running") == {("main", "caller", *["descend"] * 100, "leaf")}


def test_deep_frame_with_two_callers_is_marked_once_both_are_seen(ordinary, build):
    [thread] = ordinary.record(build("deep_stack.c"), "turns").profile.threads
    deep = [s.stack for s in thread.samples if s.state == "running" and "descend" in s.stack]
    assert {stack[:2] for stack in deep[len(deep) // 2:] if "leaf" in stack} == {
        ("[truncated]", "descend")}


def test_callers_of_a_deep_helper_are_told_apart_by_what_it_calls(user, build):
    profile = user.record(build("deep_stack.c"), "helper").profile
    for leaf, client in (("leaf", "first_client"), ("other_leaf", "second_client")):
        paths = paths_to(profile, leaf, "running")
        assert {path[1] for path in paths if path[0] != "[truncated]"} == {client}


def test_libraries_that_take_turns_at_one_address(anyone, build):
    names = ("first_work", "second_work")
    plugins = [build("plugin.c", "-shared", "-fPIC", f"-DWORK={name}") for name in names]
    recording = anyone.record(build("plugin_host.c"), *plugins)
    assert recording.truth["address1"] == recording.truth["address2"]
    profile = recording.profile
    for number, name in enumerate(names, 1):
        assert paths_to(profile, name) == {("main", "plugin_run", name)}
        assert profile.time(name, "running") > recording.truth[f"cpu{number}"] / 2
    samples = profile.threads[0].samples
    first, second = ([s.time for s in samples if name in s.stack] for name in names)
    assert max(first) < min(second)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the checker follows x86-64's calls")
@pytest.mark.parametrize("flags", [*BUILDS, ["-static"], ["-fcf-protection", "-Wl,-z,ibtplt"]],
                         ids=" ".join)
def test_every_instruction(build, flags):
    result = run_tool("check_every_step", build("stepped.c", *flags))
    totals = measurements(result.stdout)
    assert totals["steps"] > 500 and totals["wrong"] == totals["truncated"] == 0, result.stderr


def compiler_command(directory):
    source = directory / "names.ii"
    run("g++", "-E", WORKLOADS / "names.cc", "-o", source)
    compiler = run("g++", "-print-prog-name=cc1plus").stdout.strip()
    return [compiler, "-quiet", "-O2", source, "-o", directory / "names.s"]


REAL_PROGRAMS = {
    "python3": lambda _: ["/usr/bin/python3", "-c",
                          "import json\nwhile True: json.loads(json.dumps([{'a': 1}] * 999))"],
    "sqlite3": lambda _: ["sqlite3", ":memory:", "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL "
                          "SELECT x + 1 FROM c) SELECT count(DISTINCT randomblob(2)) FROM c"],
    "cc1plus": compiler_command,
}


@pytest.mark.parametrize("program", REAL_PROGRAMS)
def test_real_programs_against_libdw(tmp_path, program):
    result = run_tool("compare_with_libdw", 300, *REAL_PROGRAMS[program](tmp_path))
    totals = measurements(result.stdout)
    assert totals["frames"] > 5 * totals["stops"] > 0
    assert totals["different"] == totals["recovered_wrongly"] == 0, result.stderr
    assert totals["whole"] >= 0.99 * (totals["stops"] - totals["cut_without_table"]), result.stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the workload is in x86-64's assembly")
def test_stack_is_whole_where_libdw_skips_a_caller(ordinary, build):
    program = build("bare_leaf.c", *FRAME_POINTERS)
    result = run_tool("compare_with_libdw", 100, program)
    totals = measurements(result.stdout)
    assert totals["whole"] == totals["stops"] and totals["different"] == 0, result.stderr
    profile = ordinary.record("timeout", "0.2", program, status=124).profile
    assert paths_to(profile, "spin") == {("main", "caller", "spin")}


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the paths are x86-64's")
@pytest.mark.parametrize("binary", ["/usr/lib/x86_64-linux-gnu/libsqlite3.so.0",
                                    "/usr/lib/x86_64-linux-gnu/libm.so.6",
                                    "/usr/aarch64-linux-gnu/lib/libm.so.6"])
def test_instructions_give_the_frames_that_the_tables_give(binary):
    result = run_tool("compare_with_tables", binary)
    totals = measurements(result.stdout)
    count = totals["instructions"]
    assert count > 50000 and totals["misplaced"] < 0.1 * count
    assert totals["wrong"] < 0.001 * count and totals["unknown"] < 0.01 * count, result.stderr
