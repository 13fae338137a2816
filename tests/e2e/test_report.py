"""`setae report` as text and as JSON, on profiles whose every figure is known."""

import os
import pty
import random
import re
import subprocess
import unicodedata

import pytest

from support import pq, synthetic
from support.reading import functions_of, threads_of


@pytest.fixture
def server(reader):
    return reader.save(synthetic.server_profile())


def line_with(text, *words):
    """The cells of the first line that has all these words."""
    line = next(line for line in text.splitlines() if all(word in line for word in words))
    return re.split(r"\s{2,}", line.strip())


def test_json_has_the_true_figures(reader, server):
    report = reader.report(server)
    assert (report["schema"], report["duration_ms"], report["engine"]) == (1, 1000, "perf")
    assert [(p["pid"], p["ppid"], p["name"], p["nice"], p["exit_code"], p["exit_signal"])
            for p in report["processes"]] == [(100, 1, "server", 0, 0, None),
                                              (200, 100, "indexer", 19, None, 9)]
    keys = ("lifetime_ms", "running_ms", "blocked_ms", "starved_ms", "throttled_ms", "stopped_ms")
    assert {tid: [thread[key] for key in keys] for tid, thread in threads_of(report).items()} == {
        100: [1000, 600, 400, 0, 0, 0], 101: [500, 200, 300, 0, 0, 0],
        200: [600, 100, 0, 500, 0, 0]}
    rows = [row for p in synthetic.server_processes() for t in p["threads"] for row in t["rows"]]
    assert functions_of(report) == synthetic.self_and_total(rows)
    assert [(f["kind"], f["pid"], f["tid"], f["ms"]) for f in report["findings"]] == [
        ("starved", 200, 200, 500)]
    assert [tuple(wait.values()) for wait in report["waits"]] == [
        ("starved", "index", None, 500, 0), ("blocked", "rest", "nanosleep", 400, 0),
        ("blocked", "work", "pthread_mutex_lock", 300, 0)]


def test_a_wait_belongs_to_the_caller_of_the_standard_library(reader):
    stack = "main take std::mutex::lock __gthread_mutex_lock pthread_mutex_lock [blocked]"
    path = reader.save(synthetic.profile([synthetic.single(1, "app", [(stack, 10)])]))
    assert [(wait["caller"], wait["call"]) for wait in reader.report(path)["waits"]] == [
        ("take", "std::mutex::lock")]


def test_pooled_and_whole_reading_agree(reader):
    """Without a filter, long tables take short cuts and like processes share their samples."""
    rng = random.Random(1)
    stacks = [["main", *rng.choices("abc", k=rng.randrange(9)), *rng.choice([[], ["[blocked]"]])]
              for _ in range(200)]
    processes = [synthetic.single(pid, rng.choice(["cc", "ld"]), [
        (rng.choice(stacks), rng.randrange(1, 64) / 8) for _ in range(700)]) for pid in range(1, 7)]
    content = synthetic.profile(processes)
    assert content["shared"]["stackTable"]["length"] > 256
    path = reader.save(content)
    pooled, whole = reader.report(path), reader.report(path, "--to", "1h")
    rows = [row for process in processes for row in process["threads"][0]["rows"]]
    assert functions_of(pooled) == functions_of(whole) == synthetic.self_and_total(rows)
    for key in ("processes", "waits", "call_tree", "inverted_call_tree", "coverage"):
        assert pooled[key] == whole[key]


def test_marker_percentiles(reader, server):
    requests, ticks = reader.report(server)["markers"]
    assert requests == {"name": "request", "count": 100, "total_ms": 5050, "median_ms": 50,
                        "p90_ms": 90, "p99_ms": 99, "max_ms": 100}
    assert (ticks["count"], ticks["total_ms"], ticks["median_ms"]) == (1, None, None)


def test_call_trees(reader, server):
    report = reader.report(server, "--min-percent", "12%")
    assert [tuple(node.values()) for node in report["call_tree"]] == [
        (0, "server", 1500), (1, "main", 1000), (2, "rest", 400), (3, "nanosleep", 400),
        (4, "[blocked]", 400), (2, "parse", 300), (1, "start", 500), (2, "work", 500),
        (3, "pthread_mutex_lock", 300), (4, "futex_wait", 300), (5, "[blocked]", 300),
        (0, "indexer", 600), (1, "main", 600), (2, "index", 600), (3, "[starved]", 500)]
    assert [tuple(node.values()) for node in report["inverted_call_tree"]] == [
        (0, "[blocked]", 700), (1, "nanosleep", 400), (2, "rest", 400), (3, "main", 400),
        (1, "futex_wait", 300), (2, "pthread_mutex_lock", 300), (3, "work", 300),
        (4, "start", 300), (0, "[starved]", 500), (1, "index", 500), (2, "main", 500)]


