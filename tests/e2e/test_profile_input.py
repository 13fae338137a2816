"""Profiles as they really arrive give the same result; broken ones get one line and no output."""

import gzip
import json
import os
import resource

import pytest

from support import synthetic
from support.reading import functions_of, threads_of
from support.running import ROOT

SAMPLES = {"processed": synthetic.server_profile, "gecko": synthetic.firefox_profile}


def reshaped(value):
    """Keys in reverse order, and an unknown member in every object that may have one."""
    if isinstance(value, list):
        return [reshaped(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {"zFuture": {"nested": [1, {"meta": None}]},
            **{key: reshaped(value[key]) for key in reversed(value)}}


def pretty(content):
    return json.dumps(content, indent=2).encode()


VARIANTS = {
    "gzip": lambda content: gzip.compress(pretty(content)),
    "gzip members": lambda c: gzip.compress(pretty(c)[:99]) + gzip.compress(pretty(c)[99:]),
    "crlf": lambda content: b"\r\n" + pretty(content).replace(b"\n", b"\r\n") + b"\r\n",
    "byte-order mark": lambda content: b"\xef\xbb\xbf" + pretty(content),
    "reordered and extended": lambda content: pretty(reshaped(content)),
    "floats": lambda content: pretty(json.loads(pretty(content), parse_int=float)),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("sample", SAMPLES)
def test_same_result(reader, sample, variant):
    content = SAMPLES[sample]()
    expected = reader.report(reader.save(content))
    data = VARIANTS[variant](content)
    (reader.directory / "any name.txt").write_bytes(data)
    assert reader.report("any name.txt") == expected
    assert reader.report("-", input=data) == expected


def test_invalid_utf8_costs_one_character(reader):
    data = pretty(synthetic.server_profile()).replace(b'"worker"', b'"work\xe6\x97"')
    assert threads_of(reader.report("-", input=data))[101]["name"].startswith("work\ufffd")


def test_a_long_string_full_of_commas(reader):
    """Like embedded source. Cut at its commas, it would take the parser minutes."""
    content = {"zText": "1, 2, 3\n" * 1_000_000, **synthetic.server_profile()}
    assert reader.report(reader.save(content))["duration_ms"] == 1000


def changed(sample, *path, to):
    content = target = SAMPLES[sample]()
    for key in path[:-1]:
        target = target[key]
    target[path[-1]] = to
    return json.dumps(content).encode()


def deep_stack():
    return pretty(synthetic.profile([synthetic.single(1, "app", [(["f"] * 10001, 1)])]))


def long_table(**wrong):
    """One bad cell among the many rows that are read in batches."""
    content = synthetic.profile([synthetic.single(1, "app", [("main", 1)] * 1000)])
    for column, value in wrong.items():
        content["threads"][0]["samples"][column][500] = int(value)
    return json.dumps(content).encode()


BROKEN = {
    "samples.stack has the index 1,": lambda: long_table(stack=1),
    "weight is out of range": lambda: long_table(weight=1e13),
    "empty": lambda: b" \n",
    "cut off after": lambda: pretty(synthetic.server_profile())[:-200],
    "gzip data is cut off": lambda: gzip.compress(pretty(synthetic.server_profile()))[:-200],
    "gzip data is corrupt": lambda: gzip.compress(b"{}")[:-8] + bytes(8),
    "not a profile": lambda: b"\x7fELF\x02\x01\x01" + bytes(100),
    "JSON, but not a profile": lambda: b'{"other": []}',
    "invalid JSON near byte": lambda: b'{"meta": {"version": 34,, }}',
    "limit of 64 levels": lambda: b'{"meta":' + b"[" * 100000,
    "limit of 32 MiB": lambda: gzip.compress(b'{"meta":"' + b"a" * (40 << 20), 1),
    "limit of 10000 frames": deep_stack,
    "version 28 of the Gecko": lambda: changed("gecko", "meta", "version", to=28),
    "version 37 of the Gecko": lambda: changed("gecko", "meta", "version", to=37),
    "version 76 of the processed": lambda: changed(
        "processed", "meta", "preprocessedProfileVersion", to=76),
    "a newer Setae": lambda: changed("processed", "meta", "setae", "version", to=1000),
    "no threads": lambda: changed("processed", "threads", to=[]),
    "samples.stack has the index 999": lambda: changed(
        "processed", "threads", 2, "samples", "stack", 1, to=999),
    "frameTable.func has the index -5": lambda: changed(
        "processed", "shared", "frameTable", "func", 0, to=-5),
    "stackTable.frame has the index 99": lambda: changed(
        "gecko", "processes", 0, "threads", 0, "stackTable", "data", 0, 1, to=99),
    "may not loop": lambda: changed("gecko", "threads", 0, "stackTable", "data", 0, 0, to=1),
    "does not come before it": lambda: changed(
        "processed", "shared", "stackTable", "prefixOffset", 0, to=-1),
    "samples.weight does not have": lambda: changed(
        "processed", "threads", 0, "samples", "weight", to=[1]),
    "negative": lambda: changed("processed", "threads", 0, "samples", "weight", 0, to=-1),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_broken_input(reader, cause):
    path = reader.directory / "broken"
    path.write_bytes(BROKEN[cause]())
    for words in (["report"], ["convert", "-o", "out.json"]):
        line = reader.refusal(*words, "broken")
        assert "cannot read 'broken'" in line and cause in line
    assert list(reader.directory.iterdir()) == [path]


def test_every_command_refuses_alike(reader):
    good = reader.save(synthetic.server_profile())
    lines = {reader.refusal("report", "--html", "out.html"), reader.refusal("view", "--no-open"),
             reader.refusal("diff", good, "profile.json.gz", status=2),
             reader.refusal("merge", good, "profile.json.gz", "-o", "out.json")}
    assert lines == {"setae: cannot read 'profile.json.gz': No such file or directory"}
    assert list(reader.directory.iterdir()) == [good]
    assert "Is a directory" in reader.refusal("report", ".")
    assert "not a profile" in reader.refusal("report", "/dev/zero")


def test_a_file_past_the_size_limit_is_refused_unread(reader):
    with open(reader.directory / "huge", "wb") as huge:
        huge.write(b"{")
        huge.truncate(3 << 30)
    assert "limit of 2 GiB" in reader.refusal("report", "huge")


def test_the_deepest_stack_allowed_works_in_every_format(reader):
    path = reader.save(synthetic.profile([synthetic.single(1, "app", [(["f"] * 10000, 5)])]))
    assert functions_of(reader.report(path, "--state", "running")) == {"f": (5, 5)}
    assert "9996 calls" in reader.output("report", path)
    for kind in ("firefox", "gecko", "pprof", "folded", "trace", "svg", "html"):
        assert reader.convert(path, kind, "-f", kind).stat().st_size > 0


@pytest.mark.parametrize("name", ["processed-1.json", "gecko-1.json"])
def test_files_of_earlier_versions_open(reader, name):
    report = reader.report(ROOT / "tests" / "stored" / name)
    expected = reader.report(reader.save(synthetic.server_profile()))
    for key in ("processes", "findings", "waits", "markers"):
        assert report[key] == expected[key]
    assert functions_of(report) == functions_of(expected)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["processed-{}.json", "gecko-{}.json", "recording-{}.journal"])
def test_stored_recordings_open_whole(reader, name, version):
    """A worker waits 150 ms for main's lock, allocates and reads, and main waits 50 ms for it."""
    path = ROOT / "tests" / "stored" / name.format(version)
    report = json.loads(reader.run("report", "--json", path).stdout)
    main, worker = (thread["tid"] for thread in report["processes"][0]["threads"])
    steps = [step for step in report["critical_path"]["steps"] if step["ms"] > 20]
    assert [step["tid"] for step in steps[:2]] == [main, worker]
    # The Gecko format has a sample for each millisecond, and nothing finer.
    precision = 1 if path.name == "gecko-3.json" else 0.5
    assert [step["ms"] for step in steps[:2]] == pytest.approx([150, 50], abs=precision)
    assert [wait["kind"] for wait in report["wait_objects"][:2]] == ["mutex", "join"]
    assert [(found["kind"], found["tid"]) for found in report["findings"]] == [("lock", worker)]
    assert report["memory"]["functions"][0]["live_bytes"] == 8 << 20
    assert {file["path"]: file["read_bytes"] for file in report["files"]}["/opt/example/app"] == 100


@pytest.mark.parametrize("entry, count, cause", [
    (b"{}", 11_000_000, "unpacks to more than the limit"),
    (b"{}", 2_000_000, "one of its threads is empty"),
    (b'{"pid":1}', 3_000_001, "limit of 3000000 threads"),
    (b'"' + b"x" * 100_000 + b'"', 2500, "unpacks to more than the limit"),
], ids=["values", "empty", "count", "bytes"])
def test_a_bomb_is_refused_within_500_mb(reader, entry, count, cause):
    text = json.dumps({**synthetic.server_profile(), "threads": "@"}).encode()
    (reader.directory / "bomb").write_bytes(
        gzip.compress(text.replace(b'"@"', b"[" + b",".join([entry] * count) + b"]"), 6))

    def limit_memory():
        if "ASAN_OPTIONS" not in os.environ:
            resource.setrlimit(resource.RLIMIT_AS, (500_000_000, 500_000_000))
    assert cause in reader.refusal("report", "bomb", preexec_fn=limit_memory)
