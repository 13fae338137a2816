"""`setae diff`."""

import json
import random
import re

import pytest

from support import synthetic


def run_of(reader, name, parse, sleep, extra=(), **facts):
    rows = [("main parse", parse), ("main rest nanosleep [blocked]", sleep), *extra]
    return reader.save(synthetic.profile([synthetic.single(1, "app", rows, **facts)]), name)


def test_changes_by_function(reader):
    before = run_of(reader, "a.json", 100, 400, [("main steady", 50), ("main gone", 20)])
    after = run_of(reader, "b.json", 250, 300, [("main steady", 50), ("main fresh", 30)])
    lines = [re.split(r"\s{2,}", line.strip())
             for line in reader.output("diff", before, after).splitlines() if " ms" in line]
    assert lines == [
        ["570 ms", "630 ms", "+60.0 ms", "+10.5%", "wall"],
        ["170 ms", "330 ms", "+160 ms", "+94.1%", "CPU"],
        ["400 ms", "300 ms", "-100 ms", "-25.0%", "waiting, all threads"],
        ["100 ms", "250 ms", "+150 ms", "+150.0%", "+150 ms", "parse"],
        ["0 ms", "30.0 ms", "+30.0 ms", "new", "+30.0 ms", "fresh"],
        ["20.0 ms", "0 ms", "-20.0 ms", "gone", "-20.0 ms", "gone"],
        ["400 ms", "300 ms", "-100 ms", "-25.0%", "-100 ms", "rest"]]
    result = json.loads(reader.output("diff", before, after, "--json"))
    totals = {row["name"]: row["total_ms"] for row in result["running"]}
    assert totals["main"] == result["cpu_ms"] == {"before": 170, "after": 330}


@pytest.mark.parametrize("before, after, threshold, cause", [
    ((100, 400), (100, 400), "0", None),
    ((100, 400), (100, 460), "10", "wall time grew from 500 ms to 560 ms"),
    ((100, 400), (100, 460), "12,5 %", None),
    ((100, 400), (120, 380), "10%", "CPU time grew from 100 ms to 120 ms"),
    ((100, 400), (50, 200), "10", None),
    ((1, 999), (3, 997), "10", None),
])
def test_fail_above(reader, before, after, threshold, cause):
    result = reader.run("diff", run_of(reader, "a.json", *before), run_of(reader, "b.json", *after),
                        "--fail-above", threshold)
    assert result.returncode == (1 if cause else 0)
    assert (cause or "") in result.stderr.decode() and b"wall" in result.stdout


def test_wall_time_is_that_of_the_selection(reader):
    def run(name, shell, tool):
        return reader.save(synthetic.profile([
            synthetic.single(1, "sh", [("main wait [blocked]", shell)]),
            synthetic.single(2, "tool", [("main read [blocked]", tool)], start=10),
            synthetic.single(3, "tool", [("main read [blocked]", 50)], start=400)]), name)

    words = ["diff", run("a.json", 500, 100), "-p", "tool", "--fail-above", "10"]
    assert reader.run(*words, run("b.json", 900, 100)).returncode == 0
    assert b"from 150 ms to 250 ms" in reader.run(*words, run("c.json", 500, 200)).stderr


@pytest.mark.parametrize("threshold", ["-5", "ten", "", "nan", "1,000"])
def test_bad_threshold(reader, threshold):
    assert "not a percentage" in reader.refusal("diff", "a", "b", f"--fail-above={threshold}",
                                                status=2)


def test_five_runs_a_side_tell_a_regression_from_noise(reader):
    """Single runs that vary this much fail a gate of 10% in one pair of seven."""
    rng = random.Random(1)

    def runs(name, mean):
        return [run_of(reader, f"{name}{n}.json", rng.gauss(mean, 0.066 * mean), 0)
                for n in range(5)]

    def failures(mean, trials):
        return sum(reader.run("diff", *runs("a", 1000), "--against", *runs("b", mean),
                              "--fail-above", 10).returncode for _ in range(trials))

    assert failures(1000, 200) < 200 / 50 and failures(1200, 50) >= 46


def test_an_outlier_is_left_out_and_noise_is_stated(reader):
    before = [run_of(reader, f"a{n}.json", ms, 0) for n, ms in enumerate([99, 100, 101, 98, 900])]
    after = [run_of(reader, f"b{n}.json", 120, 0) for n in range(2)]
    result = json.loads(reader.output("diff", *before, f"--against={after[0]}", after[1], "--json"))
    assert (result["runs"], result["cpu_ms"]) == ({"before": 5, "after": 2},
                                                  {"before": 100, "after": 120})
    assert result["noise"]["cpu_ms"] == pytest.approx(2.353 * (4 / 6) ** 0.5, abs=0.01)


def test_starved_time_on_the_path_is_set_apart(reader):
    def run(name, starved):
        return run_of(reader, name, 100, 400, [("main parse [starved]", starved)],
                      wakes=[(100, 500, "timeout", None, None)])

    words = ["diff", run("a.json", 10), run("b.json", 300), "--fail-above", 10, "--json"]
    result = json.loads(reader.output(*words))
    assert [tuple(result[key].values()) for key in ("wall_ms", "unstarved_wall_ms", "starved_ms")
            ] == [(510, 800), (500, 500), (10, 300)]


@pytest.mark.parametrize("before, after, cause", [
    ({"exitCode": 0}, {"exitCode": 1}, "ended with exit code 0, but"),
    ({"exitCode": 0}, {"exitSignal": 11}, "crashed, with signal 11"),
    ({"exitSignal": 6}, {"exitSignal": 6}, "crashed, with signal 6"),
    ({"exitSignal": 15}, {"exitSignal": 15}, ""),
])
def test_a_broken_run_never_passes(reader, before, after, cause):
    def run(name, ms, status):
        return reader.save(synthetic.profile([
            synthetic.single(1, "app", [("main", ms)], **status),
            synthetic.single(2, "tool", [("main", ms)])]), name)

    result = reader.run("diff", run("a.json", 100, before), run("b.json", 10, after),
                        "--fail-above", 10, "--process", "tool")
    assert result.returncode == bool(cause) and cause in result.stderr.decode()


def test_unlike_runs_get_a_warning(reader):
    other = synthetic.profile([synthetic.single(1, "other", [("main", 5)])], engine="timer")
    result = reader.run("diff", run_of(reader, "a.json", 5, 0), reader.save(other))
    assert result.returncode == 0
    assert b"engines differ: perf" in result.stderr and b"the commands of" in result.stderr


def test_metrics(reader):
    before = run_of(reader, "a.json", 100, 400, peakMemory=100 << 20)
    after = run_of(reader, "b.json", 150, 350, peakMemory=130 << 20)
    assert {metric: reader.run("diff", before, after, "--fail-above", 20, "--metric", metric
                               ).returncode for metric in ("wall", "cpu", "wall, Memory", "io")
            } == {"wall": 0, "cpu": 1, "wall, Memory": 1, "io": 2}
    assert reader.run("diff", before, run_of(reader, "c.json", 100, 400), "--fail-above", 20,
                      "--metric", "memory").returncode == 2


@pytest.mark.parametrize("words", [["a"], ["a", "b", "c"], ["--against", "a"], ["a", "--against"]])
def test_bad_operands(reader, words):
    assert "--against" in reader.refusal("diff", *words, status=2)
