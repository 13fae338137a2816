"""`setae diff`."""

import json
import re

import pytest

from support import synthetic


def run_of(reader, name, parse, sleep, extra=()):
    rows = [("main parse", parse), ("main rest nanosleep [blocked]", sleep), *extra]
    return reader.save(synthetic.profile([synthetic.single(1, "app", rows)]), name)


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
        ["20.0 ms", "0 ms", "-20.0 ms", "-100.0%", "-20.0 ms", "gone"],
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
