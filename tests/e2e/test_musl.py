"""Programs with musl, whose libc has no unwind tables, are recorded like any other."""

import os

import pytest

from support.frames import assert_mostly_whole, paths_to
from support.harm import compare, hazard, sampled
from support.running import measurements
from support.tools import run_tool

# The kernel's headers, which musl-gcc does not look for.
KERNEL_HEADERS = ("-idirafter", "/usr/include", "-idirafter",
                  f"/usr/include/{os.uname().machine}-linux-gnu")
NO_TABLES = ("-Os", "-g0", "-s", "-fno-asynchronous-unwind-tables")


@pytest.fixture
def musl(build):
    return lambda source, *flags: build(source, *KERNEL_HEADERS, *flags, compiler="musl-gcc")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the checker follows x86-64's calls")
@pytest.mark.parametrize("flags", [(), ("-static", *NO_TABLES)], ids=["dynamic", "static"])
def test_every_instruction(musl, flags):
    result = run_tool("check_every_step", musl("stepped_library.c", *flags))
    totals = measurements(result.stdout)
    assert totals["steps"] > 10000 and totals["wrong"] == totals["truncated"] == 0, result.stderr


def assert_whole_stacks(profile):
    threads = [thread for thread in profile.threads if thread.name == "stdio_stages"]
    for state in ("running", "blocked"):
        assert_mostly_whole(threads, 0.99, state)
    assert paths_to(profile, "read_all", "blocked") == {("main", "read_all")}
    callers = {path[path.index("sort_texts") + 1] for path in paths_to(profile, "vfprintf")
               if "sort_texts" in path}
    assert callers == {"asprintf"}


def test_stacks_are_whole_and_streams_have_wakers(anyone, musl):
    profile = anyone.record(musl("stdio_stages.c")).profile
    assert_whole_stacks(profile)
    reader = min(profile.threads, key=lambda thread: thread.start)
    waits = [marker.data for marker in reader.named_markers("Wait")]
    wakers = [wait.get("setaeWakeWaker") for wait in waits if wait["setaeWakeCause"] == "pipe"]
    assert None not in wakers and [wakers.count(each) for each in set(wakers)] == [3] * 5
    # Functions without names are told apart by their starts, and not by each address.
    assert len({sample.stack[-1] for thread in profile.threads for sample in thread.samples
                if "asprintf" in sample.stack and "+0x" in sample.stack[-1]}) < 20


def test_a_static_program_has_whole_stacks_under_perf_events(user, musl):
    assert_whole_stacks(user.record(musl("stdio_stages.c", "-static")).profile)


def test_bytes_through_streams_are_counted(denied, musl):
    denied.record(musl("known_files.c"), options=["--io"])
    [row] = [row for row in denied.report()["files"] if row["path"].endswith("/buffered")]
    assert row["read_bytes"] == row["written_bytes"] == 819200


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_streams_behave_as_they_do_alone(denied, build, compiler):
    program = hazard(build, "streams.c", compiler=compiler)
    for options in (("-q",), ("-q", "--io")):
        assert sampled(compare((denied, options), program))


@pytest.mark.parametrize("name, options", [
    ("own_signals", ()), ("masks", ()), ("launches", ()), ("exec_chain", ()), ("jumps", ()),
    ("late_threads", ("--memory=1K", "--io")), ("keeps_errno", ("--memory=1K", "--io"))])
def test_runs_as_it_does_alone(denied, musl, name, options):
    profile = compare((denied, ("-q", *options)), musl(f"hazards/{name}.c"))
    assert profile.time("be_child" if name == "launches" else "sampled_work") > 30
