"""Every export, read back by another tool or by the rules of its format."""

import json
import string
import subprocess
from collections import defaultdict
from xml.etree import ElementTree

import pytest

from support import pq, synthetic
from support.exports import (SVG, assert_totals_agree, folded_stacks, pprof_functions, svg_boxes,
                             trace_stacks)
from support.profile import read_json
from support.reading import functions_of, threads_of
from support.structure import check_structure


@pytest.fixture
def server(reader):
    return reader.save(synthetic.server_profile())


def test_totals_agree_everywhere(reader, server):
    assert_totals_agree(reader, reader.convert(server, "whole.json.gz"),
                        functions_of(reader.report(server)))


def test_pprof_has_cpu_values_and_labels(reader, server):
    path = reader.convert(server, "out", "--format", "pprof")
    assert pprof_functions(path, "-sample_index=cpu")["main"] == (0, 700)
    for label, total in [("state=starved", 500), ("process=server", 1000), ("pid=^200$", 600),
                         ("tid=^100$", 1000), ("thread=indexer", 600)]:
        assert pprof_functions(path, "-tagfocus=" + label)["main"] == (0, total)


def test_folded_stacks_start_with_process_and_thread(reader, server):
    lines = reader.output("convert", server, "-o", "-", "-f", "folded", "--state", "running")
    assert {"server;worker;start;work;hash 200000", "indexer;main;index 100000"} < set(
        lines.splitlines())
    assert "[blocked]" not in lines


def test_trace_has_names_and_markers(reader, server):
    events = read_json(reader.convert(server, "out.trace.json.gz"))["traceEvents"]
    assert {(e["name"], e["tid"], e["args"]["name"]) for e in events if e["ph"] == "M"} == {
        ("process_name", 100, "server"), ("process_name", 200, "indexer"),
        ("thread_name", 100, "server"), ("thread_name", 101, "worker"),
        ("thread_name", 200, "indexer")}
    spans = defaultdict(list)
    for event in events:
        if event["ph"] in "be":
            spans[event["id2"]["local"]].append(event["ts"])
    assert sorted(spans.values()) == [[5000 * n, 6000 * n] for n in range(1, 101)]
    assert [(e["name"], e["ts"]) for e in events if e["ph"] == "i"] == [("tick", 700000)]


def test_svg_widths_follow_time(reader, server):
    boxes = svg_boxes(reader.convert(server, "out.svg"))
    assert ("hash", 200) in [box[:2] for box in boxes]
    for _, ms, width in boxes:
        assert width == pytest.approx(boxes[0][2] * ms / 2100, abs=1)


@pytest.mark.parametrize("kind", ["firefox", "gecko"])
def test_a_cut_down_file_opens_in_mozillas_reader(reader, server, kind):
    path = reader.convert(server, "part.json.gz", "-f", kind, "-t", "worker", "--from", "200ms")
    check_structure(path)
    assert "parse" not in json.dumps(read_json(path))
    with pq.load(path) as judge:
        own = {f["name"]: f["selfSamples"] for f in judge.functions(judge.thread(tid=101))}
    assert (own["[blocked]"], own["hash"]) == (200, 200)
    assert threads_of(reader.report(path))[101]["name"] == "worker"


def test_firefox_profile_converts(reader):
    source = reader.save(synthetic.firefox_profile())
    for kind in ("firefox", "gecko"):
        path = reader.convert(source, kind + ".json", "-f", kind)
        assert functions_of(reader.report(path))["Wait"] == (400, 400)
        assert reader.report(path)["gaps"] == reader.report(source)["gaps"]
    assert pprof_functions(reader.convert(source, "out.pb.gz"))["fib"] == (300, 300)
    assert synthetic.self_and_total(trace_stacks(
        reader.convert(source, "out.trace.json")))["fib"] == (300, 300)


def test_names_stay_text(reader):
    path = reader.save(synthetic.awkward_profile())
    stacks = folded_stacks(reader.convert(path, "out.folded"))
    assert [(len(names), ms) for names, ms in stacks] == [(3, 100)] * len(synthetic.AWKWARD_NAMES)
    assert not any("\x1b" in name for names, _ in stacks for name in names)
    picture = reader.convert(path, "out.svg")
    assert {element.tag for element in ElementTree.parse(picture).iter()} == {
        SVG + tag for tag in ("svg", "style", "rect", "text", "g", "title")}
    assert "<!--<script>" in [name for name, *_ in svg_boxes(picture)]
    traced = {names[0] for names, _ in trace_stacks(reader.convert(path, "out.trace.json"))}
    assert traced == set(synthetic.AWKWARD_NAMES)


def test_embedded_source_outlives_the_file(reader):
    source = reader.directory / "app.c"
    source.write_text("int main(void) {}\n")
    first = reader.convert(reader.save(synthetic.server_profile(source=source)), "first.json",
                           "--embed-source")
    source.unlink()
    second = reader.convert(first, "second.json", "--process", "indexer")
    assert read_json(second)["shared"]["sources"]["content"] == ["int main(void) {}\n"]


def test_a_file_too_big_for_the_viewer_gets_a_warning(reader):
    name = "x" * 1_000_000
    content = synthetic.profile([synthetic.single(1, "app", [("main", 10)])])
    content["shared"]["stringArray"].append(name)
    # The Gecko format repeats a string in the table of each thread that uses it.
    first = content["threads"][0]
    first["markers"] = synthetic.table([(len(content["shared"]["stringArray"]) - 1, 1, 0)],
                                       "name", "startTime", "phase")
    content["threads"] = [{**first, "tid": tid} for tid in range(1, 511)]
    result = reader.run("convert", reader.save(content), "-o", "-", "-f", "gecko",
                        stdout=subprocess.DEVNULL)
    assert result.returncode == 0 and b"510 MB of JSON" in result.stderr


def test_a_large_page_gets_a_warning(reader):
    rows = [([letter * 1_000_000], 1) for letter in string.ascii_lowercase]
    path = reader.save(synthetic.profile([synthetic.single(1, "app", rows)]))
    result = reader.run("report", path, "--html", "/dev/null")
    assert result.returncode == 0 and b"the page is 26 MB" in result.stderr


@pytest.mark.parametrize("words, status, cause", [
    ([], 2, "-o"),
    (["-o", "out.txt"], 2, "suggests no format"),
    (["-o", "out", "-f", "speedscope"], 2, "'speedscope' is not a format"),
    (["-o", "out.svg", "--embed-source"], 2, "firefox format"),
    (["-o", ".", "-f", "svg"], 1, "Is a directory"),
    (["-o", "/dev/full", "-f", "pprof"], 1, "No space left"),
])
def test_bad_options(reader, server, words, status, cause):
    assert cause in reader.refusal("convert", server, *words, status=status)
    assert list(reader.directory.iterdir()) == [server]


def test_converting_onto_the_input_keeps_it(reader, server):
    original = server.read_bytes()
    reader.convert(server, server.name, "--process", "indexer")
    assert server.with_name(server.name + ".old").read_bytes() == original