def test_text_has_each_section_once(reader, server):
    text = reader.output("report", server)
    titles = ["Findings", "Waiting, by caller", "Running, by function", "Processes", "Markers",
              "Call tree", "Coverage"]
    pattern = "^(" + "|".join([*titles, "Inverted call tree"]) + ")"
    assert re.findall(pattern, text, re.MULTILINE) == titles
    assert "Inverted call tree" in reader.output("report", server, "--inverted")
    assert line_with(text, "indexer (200)", "SIG") == [
        "indexer (200)", "600 ms", "100 ms", "0 ms", "500 ms", "SIGKILL"]
    assert "\n    indexer (200)" in text and "\n  server (100)" in text
    assert line_with(text, "walk") == ["250 ms", "27.8%", "250 ms", "walk", "app"]
    assert line_with(text, "rest →") == ["400 ms", "blocked", "rest → nanosleep"]


def test_like_processes_share_a_row(reader):
    processes = [synthetic.single(1, "make", [("main", 1000)], exitCode=2)]
    for n in range(300):
        processes += [
            synthetic.single(1000 + n, "gcc", [("main", 2)], n, ppid=1, exitCode=int(n < 3)),
            synthetic.single(2000 + n, "cc1", [("main", 1)], n, ppid=1000 + n, exitCode=0)]
    path = reader.save(synthetic.profile(processes))
    text = reader.output("report", path)
    assert line_with(text, "× gcc") == ["300 × gcc", "600 ms", "600 ms", "0 ms", "0 ms", "3 failed"]
    assert "\n      300 × cc1 " in text and len(text.splitlines()) < 30
    assert reader.output("report", path, "--limit", 0).count(" cc1 (") == 300


def test_like_threads_share_a_row_but_the_main_one_stands_alone(reader):
    names = ["app"] * 5 + [f"worker {n}" for n in range(8, 12)]
    threads = [synthetic.thread(tid, name, [("main", 10)]) for tid, name in enumerate(names, 1)]
    text = reader.output("report", reader.save(synthetic.profile(
        [synthetic.process(1, "app", threads)])))
    assert re.findall(r"· (.*?)  ", text) == ["app (1)", "4 × app", "4 × worker *"]


@pytest.mark.parametrize("words, expected", [
    (["--process", "indexer"], {200: 600}),
    (["--process", "200, 100", "--thread", "WORK*"], {101: 500}),
    (["-t", "100", "-t", "ind?xer"], {100: 1000, 200: 600}),
    (["--state", "running"], {100: 600, 101: 200, 200: 100}),
    (["--state", "Waiting"], {100: 400, 101: 300, 200: 500}),
    (["--from", "250ms", "--to", "0.45"], {100: 200, 101: 200, 200: 150}),
    (["--from", "650 ms", "--state", "blocked,starved"], {100: 50, 200: 250}),
])
def test_filters(reader, server, words, expected):
    threads = threads_of(reader.report(server, *words))
    assert {tid: thread["recorded_ms"] for tid, thread in threads.items()} == expected


def test_findings_follow_the_filters(reader, server):
    assert reader.report(server, "--process", "server")["findings"] == []
    assert "whole recording" in reader.report(server, "--to", "0.5")["findings"][0]["text"]


@pytest.mark.parametrize("words, status, cause", [
    (["--process", "nobody"], 1, "no process matches 'nobody'"),
    (["--thread", "serv"], 1, "no thread matches 'serv'"),
    (["--from", "5s"], 1, "only 1.00 s long"),
    (["--thread", "worker", "--from", "900ms"], 1, "alive"),
    (["--state", "asleep"], 2, "'asleep' is not a state"),
    (["--from", "2", "--to", "1"], 2, "later than"),
    (["--from", "soon"], 2, "'soon'"),
    (["--limit", "-1"], 2, "--limit"),
    (["--min-percent", "lots"], 2, "not a percentage"),
    (["--html", "missing/page.html"], 1, "No such file"),
    (["--html", "run.json.gz"], 2, "named like a profile"),
    (["--html", "--json"], 2, "--html needs a value"),
    (["second.json"], 2, "one file"),
])
def test_bad_options(reader, server, words, status, cause):
    assert cause in reader.refusal("report", server, *words, status=status)


