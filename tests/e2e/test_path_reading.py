"""The critical path and its filters, on profiles whose every edge is known."""

import json
import random

import pytest

from support import pq, structure, synthetic
from support.reading import functions_of, threads_of
from support.synthetic import process, single, thread


def service():
    """
    Two requests. The first waits for a worker, which waits for a child and then sleeps. The second
    waits for something unknown. A decoy is busy throughout, and is joined last.
    """
    main = thread(1, "app", [
        ("main parse", 100), ("main ask futex_wait [blocked]", 500), ("main render", 100),
        ("main fetch read [blocked]", 200), ("main render", 98),
        ("main stop futex_wait [blocked]", 2)],
        markers=[("request", 50, 650), ("request", 700, 950)],
        wakes=[(100, 600, "condition", 2, "done"), (700, 900, "socket", None, "/run/db/socket"),
               (998, 1000, "join", 3, None)])
    worker = thread(2, "worker", [
        ("start idle futex_wait [blocked]", 90), ("start prepare", 50),
        ("start collect read [blocked]", 300), ("start pause nanosleep [blocked]", 150),
        ("start idle futex_wait [blocked]", 400)], 10,
        wakes=[(10, 10, "start", 1, None), (10, 100, "condition", 1, "jobs"),
               (150, 450, "exit", 4, None), (450, 600, "timeout", None, None)])
    decoy = thread(3, "decoy", [("start spin", 995)], 5, wakes=[(5, 5, "start", 1, None)])
    child = single(4, "cc1", [("main compile", 200), ("main compile [starved]", 100)], 150,
                   [(150, 150, "start", 2, None)], ppid=1, exitCode=0, command="cc1 -O2 slow.c")
    return [process(1, "app", [main, worker, decoy], command="app"), child]


STEPS = [(1, 0, 100, "running", "parse", None), (2, 100, 50, "running", "prepare", 1),
         (4, 150, 200, "running", "compile", 2), (4, 350, 100, "starved", "compile", None),
         (2, 450, 150, "blocked", "pause", None), (1, 600, 100, "running", "render", 2),
         (1, 700, 200, "blocked", "fetch", None), (1, 900, 98, "running", "render", None),
         (3, 998, 2, "running", "spin", None)]


@pytest.fixture
def saved(reader):
    return reader.save(synthetic.profile(service()))


def steps_of(report):
    keys = ("tid", "start_ms", "ms", "state", "function", "woken_by")
    return [tuple(step[key] for key in keys) for step in report["critical_path"]["steps"]]


def times_of(report):
    return {tid: thread["recorded_ms"] for tid, thread in threads_of(report).items()}


def test_the_path_follows_wakers_but_not_a_decoy(reader, saved):
    report = reader.report(saved)
    assert steps_of(report) == STEPS
    assert (report["critical_path"]["ms"], report["critical_path"]["explained_ms"]) == (1000, 800)


@pytest.mark.parametrize("words, expected", [
    (["--critical-path"], {1: 498, 2: 200, 3: 2, 4: 300}),
    (["--critical-path", "--from", "120ms", "--to", "300ms"], {2: 30, 4: 150}),
    (["--critical-path", "--process", "cc1", "--state", "running"], {4: 200}),
    (["--path-of", 4], {1: 100, 2: 50, 4: 300}),
    (["--during", "request"], {1: 850}),
    (["--during", "REQ*", "--slowest", 1], {1: 600}),
    (["--during", "request", "--slowest", 1, "--critical-path"], {1: 100, 2: 200, 4: 300}),
    (["--command", "*slow.c*"], {4: 300}),
])
def test_filters_and_their_files(reader, saved, words, expected):
    report = reader.report(saved, *words)
    assert times_of(report) == expected
    part = reader.convert(saved, "part.json", *words)
    assert steps_of(reader.report(part)) == steps_of(report)


@pytest.mark.parametrize("words, status, cause", [
    (["--path-of", "77"], 1, "had the id 77"),
    (["--path-of", "app"], 2, "not a pid"),
    (["--during", "nothing"], 1, "no interval marker matches 'nothing'"),
    (["--slowest", "3"], 2, "--during"),
    (["--during", "request", "--slowest", "0"], 2, "not a number of markers"),
    (["--command", "slow.c"], 1, "no command line matches"),
    (["--path-of", "4", "--thread", "decoy"], 1, "on that path"),
])
def test_bad_filters(reader, saved, words, status, cause):
    assert cause in reader.refusal("report", saved, *words, status=status)


def test_a_file_without_edges_has_no_path(reader):
    path = reader.save(synthetic.server_profile())
    assert reader.report(path)["critical_path"] is None
    assert "no critical path" in reader.refusal("report", path, "--critical-path")


@pytest.mark.parametrize("format", ["firefox", "gecko"])
def test_edges_survive_conversion_and_merging(reader, saved, format):
    other = reader.save(synthetic.profile([single(2, "other", [("main", 1000)])]), "other.json")
    reader.output("merge", other, saved, "-o", "merged.json", "--format", format)
    again = reader.convert("merged.json", "again.json")
    report = reader.report(again, "--path-of", 1)
    assert times_of(report) == pytest.approx({1: 498, 2: 200, 3: 2, 4: 300}, abs=1)
    assert [row["name"] for row in report["markers"]] == ["Wait", "request"]


def test_the_viewer_shows_legs_and_wakers(reader, saved):
    path = reader.convert(reader.convert(saved, "once.json"), "twice.json")
    structure.check_structure(path)
    with pq.load(path) as judge:
        main, worker = (judge.markers(judge.thread(tid=tid)) for tid in (1, 2))

    def fields(marker):
        return {field["label"]: field["formattedValue"] for field in marker["fields"]}

    assert [(m["start"], m["duration"], fields(m)["Came from"])
            for m in worker if m["name"] == "Critical path"] == [
        (100, 50, "app (1)"), (450, 150, "cc1 (4)")]
    [wait] = [fields(m) for m in main if (m["name"], m["start"]) == ("Wait", 100)]
    [wake] = [fields(m) for m in worker if m["name"] == "Wake"]
    assert (wait["Woken by"], wake["Woke"]) == ("worker (2)", "app (1)")
    assert wait["Wake-up"] == wake["Wake-up"]
    threads = json.loads(path.read_text())["threads"]
    assert "/run/db" not in json.dumps([thread["setae"] for thread in threads])


@pytest.mark.parametrize("seed", range(8))
def test_any_edges_give_a_path_that_tiles_the_time(reader, seed):
    """Cycles, wakers that are dead or unborn, and births without a creator."""
    rng = random.Random(seed)
    threads = []
    for tid in range(1, 7):
        start, end = (0, 1000) if tid == 1 else sorted(rng.sample(range(1000), 2))
        times = sorted(rng.choices(range(start, end + 1), k=20))
        kinds = ["exit", "join", "pipe", "start", "timeout"]
        wakes = [(a, b, rng.choice(kinds), rng.choice([None, *range(1, 7)]), None)
                 for a, b in zip(times[::2], times[1::2])]
        threads.append(thread(tid, "t", [("main", end - start)], start, wakes=wakes))
    path = reader.save(synthetic.profile([process(1, "app", threads)]))
    steps = steps_of(reader.report(path))
    assert [step[1] for step in steps] == [0] + [step[1] + step[2] for step in steps[:-1]]
    assert functions_of(reader.report(path, "--critical-path"))["main"] == (1000, 1000)
