"""Node's frames, among the native ones."""

import base64
import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.frames import assert_mostly_whole, frames_of
from support.languages import (assert_shares, categories_of, impossible_share, line_of, runtimes,
                               script, script_functions, script_part, script_paths)

WORK = """(function work() {
              for (const end = process.cpuUsage().user + 150e3; process.cpuUsage().user < end;)
                  for (let i = 0, sum = 1; i < 1e6; i++) sum = (sum + i) % 1009;
          })()"""


@pytest.fixture(params=runtimes("node"))
def node(request):
    return request.param


def map_of(recording):
    return Path(f"/tmp/perf-{recording.profile.threads[0].tid}.map")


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


def test_generated_functions_never_get_anothers_name(denied, node):
    profile = denied.record(node, "--expose-gc", "--stress-compaction", "--no-opt", "--no-maglev",
                            script(denied, "generated.js")).profile
    callees = {name for name in script_functions(profile) if name.startswith("callee_")}
    assert len(callees) >= 5
    for callee in callees:
        number = callee.removeprefix("callee_")
        callers = {name for path in script_paths(profile, callee) for name in path[-2:-1]}
        assert callers <= {f"caller_{number}", "[unreadable JavaScript frame]"}
        assert {frame.file for frame in frames_of(profile, callee)} == {f"script_{number}"}


def test_workers_have_their_own_functions(anyone, node):
    start = """
        for (const name of ['left', 'right'])
            new (require('worker_threads').Worker)(`(function ${name}() {
                for (let i = 0, sum = 0; i < 4e7; i++) sum = (sum + i * i) % 1000003;
                Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
            })()`, {eval: true});"""
    profile = anyone.record(node, "-e", start).profile
    found = [[name for name in ("left", "right") if thread.time(name, "running")]
             for thread in profile.threads]
    assert sorted(filter(None, found)) == [["left"], ["right"]]


@pytest.mark.parametrize("tier", ["--liftoff-only", "--no-liftoff"])
def test_webassembly(user, node, tier):
    inlines = "--wasm-inlining " in user.run(node, "--v8-options").stdout
    with user.start(user.setae, "record", "--", node, tier, *["--no-wasm-inlining"] * inlines,
                    script(user, "wasm.js"), stdin=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        assert user.run(user.setae, "ctl", recorder.pid, "save").returncode == 0
        recorder.communicate("\n")
    profile = user.profile()
    [unnamed] = {name for sample in profile.threads[0].samples for name in sample.stack
                 if name.startswith("wasm-function[2]@")}
    for leaf in ("count_down", unnamed, "back"):
        paths = Counter()
        for sample in profile.threads[0].samples:
            if leaf in sample.stack and sample.state == "running":
                paths[script_part(profile, sample.stack)[-3:]] += sample.weight
        assert paths[("drive", "run", leaf)] > 0.6 * paths.total(), paths


def encode(*numbers):
    """A segment of a source map, for numbers below 16."""
    return "".join("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdef"[2 * abs(n) + (n < 0)] for n in numbers)


@pytest.mark.parametrize("form", ["file", "inline", "broken"])
def test_a_source_map_gives_the_original_names_and_files(denied, node, form):
    lines = ["/* größe */ function f(g) { g() }",
             "const h = () => { for (let i = 0, s = 0; i < 2e7; i++) s = (s + i * i) % 1000003 };",
             "function own() { f(h) } own()"]
    text = json.dumps({
        "version": 3, "sourceRoot": "../src", "sources": ["first.ts", "second.ts"],
        "names": ["applyRule", "priceRows"],
        "mappings": f"{encode(12, 0, 4, 0)},{encode(9, 0, 0, 9, 0)};{encode(6, 1, 3, -3, 1)};"})
    built = denied.directory / "built"
    built.mkdir()
    (built / "out.map").write_text(text[:-20] if form == "broken" else text)
    inline = "data:application/json;base64," + base64.b64encode(text.encode()).decode()
    lines.append(f"//# sourceMappingURL={inline if form == 'inline' else 'out.map'}\n")
    (built / "out.js").write_text("\r\n".join(lines))
    profile = denied.record(node, "--no-opt", "--no-maglev", built / "out.js").profile
    expected = {"own": ("built/out.js", 3)} | (
        {"f": ("built/out.js", 1), "h": ("built/out.js", 2)} if form == "broken" else
        {"applyRule": ("src/first.ts", 5), "priceRows": ("src/second.ts", 8)})
    for name, (file, line) in expected.items():
        assert {(frame.file, frame.line) for frame in frames_of(profile, name)} == {
            (str(denied.directory / file), line)}


def test_nothing_is_changed_and_no_file_is_written(denied, node):
    """The tag is a hash of V8's flags, against which it checks code caches and snapshots."""
    describe = """console.log(v8.cachedDataVersionTag(), fs.readdirSync('/proc/self/fd').length,
                              fs.existsSync(`/tmp/perf-${process.pid}.map`))"""
    plain = denied.run(node, "-e", describe).stdout
    result = denied.record(node, "-e", describe, options=["-q"]).result
    assert (result.stdout, result.stderr) == (plain, "")
    assert [path.name for path in denied.directory.iterdir()] == ["profile.json.gz"]


@pytest.mark.parametrize("option", ["--jitless", "--perf-basic-prof"])
def test_the_users_own_options(denied, node, option):
    recording = denied.record(node, option, "-e", WORK)
    assert map_of(recording).exists() == (option == "--perf-basic-prof")
    map_of(recording).unlink(missing_ok=True)
    assert recording.profile.time("work", "running") > 0


def test_without_the_timer_the_users_own_map_names_running_code(root, node):
    recording = root.record(node, "--perf-basic-prof", "--interpreted-frames-native-stack",
                            "--no-opt", "--no-sparkplug", "--no-maglev", script(root, "calls.js"),
                            0.5, options=["--engine", "perf"])
    map_of(recording).unlink()
    share, paths = impossible_share(recording.profile, ["[truncated]"])
    assert share < 0.05, paths


def test_native_only(denied, node):
    assert not script_functions(denied.record(node, "-e", WORK, options=["--native-only"]).profile)


def test_a_process_that_is_gone_before_the_recorder_looks(denied, node):
    source = denied.directory / "brief.js"
    source.write_text(f"process.kill(+process.argv[2], 'SIGSTOP');\n{WORK}")
    profile = denied.record("sh", "-c", '"$@" $PPID; kill -CONT $PPID', "sh", node, source).profile
    assert {(frame.file, frame.line) for frame in frames_of(profile, "work")} == {(str(source), 2)}


def test_another_engine_gets_a_line_that_says_so(denied, build):
    result = denied.record(build("languages/other_javascript.c", "-rdynamic")).result
    assert " ".join(result.stderr.split()).count("not Electron, Deno or Bun") == 1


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
