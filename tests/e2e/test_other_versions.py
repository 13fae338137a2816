"""What other tools write: older and newer versions are read, and other formats are named."""

import copy
import json

import pytest

from support import pq, synthetic
from support.frames import frames
from support.profile import Profile
from support.reading import functions_of, threads_of


def downgraded(version):
    """Undoes the changes to the processed format that Mozilla's log lists since `version`."""
    content = synthetic.server_profile(source="/src/app.c")
    content["meta"]["preprocessedProfileVersion"] = version
    shared = content["shared"]
    resources, functions = shared["resourceTable"], shared["funcTable"]
    stacks, frame_table = shared["stackTable"], shared["frameTable"]
    resources["lib"] = list(range(resources["length"]))
    frame_table.pop("lib", None)
    for column, nothing in (("address", -1), ("inlineDepth", 0), ("subcategory", 0), ("line", None),
                            ("column", None), ("nativeSymbol", None), ("innerWindowID", 0)):
        frame_table.setdefault(column, [nothing] * frame_table["length"])
    for column in ("isJS", "relevantForJS", "lineNumber", "columnNumber"):
        functions[column] = [None] * functions["length"]
    resources["host"] = [None] * resources["length"]
    if version < 66:
        stacks["prefix"] = [row - offset if offset else None
                            for row, offset in enumerate(stacks.pop("prefixOffset"))]
    if version < 58:
        names = shared.pop("sources")["filename"]
        functions["fileName"] = [None if row is None else names[row]
                                 for row in functions.pop("source")]
    own = ["stackTable", "frameTable", "funcTable", "resourceTable", "nativeSymbols"]
    for name in own * (version < 60) + ["stringArray"] * (version < 56):
        table = shared.pop(name)
        for thread in content["threads"]:
            thread[name] = copy.deepcopy(table)
    if version < 56:
        del content["shared"]
    for schema in content["meta"]["markerSchema"] * (version < 55):
        schema["data"] = schema.pop("fields")
    return content


def totals_by_mozilla(path):
    with pq.load(path) as judge:
        return {row["name"]: (row["selfSamples"], row["totalSamples"])
                for row in judge.functions(*judge.threads())}


@pytest.mark.parametrize("version", [49, 57, 59, 65, 66])
def test_older_processed_versions(reader, version):
    expected = reader.report(reader.save(synthetic.server_profile(source="/src/app.c")))
    path = reader.save(downgraded(version))
    assert reader.report(path) == expected
    if version == 49:
        theirs = totals_by_mozilla(path)
        assert all(total == theirs[name][1] for name, (_, total) in functions_of(expected).items())


@pytest.mark.parametrize("version", [29, 31])
def test_older_gecko_versions(reader, version):
    expected = reader.report(reader.save(synthetic.firefox_profile()))
    assert reader.report(reader.save(synthetic.firefox_profile(version))) == expected


def test_a_recording_is_the_same_after_a_trip_through_the_viewer(user, build, reader):
    original = user.record(build("call_shapes.c")).profile
    saved = pq.through_viewer(original.path, reader.directory / "saved.json", scrubs=False)
    assert "flags" in json.loads(saved.read_text())["shared"]["frameTable"]
    assert reader.report(saved) == reader.report(original.path)

    def sampled_frames(profile):
        return {frame for frame in frames(profile) if frame.library == "call_shapes"}
    assert sampled_frames(Profile(reader.convert(saved, "again.json"))) >= sampled_frames(original)


@pytest.mark.parametrize("file_format", ["firefox", "gecko"])
def test_states_and_findings_survive_an_upload_without_some_threads(reader, file_format):
    path = reader.convert(reader.save(synthetic.server_profile()), "ours.json", "-f", file_format)
    before = reader.report(path)
    after = reader.report(pq.through_viewer(path, reader.directory / "saved.json", [2]))
    assert after["findings"] == before["findings"] != []
    assert set(threads_of(after)) == {100, 101}
    for tid, thread in threads_of(after).items():
        for state in ("running_ms", "blocked_ms", "starved_ms"):
            assert thread[state] == threads_of(before)[tid][state]


FOREIGN = {
    "perf.data": b"PERFILE2" + bytes(100),
    "perf script": b"my app  1234/1235 [001]  5.000123: 250000 cpu-clock: \n\t  1a2b main (/a)\n",
    "Chrome's format": b'[\n{"name": "a", "ph": "X", "ts": 1}]',
    "Chrome or Node": b'{"nodes": [], "startTime": 1, "endTime": 2, "samples": []}',
    "speedscope": b'{"$schema": "https://www.speedscope.app/file-format-schema.json"}',
    "not a profile": b"Dear reader,\nthis is page 1\n",
}


@pytest.mark.parametrize("name", FOREIGN)
def test_foreign_formats_are_named(reader, name):
    line = reader.refusal("report", "-", input=FOREIGN[name])
    assert name in line and ("opens" in line) == (name != "not a profile")


@pytest.mark.parametrize("file_format, name", [
    ("pprof", "pprof profile"), ("folded", "folded stacks"), ("trace", "Chrome's format")])
def test_its_own_exports_are_named(reader, file_format, name):
    path = reader.convert(reader.save(synthetic.server_profile()), "export", "-f", file_format)
    assert name in reader.refusal("report", path)
