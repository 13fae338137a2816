"""
A structural check of both Firefox formats, written without any of Setae's code. It rejects the
mistakes with which a file loads silently wrong, or loads in profiler-cli but not in the viewer.
"""

import itertools
import json
import re
import zlib
from pathlib import Path

GAP_MARKERS = {"Starved", "Throttled", "Stopped"}
RED_LANE = "BHR-detected hang"
STRING_INDEX_FORMATS = ("unique-string", "flow-id", "terminating-flow-id")
# Times are rounded when they are written.
ROUNDING = 0.002


class StructureError(AssertionError):
    pass


def require(condition, problem):
    if not condition:
        raise StructureError(problem)


def require_indexes(values, count, what, absent=()):
    for value in values:
        require(value in absent or (isinstance(value, int) and 0 <= value < count),
                f"{what} is out of range: {value} of {count}")


def decode(data):
    if data[:2] == b"\x1f\x8b":
        stream = zlib.decompressobj(wbits=31)
        data = stream.decompress(data)
        require(stream.eof and not stream.unused_data, "not exactly one gzip member")
    try:
        return json.loads(data.decode())
    except UnicodeDecodeError as error:
        raise StructureError(f"invalid UTF-8: {error}")


def check_meta(meta):
    require(any(c["color"] == "grey" for c in meta["categories"]), "no grey category")
    require("sampleUnits" in meta, "no sampleUnits")
    require(meta["sampleUnits"]["threadCPUDelta"] in ("ns", "µs"), "unknown CPU unit")


def check_times(meta, times):
    require(all(a <= b for a, b in zip(times, times[1:])), "sample times are not ascending")
    first, last = meta["profilingStartTime"] - ROUNDING, meta["profilingEndTime"] + ROUNDING
    require(not times or (first <= times[0] and times[-1] <= last),
            f"samples at {times[:1]} to {times[-1:]} are outside the range {first} to {last}")


def check_markers(meta, markers, strings, fields_key):
    """`markers` is a table of columns."""
    schemas = {schema["name"]: schema for schema in meta["markerSchema"]}
    require_indexes(markers["name"], len(strings), "a marker's name")
    require_indexes(markers["category"], len(meta["categories"]), "a marker's category")
    for start, end, phase in zip(markers["startTime"], markers["endTime"], markers["phase"]):
        require(start is not None or (phase == 3 and end), "a marker has no usable time")
        require(end is not None or phase in (0, 2), "a marker has no end")
    for payload in markers["data"]:
        if not payload or "type" not in payload:
            continue
        require(payload["type"] in schemas, f"no schema for {payload['type']}")
        indexed = [payload[field["key"]] for field in schemas[payload["type"]][fields_key]
                   if field.get("format") in STRING_INDEX_FORMATS and field["key"] in payload]
        require_indexes(indexed, len(strings), "a string field's index")


def check_one_main_thread(threads, is_main):
    for pid in {thread["pid"] for thread in threads}:
        count = sum(is_main(thread) for thread in threads if thread["pid"] == pid)
        require(count == 1, f"process {pid} has {count} main threads")


def check_columns(name, table):
    for key, column in table.items():
        require(not isinstance(column, list) or len(column) == table["length"],
                f"{name}.{key} has the wrong length")


def check_shared_tables(profile):
    shared = profile["shared"]
    sizes = {"strings": len(shared["stringArray"]), "libs": len(profile["libs"]),
             "categories": len(profile["meta"]["categories"])}
    for name, table in shared.items():
        if name != "stringArray":
            check_columns(name, table)
            sizes[name] = table["length"]
    for table, column, target, absent in [
        ("stackTable", "frame", "frameTable", ()),
        ("frameTable", "func", "funcTable", ()),
        ("frameTable", "category", "categories", (None,)),
        ("frameTable", "lib", "libs", (-1,)),
        ("frameTable", "nativeSymbol", "nativeSymbols", (None,)),
        ("funcTable", "name", "strings", ()),
        ("funcTable", "resource", "resourceTable", (-1,)),
        ("funcTable", "source", "sources", (None,)),
        ("resourceTable", "name", "strings", ()),
        ("resourceTable", "host", "strings", (None,)),
        ("nativeSymbols", "libIndex", "libs", ()),
        ("nativeSymbols", "name", "strings", ()),
        ("sources", "filename", "strings", ()),
    ]:
        require_indexes(shared[table][column], sizes[target], f"{table}.{column}", absent)
    for row, offset in enumerate(shared["stackTable"]["prefixOffset"]):
        require(0 <= offset <= row, f"stack {row} comes before its parent")


