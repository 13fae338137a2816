"""Peak resident memory, and --memory."""

import ctypes.util
import json
import os
import re
import shutil

import pytest

from support import pq
from support.exports import pprof
from support.running import WORKLOADS

MIB = 1 << 20

# In MiB: allocated, live at the end, and live at the peak of its process.
KNOWN = {
    "kept": (64, 64, 64),
    "churned": (512, 0, 0),
    "flooded": (40000, 0, 0),
    "spike": (128, 0, 128),
    "made_with_new": (32, 16, 16),
    "aligned": (16, 8, 8),
    "in_libc": (16, 16, 16),
    "grown": (12, 8, 8),
    "handed_over": (32, 0, 0),
    "mapped": (24, 14, 14),
    "before_fork": (8, 8, 8),
    "before_kill": (4, 4, 4),
    "before_exec": (4, 0, 4),
}


def in_mib(report):
    return {row["name"]: tuple(row[f"{key}_bytes"] / MIB for key in ("allocated", "live", "peak"))
            for row in report["memory"]["functions"]}


def assert_known_bytes(report):
    found = in_mib(report)
    for name, expected in KNOWN.items():
        assert found[name] == pytest.approx(expected, rel=0.15), name
    assert report["memory"]["unseen"] == []
    assert report["memory"]["live_bytes"] / MIB == pytest.approx(138, rel=0.05)


@pytest.fixture
def known_bytes(build):
    return build("memory/known_bytes.cc")


def test_known_bytes_are_found_by_function(anyone, known_bytes):
    anyone.record(known_bytes, options=["--memory=128K"])
    assert_known_bytes(anyone.report())


@pytest.mark.parametrize("allocator", ["jemalloc", "mimalloc", "tcmalloc_minimal"])
def test_another_allocator_counts_each_byte_once(denied, known_bytes, allocator):
    denied.record(known_bytes, options=["--memory=128K"],
                  env={"LD_PRELOAD": ctypes.util.find_library(allocator)})
    assert_known_bytes(denied.report())


def test_an_allocator_beside_malloc_is_seen_by_its_own_names(denied, build):
    program = build("memory/second_allocator.c", "-Wl,--no-as-needed", "-lc", "-l:libmimalloc.so.2")
    denied.record(program, options=["--memory=128K"])
    report = denied.report()
    found = in_mib(report)
    assert found["keeps"][:2] == pytest.approx((48, 32), rel=0.25)
    assert found["frees"][:2] == pytest.approx((32, 0), rel=0.15)
    assert report["memory"]["unseen"] == []


def test_a_region_has_its_own_name_and_the_rest_is_stated(anyone, build):
    summary = anyone.record(build("memory/regions.c"), "static", options=["--memory"]).result.stderr
    report = anyone.report()
    found = in_mib(report)
    assert found["[heap of regions]"][1:] == pytest.approx((48, 48), rel=0.1)
    assert found["main"][1] == found["remaps"][1] == 16 and found["maps_a_page"][1] == 0
    assert "happens_to_reserve" not in found
    assert "[heap of regions]" in report["memory"]["unseen"][0]["reason"]
    unexplained = report["memory"]["unexplained_bytes"] / MIB
    assert unexplained == pytest.approx(64, abs=8)
    sentence = re.search(r"([\d.]+) MiB of the \d+ MiB resident in regions .\d+. is unex", summary)
    assert float(sentence[1]) == pytest.approx(unexplained, abs=0.1)


def test_mapped_files_and_what_a_child_inherits_are_not_unexplained(denied, build):
    summary = denied.record(build("memory/regions.c"), options=["--memory"]).result.stderr
    assert denied.report()["memory"]["unexplained_bytes"] == 0 and "unexplained" not in summary


@pytest.mark.parametrize("name, command", [
    ("[V8 heap]", ["node", "-e", "const kept = []; for (let i = 0; i < 100000; i++) "
                   "kept.push(new Array(128).fill(i)); setTimeout(process.exit, 300)"]),
    ("[Java heap]", ["java", "-Xms1g", "-XX:+UseSerialGC", "Keeps.java"])])
