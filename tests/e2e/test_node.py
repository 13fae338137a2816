"""Node's frames, among the native ones."""

from pathlib import Path

import pytest

from support.frames import assert_mostly_whole, frames_of
from support.languages import (assert_shares, categories_of, impossible_share, line_of, runtimes,
                               script, script_functions, script_paths)

DESCRIBE_SELF = ("console.log(process.pid); "
                 "console.log(process.execArgv.length, process.env.NODE_OPTIONS); "
                 "(function work() { for (const end = Date.now() + 100; Date.now() < end;); })()")


@pytest.fixture(params=runtimes("node"))
def node(request):
    return request.param


def map_of(recording):
    return Path(f"/tmp/perf-{recording.result.stdout.split()[0]}.map")


def test_shares_files_and_callers(anyone, node):
    source = script(anyone, "shares.js")
    recording = anyone.record(node, source)
    profile = recording.profile
    assert_shares(profile, recording.truth)
    assert_mostly_whole(profile.threads, 0.99)
    assert {path[-2:] for path in script_paths(profile, "nap", "blocked")} == {("main", "nap")}
    assert profile.time("nap", "blocked") > 190
    assert {path[-3:] for path in script_paths(profile, "größe")} == {("main", "each", "größe")}
    assert {(frame.file, frame.line) for frame in frames_of(profile, "spin")} == {
        (str(source), line_of(source, "the spinning function"))}
    assert categories_of(profile, "spin") == {"JavaScript"}


@pytest.mark.parametrize("tier", ["--no-opt --no-sparkplug --no-maglev",
                                  "--always-sparkplug --no-opt --no-maglev",
                                  "--no-turbo-inlining --no-maglev"])
def test_code_without_a_frame_keeps_its_caller(user, node, tier):
    profile = user.record(node, *tier.split(), script(user, "calls.js"), 0.7).profile
    share, paths = impossible_share(profile, ["[truncated]"])
    assert share < 0.01, paths
    assert_mostly_whole(profile.threads, 0.99)


def test_nothing_is_changed_or_left_behind(denied, node):
    recording = denied.record(node, "-e", DESCRIBE_SELF, options=["-q"])
    assert "work" in script_functions(recording.profile)
    assert recording.result.stdout.split()[1:] == ["2", "undefined"]
    assert recording.result.stderr == "" and not map_of(recording).exists()
    assert [path.name for path in denied.directory.iterdir()] == ["profile.json.gz"]


def test_the_users_own_options_and_map_are_left_alone(denied, node):
    recording = denied.record(node, "--perf-basic-prof", "-e", DESCRIBE_SELF)
    map_of(recording).unlink()
    assert list(denied.directory.glob("isolate-*.log"))
    denied.record(node, "--jitless", "-e", DESCRIBE_SELF)


def test_it_runs_where_the_map_cannot_be_written(denied, node):
    block = 'mkdir /tmp/perf-$$.map && exec "$@"'
    recording = denied.record("sh", "-c", block, "sh", node, "-e", DESCRIBE_SELF)
    map_of(recording).rmdir()
    assert recording.profile.time("work", "running") == 0 < recording.profile.time()


def test_native_only_sets_no_flags(denied, node):
    check = "; console.log(require('fs').existsSync(`/tmp/perf-${process.pid}.map`))"
    recording = denied.record(node, "-e", DESCRIBE_SELF + check, options=["--native-only"])
    assert recording.result.stdout.split()[-1] == "false"
    assert not script_functions(recording.profile)


def test_attaching_gives_the_waiting_frames_and_says_so(root, node):
    source = script(root, "dozing.mjs")
    with root.start(node, source) as target:
        try:
            target.stdout.readline()
            result = root.run(root.setae, "record", "-p", target.pid, "-d", "0.6s")
        finally:
            target.kill()
    profile = root.profile()
    assert {path[-4:] for path in script_paths(profile, "dösen", "blocked")} == {
        ("(top level)", "wait", "(anonymous)", "dösen")}
    assert {(frame.file, frame.line) for frame in frames_of(profile, "dösen")} == {
        (str(source), line_of(source, "the dozing function"))}
    assert profile.time("dösen", "blocked") > 500 and profile.time("spin", "running") == 0
    assert result.stderr.count("only waiting threads have JavaScript frames") == 1


def test_the_map_is_not_among_the_programs_files(user, node):
    user.record(node, "-e", "require('fs').writeFileSync('own.txt', 'x')", options=["--io"])
    paths = [row["path"] for row in user.report()["files"]]
    assert any(path.endswith("/own.txt") for path in paths)
    assert not any(path.startswith("/tmp/perf-") for path in paths)
