"""Reading Setae's exports back, with another tool or by the rules of each format."""

import re
import subprocess
from collections import defaultdict
from xml.etree import ElementTree

import pytest

from support import pq, synthetic
from support.profile import read_json
from support.reading import functions_of, threads_of

SVG = "{http://www.w3.org/2000/svg}"


def pprof(path, *options):
    result = subprocess.run(["go", "tool", "pprof", "-unit=ms", "-nodefraction=0", *options, path],
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def pprof_functions(path, *options):
    rows = re.findall(r"^ *([\d.]+)(?:ms)? +\S+% +\S+% +([\d.]+)(?:ms)? +\S+% +(.*)$",
                      pprof(path, "-top", *options), re.MULTILINE)
    return {name: (float(own), float(total)) for own, total, name in rows}


def folded_stacks(path):
    lines = (line.rsplit(" ", 1) for line in path.read_text().split("\n")[:-1])
    return [(names.split(";"), int(microseconds) / 1000) for names, microseconds in lines]


def trace_stacks(path):
    """Fails unless each thread's slices nest, in order of time."""
    stacks, open_names, times = [], defaultdict(list), {}
    for event in read_json(path)["traceEvents"]:
        if event["ph"] not in "BE":
            continue
        key = event["pid"], event["tid"]
        assert event["ts"] >= times.get(key, 0)
        if open_names[key]:
            stacks.append((list(open_names[key]), (event["ts"] - times[key]) / 1000))
        times[key] = event["ts"]
        if event["ph"] == "B":
            open_names[key].append(event["name"])
        else:
            open_names[key].pop()
    assert not any(open_names.values())
    return stacks


def svg_boxes(path):
    """(name, milliseconds, width)"""
    boxes = []
    for box in ElementTree.parse(path).iter(SVG + "g"):
        name, ms = re.fullmatch(r"(.*) \(([\d.]+) ms, [\d.]+%\)", box[0].text).groups()
        boxes.append((name, float(ms), float(box[1].get("width"))))
    return boxes


def assert_totals_agree(reader, path, names):
    """`names` are functions that are not also the name of a process or a thread."""
    report = reader.report(path)
    expected = functions_of(report)
    with pq.load(path) as judge:
        judged = {f["name"]: (f["selfSamples"], f["totalSamples"])
                  for f in judge.functions(*judge.threads())}
    exports = {
        "profiler-cli": judged,
        "pprof": pprof_functions(reader.convert(path, "out.pb.gz")),
        "folded": synthetic.self_and_total(folded_stacks(reader.convert(path, "out.folded"))),
        "trace": synthetic.self_and_total(trace_stacks(reader.convert(path, "out.trace.json"))),
        "firefox": functions_of(reader.report(reader.convert(path, "out.json.gz"))),
    }
    for tool, functions in exports.items():
        for name in names:
            assert functions[name] == pytest.approx(expected[name], abs=0.05), (tool, name)
    whole = sum(thread["recorded_ms"] for thread in threads_of(report).values())
    assert svg_boxes(reader.convert(path, "out.svg"))[0][:2] == ("all", pytest.approx(whole))