def test_a_collectors_heap_goes_by_its_name(denied, name, command):
    shutil.copy(WORKLOADS / "memory/Keeps.java", denied.directory)
    summary = denied.record(*command, options=["--memory"]).result.stderr
    assert f"To see inside {name}, take a heap" in summary
    report = denied.report()
    top = max(report["memory"]["functions"], key=lambda row: row["peak_bytes"])
    assert top["name"] == name and name in report["memory"]["unseen"][0]["reason"]
    assert 95 * MIB < top["peak_bytes"] < report["processes"][0]["peak_rss_bytes"]


def test_every_format_has_the_same_bytes(user, known_bytes, reader):
    path = user.record(known_bytes, options=["--memory", "--engine", "perf"]).profile.path
    found = in_mib(reader.report(path))
    assert found["kept"] == pytest.approx(KNOWN["kept"], rel=0.02)
    [change] = [row for row in json.loads(reader.output("diff", "--json", path, path))["allocated"]
                if row["name"] == "spike"]
    assert change["self_bytes"] == {"before": 128 * MIB, "after": 128 * MIB}
    gecko = reader.convert(path, "gecko.json", "--format", "gecko")
    assert in_mib(reader.report(gecko))["mapped"] == found["mapped"]

    for column, measure in enumerate(["allocated", "live", "peak"]):
        folded = reader.convert(path, "out.folded", "--measure", measure).read_text().splitlines()
        for name in ("kept", "spike", "churned"):
            total = sum(int(line.split()[-1]) for line in folded if f";main;{name}" in line)
            assert total / MIB == pytest.approx(found[name][column]), (measure, name)
    assert "<title>spike (128 MiB" in reader.convert(path, "o.svg", "--measure", "peak").read_text()
    for options, kind in [(["--measure", "live"], []), ([], ["-sample_index=inuse_space"])]:
        top = pprof(reader.convert(path, "out.pb.gz", *options), "-top", "-unit=MB", *kind)
        assert "Type: inuse_space" in top
        assert float(re.search(r"([\d.]+)MB +\S+% +kept$", top, re.M)[1]) == found["kept"][1]

    for file in (path, gecko):
        with pq.load(file) as judge:
            thread = judge.threads()[0]["threadHandle"]
            for column, kind in enumerate(["allocations", "retained-allocations"]):
                rows = judge.query("thread", "functions", "--thread", thread, "--limit", 0,
                                   "--strategy", f"native-{kind}")["functions"]
                judged = {row["name"]: row["totalSamples"] / MIB for row in rows}
                for name in ("kept", "churned"):
                    assert judged.get(name, 0) == pytest.approx(found[name][column]), kind


def test_steady_growth_is_a_finding_and_a_sudden_one_is_not(denied, build):
    program = build("memory/grows.c")
    summary = denied.record("sh", "-c", f"{program} & {program} at-once; wait").result.stderr
    report = denied.report()
    steady, sudden = sorted((p for p in report["processes"] if p["name"] == "grows"),
                            key=lambda process: len(process["command"]))
    [finding] = [f for f in report["findings"] if f["kind"] == "memory-growth"]
    assert finding["pid"] == steady["pid"] and "--memory" in finding["text"]
    for process in (steady, sudden):
        assert process["peak_rss_bytes"] / MIB == pytest.approx(152, abs=3)
    assert re.search(r"Memory +15\d MiB resident at most, in grows", summary)
    assert report["memory"] is None

    summary = denied.record(program, options=["--memory"]).result.stderr
    assert re.search(r"150 MiB +150 MiB +150 MiB +cache_insert", summary)
    assert "cache_insert held 150 MiB" in summary


def test_a_short_process_has_its_own_peak_and_not_its_parents(anyone):
    script = "import subprocess; kept = b'x' * (64 << 20); subprocess.run('true')"
    anyone.record("python3", "-c", script)
    peaks = {p["name"]: p["peak_rss_bytes"] / MIB for p in anyone.report()["processes"]}
    assert peaks["python3"] > 64 and 0 < peaks["true"] < 8