@pytest.mark.parametrize("words", [[], ["--json"]])
def test_a_full_disk_is_an_error(reader, server, words):
    with open("/dev/full", "w") as full:
        result = reader.run("report", server, *words, stdout=full)
    assert result.returncode == 1 and b"No space left" in result.stderr


def on_terminal(reader, path, columns, **env):
    master, slave = pty.openpty()
    subprocess.run(["stty", "cols", str(columns)], stdin=slave, check=True)
    with subprocess.Popen([reader.setae, "report", path], stdout=slave,
                          **reader.options({"TERM": "xterm", **env})):
        os.close(slave)
        chunks = []
        with pytest.raises(OSError):
            while True:
                chunks.append(os.read(master, 65536))
    os.close(master)
    return b"".join(chunks).decode().replace("\r\n", "\n")


def test_text_fits_the_terminal_and_honours_no_color(reader):
    path = reader.save(synthetic.awkward_profile())
    plain = on_terminal(reader, path, 50, NO_COLOR="1")
    colored = on_terminal(reader, path, 50)
    assert colored != plain == re.sub(r"\x1b\[\d+m", "", colored)
    widths = [sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line)
              for line in plain.splitlines()]
    assert max(widths) == 50


def test_names_stay_text(reader):
    path = reader.save(synthetic.awkward_profile())
    for text in (reader.output("report", path), reader.run("diff", path, reader.save(
            synthetic.server_profile(), "other.json"), stderr=subprocess.STDOUT).stdout.decode()):
        assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)
        assert r"\x1b]0;title\x07" in text
    assert [p["name"] for p in reader.report(path)["processes"]] == synthetic.AWKWARD_NAMES


@pytest.mark.parametrize("version", [34, 35, 36])
def test_firefox_profile(reader, version):
    path = reader.save(synthetic.firefox_profile(version))
    report = reader.report(path)
    assert [(t["name"], t["samples"], t["running_ms"]) for t in threads_of(report).values()] == [
        ("GeckoMain", 250, None), ("Compositor", 100, None), ("GeckoMain", 75, None)]
    assert (report["engine"], report["coverage"], report["processes"][0]["nice"]) == (None,) * 3
    assert report["gaps"] == [{"pid": 20, "tid": 20, "start_ms": 296, "ms": 500, "cpu_ms": 480}]
    assert functions_of(report)["fib"] == (300, 300)
    assert [(m["name"], m["count"], m["total_ms"]) for m in report["markers"]] == [("Paint", 1, 30)]
    assert line_with(reader.output("report", path), "GeckoMain (20)")[:2] == ["500 ms", "480 ms"]
    assert "no thread states" in reader.refusal("report", path, "--state", "running")


def test_firefox_profile_agrees_with_mozillas_reader(reader):
    path = reader.save(synthetic.firefox_profile())
    ours = {(str(p["pid"]), p["name"], t["tid"], t["samples"])
            for p in reader.report(path)["processes"] for t in p["threads"]}
    with pq.load(path) as judge:
        assert ours == {(t["pid"], t["processName"], t["tid"],
                         sum(f["selfSamples"] for f in judge.functions(t)))
                        for t in judge.threads()}


def test_firefox_addresses_are_named_only_by_the_matching_file(reader, build):
    program = build("two_phases.c", "-Wl,--build-id=0x" + "ab" * 20)
    symbols = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    offset = int(re.search(r"(\w+) [tT] compute$", symbols, re.MULTILINE)[1], 16)

    def report_with(build_id):
        library = {"start": 0x10000000, "end": 0x20000000, "offset": 0, "name": program.name,
                   "path": str(program), "codeId": build_id}
        content = synthetic.firefox_profile(libs=[library], leaf=hex(0x10000000 + offset))
        return reader.output("report", reader.save(content))

    matching, other = report_with("ab" * 20), report_with("cd" * 20)
    assert line_with(matching, "compute")[2] == "1.00 s" and "build id" not in matching
    assert "compute" not in other and f"two_phases+{offset:#x}" in other
    assert "build id of two_phases" in other
