"""CPython's frames, among the native ones."""

import signal
from pathlib import Path

import pytest

from support import pq
from support.frames import assert_mostly_whole, frames_of
from support.languages import (assert_shares, categories_of, impossible_share, line_of, lines_of,
                               runtimes, script, script_functions, script_part, script_paths)
from support.structure import check_structure

UNREADABLE = "[unreadable Python frames]"
GIL = "[waiting for the GIL]"


@pytest.fixture(params=runtimes("python3"))
def python(request):
    return request.param


def method_name(profile):
    """Before 3.11, a code object does not know its class."""
    (name,) = script_functions(profile) & {"Parser.parse", "parse"}
    return name


def test_shares_lines_and_callers(anyone, python):
    source = script(anyone, "shares.py")
    recording = anyone.record(python, source)
    profile, truth = recording.profile, recording.truth
    truth[method_name(profile)] = truth.pop("parse")
    assert_shares(profile, truth)
    assert_mostly_whole(profile.threads, 0.99)
    assert profile.time(UNREADABLE) < 0.01 * profile.time()

    assert script_paths(profile, "nap", "blocked") == {("<module shares>", "main", "nap")}
    assert profile.time("nap", "blocked") > 190 and profile.time(GIL) == 0
    assert line_of(source, "the sleeping line") in lines_of(profile, "nap")
    assert line_of(source, "the hot line") in lines_of(profile, "spin")
    assert {frame.file for frame in frames_of(profile, "spin")} == {str(source)}
    assert categories_of(profile, "spin") == {"Python"}

    for stack in {sample.stack for sample in profile.threads[0].samples}:
        if "größe" in stack:  # sorted() lies between the two
            assert stack.index("größe") > stack.index("sort_by_key") + 2
        if "deflate" in stack:
            assert script_part(profile, stack)[-1] == "compress"

    busiest = max(anyone.report()["functions"], key=lambda row: row["running_self_ms"])
    assert busiest["name"] == "spin"
    assert busiest["running_self_ms"] > 0.8 * profile.time("spin", "running")
    assert "nap → " in anyone.run(anyone.setae, "report").stdout


def test_frames_reach_the_viewer_and_the_filters(denied, python):
    source = script(denied, "shares.py")
    profile = denied.record(python, source).profile

    def convert(name, *options):
        result = denied.run(denied.setae, "convert", "-o", name, *options)
        assert result.returncode == 0, result.stderr
        return denied.directory / name

    def folded(*options):
        lines = convert("out.txt", "-f", "folded", *options).read_text().splitlines()
        return {tuple(line.rsplit(" ", 1)[0].split(";")[1:]): int(line.split()[-1])
                for line in lines}

    everything, scripts, native = (folded("--frames", kind) for kind in ("all", "script", "native"))
    assert ("<module shares>", "main", "nap", "[blocked]") in scripts
    assert {name for stack in scripts for name in stack if name[0] != "["} <= script_functions(
        profile)
    assert not any("spin" in stack for stack in native) and any("deflate" in s for s in native)
    for part in (scripts, native):
        assert sum(part.values()) == pytest.approx(sum(everything.values()), rel=0.001)
    refusal = denied.run(denied.setae, "report", "--frames", "python")
    assert refusal.returncode and "choose all, script or native" in refusal.stderr

    gecko = convert("gecko.json", "-f", "gecko")
    for path in (profile.path, gecko):
        check_structure(path)
        with pq.load(path) as reader:
            rows = reader.functions(*reader.threads())
            assert {"spin", "größe"} <= {row["name"] for row in rows}
    convert("back.json.gz", gecko)
    assert script_functions(denied.profile("back.json.gz")) == script_functions(profile)
    assert frames_of(denied.profile("back.json.gz"), "spin")[0].file == str(source)


def test_no_stack_is_impossible(denied, python):
    profile = denied.record(python, script(denied, "calls.py"), 1.5).profile
    assert impossible_share(profile, [UNREADABLE]) == (0, [])
    assert profile.time(UNREADABLE) < 0.01 * profile.time()


def test_names_survive_generated_code_fork_and_sigkill(anyone, python):
    profile = anyone.record(python, script(anyone, "generated.py")).profile
    for name in ("even", "oddd"):
        assert script_paths(profile, f"made_{name}") == {
            ("<module generated>", name, "run", f"made_{name}")}
        assert {frame.file for frame in frames_of(profile, f"made_{name}")} == {f"<{name}>"}
    assert script_paths(profile, "made_deep") == {
        ("<module generated>", *["recurse"] * 301, "run", "made_deep")}


def test_native_only_takes_none(anyone, python):
    profile = anyone.record(python, "-c", "import time; sum(range(2000000)); time.sleep(0.05)",
                            options=["--native-only"]).profile
    assert profile.time("PyEval_EvalCode") > 50 and not script_functions(profile)