def test_a_live_block_keeps_its_stack_when_history_is_dropped(denied, build, reader):
    program = build("memory/old_block.c")
    profile = denied.record(program, options=["--memory", "--last", "300ms"]).profile
    assert profile.start > 500 and len(profile.threads) == 1
    assert in_mib(denied.report())["early"] == (0, 32, 32)

    path = denied.record(program, options=["--memory"]).profile.path
    whole, late = in_mib(reader.report(path)), in_mib(reader.report(path, "--from", "0.5s"))
    assert whole["early"] == (32, 32, 32) and late["early"] == (0, 32, 32)
    assert 0 < late["busy"][0] < whole["busy"][0]
    main = reader.report(path)["processes"][0]["pid"]
    assert "early" not in in_mib(reader.report(path, "--thread", main))


@pytest.mark.parametrize("flags, reason", [((), "a malloc of its own"), (("-static",), "static")])
def test_an_allocator_that_cannot_be_seen_is_named_and_not_zero(user, build, flags, reason):
    program = build("memory/old_block.c" if flags else "memory/own_malloc.c", *flags)
    summary = user.record(program, options=["--memory"]).result.stderr
    memory = user.report()["memory"]
    assert "cannot be seen" in summary and memory["allocated_bytes"] is None
    assert reason in memory["unseen"][0]["reason"]
    refusal = user.run(user.setae, "convert", "-o", "out.svg", "--measure", "live")
    assert refusal.returncode == 1 and "no allocator could be seen" in refusal.stderr


def test_a_linked_program_and_its_later_plugin(denied, build):
    plugin = build("memory/linked.c", "-DPLUGIN", "-shared", "-fPIC")
    assert denied.run(build("memory/linked.c", library=True), plugin).returncode == 0
    found = in_mib(denied.report())
    assert found["keep"] == found["loading"] == (16, 8, 8)


@pytest.mark.parametrize("allocator", [None, "jemalloc", "tcmalloc_minimal"])
def test_failing_allocations_fail_as_they_would_have(denied, build, allocator):
    program = build("hazards/out_of_memory.cc")
    env = {"LD_PRELOAD": ctypes.util.find_library(allocator)} if allocator else {}
    alone = denied.run(program, env=env)
    assert "bad_alloc" in alone.stdout and "exhausted" in alone.stdout
    assert denied.record(program, options=["--memory=1"], env=env).result.stdout == alone.stdout


def test_python_and_a_compile_give_the_same_output(user):
    (user.directory / "a.c").write_text("#include <stdio.h>\nint main(void) { puts(\"hi\"); }\n")
    script = "import json; kept = [bytes(1000) for _ in range(50000)]; print(json.dumps(len(kept)))"
    command = ["sh", "-c", f"gcc -O2 -S -o - a.c && python3 -c '{script}'"]
    recording = user.record(*command, options=["--memory=16K", "--io"])
    assert recording.result.stdout == user.run(*command).stdout
    python = json.loads(user.run(user.setae, "report", "--json", "-p", "python3").stdout)["memory"]
    assert 50e6 < python["peak_bytes"] < 60e6 and python["unseen"] == []
    [source] = [row for row in user.report()["files"] if row["path"].endswith("/a.c")]
    assert source["read_bytes"] == (user.directory / "a.c").stat().st_size
    with pq.load(recording.profile.path) as judge:
        assert {"cc1", "python3"} <= {process["name"] for process in judge.processes()}


@pytest.mark.parametrize("words, message", [
    (["--memory=0", "true"], "no size at all"),
    (["--memory=lots", "true"], "--memory: "),
    (["--memory=2G", "true"], "1GiB"),
    (["--memory", "-p", os.getpid()], "--memory needs a command"),
    (["--io", "-p", os.getpid()], "--io needs a command"),
])
def test_bad_options_are_refused(reader, words, message):
    assert message in reader.refusal("record", *words, status=125)