def check_processed(profile):
    meta, threads = profile["meta"], profile["threads"]
    strings, stacks = profile["shared"]["stringArray"], profile["shared"]["stackTable"]["length"]
    require(meta["preprocessedProfileVersion"] == 70, "the wrong version")
    require(meta.get("symbolicated"), "not marked as symbolicated")
    check_shared_tables(profile)
    check_one_main_thread(threads, lambda thread: thread["isMainThread"])
    for index, thread in enumerate(threads):
        samples, markers = thread["samples"], thread["markers"]
        require(isinstance(thread["pid"], str), "a pid is not a string")
        require("processShutdownTime" in thread, "no processShutdownTime")
        check_columns("samples", samples)
        check_columns("markers", markers)
        require_indexes(samples["stack"], stacks, "a sample's stack")
        check_times(meta, samples.get("time") or list(itertools.accumulate(samples["timeDeltas"])))
        check_markers(meta, markers, strings, "fields")
        causes = [data["cause"]["stack"] for data in markers["data"] if data and "cause" in data]
        require_indexes(causes, stacks, "a marker's stack")
        if any(strings[name] in GAP_MARKERS for name in markers["name"]):
            require(index in meta.get("initialVisibleThreads", ()), "a thread with gaps is hidden")
            types = {data["type"] for name, data in zip(markers["name"], markers["data"])
                     if strings[name] in GAP_MARKERS}
            require(types == {RED_LANE} or thread.get("showMarkersInTimeline"),
                    "gaps are not on the timeline")
    for counter in profile.get("counters", ()):
        check_columns("counter", counter["samples"])
        require(threads[counter["mainThreadIndex"]]["pid"] == counter["pid"],
                "a counter is on another process's thread")


def columns(table):
    return {key: [row[position] if position < len(row) else None for row in table["data"]]
            for key, position in table["schema"].items()}


def check_location(location, is_script):
    """Setae writes native frames, scripts and labels, and none may be read as another."""
    if re.fullmatch(r".* \(in [^)]*\)", location, re.DOTALL):
        return
    if is_script and re.fullmatch(r".* \(.*:\d+\)", location, re.DOTALL):
        return
    require(not re.search(r" \(in .*\)$", location), f"a parenthesis in a library: {location}")
    require(not re.search(r":\d+\)?$", location), f"a label that reads as a script: {location}")


def check_gecko_thread(meta, thread):
    frames, stacks = columns(thread["frameTable"]), columns(thread["stackTable"])
    samples, markers = columns(thread["samples"]), columns(thread["markers"])
    strings, stack_count = thread["stringTable"], len(stacks["frame"])
    require_indexes(frames["location"], len(strings), "a frame's location")
    require_indexes(frames["category"], len(meta["categories"]), "a frame's category", (None,))
    for location, category in zip(frames["location"], frames["category"]):
        name = None if category is None else meta["categories"][category]["name"]
        check_location(strings[location], name in ("Python", "Java", "JavaScript"))
    require_indexes(stacks["frame"], len(frames["location"]), "a stack's frame")
    for row, parent in enumerate(stacks["prefix"]):
        require(parent is None or 0 <= parent < row, f"stack {row} comes before its parent")
    require("eventDelay" in samples, "no eventDelay column")
    require_indexes(samples["stack"], stack_count, "a sample's stack")
    check_times(meta, samples["time"])
    check_markers(meta, markers, strings, "data")
    for payload in markers["data"]:
        if payload and "stack" in payload:
            causes = columns(payload["stack"]["samples"])["stack"]
            require_indexes(causes, stack_count, "a marker's stack")


def check_gecko(root):
    meta, pids = root["meta"], set()
    require(meta["version"] == 34, "the wrong version")
    require(meta.get("presymbolicated"), "not marked as symbolicated")
    for process in [root, *root["processes"]]:
        require(process is root or not process["processes"], "a process is nested in a child")
        require("shutdownTime" in process["meta"], "no shutdownTime")
        require("markerSchema" in process["meta"], "no markerSchema")
        require(process["meta"].get("categories", meta["categories"]) == meta["categories"],
                "a child has categories of its own")
        starts = [library["start"] for library in process["libs"]]
        require(starts == sorted(starts), "libs are not sorted")
        own = {str(thread["pid"]) for thread in process["threads"]}
        require(len(own) == 1 and not own & pids, f"process objects and pids differ: {own}")
        pids |= own
        check_one_main_thread(process["threads"], lambda thread: thread["name"] == "GeckoMain")
        for thread in process["threads"]:
            check_gecko_thread(meta, thread)


def check_structure(path):
    """Raises StructureError, naming the first mistake."""
    profile = decode(Path(path).read_bytes())
    check_meta(profile["meta"])
    if "preprocessedProfileVersion" in profile["meta"]:
        check_processed(profile)
    else:
        check_gecko(profile)