def test_attaching_gives_the_waiting_frames_and_says_so(root, python):
    source = ("import threading, time\n"
              "def doze(): print(flush=True); time.sleep(60)\n"
              "threading.Thread(target=doze).start()\n"
              "while True: pass")
    with root.start(python, "-c", source) as target:
        try:
            target.stdout.readline()
            result = root.run(root.setae, "record", "-p", target.pid, "-d", "0.4s")
        finally:
            target.send_signal(signal.SIGKILL)
    profile = root.profile()
    assert profile.time("doze", "blocked") > 300
    assert profile.thread(tid=target.pid).time("<module>", "running") == 0
    assert result.stderr.count("only waiting threads have Python frames") == 1
    assert "only waiting threads" in profile.facts["Missing script frames"]


def test_an_unknown_version_gets_native_frames_and_one_line(ordinary, build):
    result = ordinary.record(build("languages/future_python.c", "-rdynamic"))
    assert result.result.stderr.count("it is not a release of CPython 3.10 to 3.15") == 1
    assert result.profile.time("PyEval_EvalCode") > 0 and not script_functions(result.profile)


def test_a_library_that_is_loaded_late(anyone, python, build):
    ask = "import sysconfig; print(*sysconfig.get_config_vars('LIBDIR', 'LDVERSION'))"
    folder, version = anyone.run(python, "-c", ask).stdout.split()
    library = next(Path(folder).glob(f"**/libpython{version}.so.1.0"), None)
    if not library:
        pytest.skip("this Python comes without a shared library")
    profile = anyone.record(build("languages/embeds_python.c"), library, python,
                            script(anyone, "calls.py"), 0.3).profile
    assert profile.time("drive", "running") == pytest.approx(300, rel=0.1)


def test_waiting_for_the_gil_is_shown_and_its_holder_named(anyone, python):
    recording = anyone.record(python, script(anyone, "contended.py"), 0.7)
    truth = recording.truth
    victim = recording.profile.thread(tid=int(truth["victim"]))
    assert victim.time(GIL) > 0.7 * truth["elapsed"]
    assert {path[-2] for path in script_paths(recording.profile, GIL)} >= {"victim"}
    (finding,) = [found for found in anyone.report()["findings"] if found["kind"] == "gil"]
    assert finding["tid"] == victim.tid
    assert finding["ms"] == pytest.approx(recording.profile.time(GIL, "blocked"), rel=0.01)
    assert f"({truth['hog']:.0f}, " in finding["text"] and "mostly in hog" in finding["text"]


def test_the_stacks_of_allocations_have_python_frames(user, python):
    source = "def hoard(): return [bytes(1 << 20) for _ in range(64)]\nkept = hoard()"
    user.record(python, "-c", source, options=["--memory"])
    (row,) = [row for row in user.report()["memory"]["functions"] if row["name"] == "hoard"]
    assert row["allocated_bytes"] == pytest.approx(64 << 20, rel=0.2)


def test_a_slow_import_is_named_by_its_module(user, python):
    package = user.directory / "site-packages" / "plugins"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("import time\ntime.sleep(0.1)\nfrom . import slow\n")
    (package / "slow.py").write_text("import time\ntime.sleep(0.4)\n")
    (user.directory / "app.py").write_text(
        "import sys\nsys.path.append('site-packages')\nimport plugins\n")
    summary = user.record(python, "-B", "app.py").result.stderr
    assert "<module plugins.slow>" in summary
    waits = {row["caller"]: row["ms"] for row in user.report()["held_up"]
             if row["state"] == "blocked"}
    assert waits["<module plugins.slow>"] > 390 and waits["<module plugins>"] > 90


def test_an_import_that_computes_is_named_by_its_module(user, python):
    (user.directory / "tables.py").write_text(
        "import time\nend = time.process_time() + 0.5\n"
        "[0 for _ in iter(lambda: time.process_time() > end, True) if False]\n")
    (user.directory / "app.py").write_text("import tables\n")
    user.record(python, "-B", "app.py")
    assert user.report()["gains"][0]["name"] == "<module tables>"
    tree = user.run(user.setae, "report").stdout.split("Call tree")[1]
    assert "<module tables>" in tree and "_find_and_load" not in tree


def test_a_deadlock_is_not_idle_but_an_empty_queue_is(user, python):
    user.record(python, script(user, "standstill.py"))
    held_up = [row for row in user.report()["held_up"] if row["state"] == "blocked"]
    assert {row["caller"] for row in held_up if row["ms"] > 500} == {
        "<module standstill>", "credit", "debit"}
    assert " in 2 idle threads" in user.run(user.setae, "report").stdout


def test_threads_have_their_python_names(ordinary, python):
    recording = ordinary.record(python, script(ordinary, "named.py"))
    names = dict(line.split(" ", 1) for line in recording.result.stdout.splitlines())
    assert len(names) == 7
    assert {str(thread.tid): thread.name for thread in recording.profile.threads[1:]} == names
