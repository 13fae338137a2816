"""The structural check passes what Setae writes, and rejects each mistake that it is there for."""

import gzip
import json

import pytest

from support import synthetic
from support.profile import read_json
from support.reading import Reader
from support.structure import StructureError, check_structure

DELETE = object()
ROOT_THREAD = ("threads", 0)
CHILD = ("processes", 0)
BOTH = [
    ("no sampleUnits", ("meta", "sampleUnits"), DELETE),
    ("unknown CPU unit", ("meta", "sampleUnits", "threadCPUDelta"), "us"),
    ("no grey category", ("meta", "categories", 0, "color"), "blue"),
    ("outside the range", ("meta", "profilingEndTime"), 500),
    ("no schema for", ("meta", "markerSchema"), []),
]
PROCESSED = [
    ("symbolicated", ("meta", "symbolicated"), DELETE),
    ("2 main threads", ("threads", 2, "pid"), "100"),
    ("0 main threads", (*ROOT_THREAD, "isMainThread"), False),
    ("before its parent", ("shared", "stackTable", "prefixOffset", 0), -1),
    ("a sample's stack", (*ROOT_THREAD, "samples", "stack", 0), None),
    ("frameTable.category", ("shared", "frameTable", "category", 0), 99),
    ("a string field's index", ("meta", "markerSchema", 0, "fields", 0, "format"), "unique-string"),
    ("gaps is hidden", ("shared", "stringArray", 0), "Starved"),
    ("no usable time", (*ROOT_THREAD, "markers"), synthetic.table(
        [(0, None, 0, 3, 0, None)], "name", "startTime", "endTime", "phase", "category", "data")),
]
GECKO = [
    ("symbolicated", ("meta", "presymbolicated"), DELETE),
    ("nested in a child", (*CHILD, "processes"), [{}]),
    ("0 main threads", (*ROOT_THREAD, "name"), "server"),
    ("pids differ", (*CHILD, "threads", 0, "pid"), 100),
    ("categories of its own", (*CHILD, "meta", "categories"), []),
    ("not sorted", ("libs",), [{"start": 2}, {"start": 1}]),
    ("reads as a script", (*CHILD, "threads", 0, "stringTable", 0), "connect db:5432"),
    ("parenthesis in a library", (*CHILD, "threads", 0, "stringTable", 0), "f (in lib(1).so)"),
    ("before its parent", (*ROOT_THREAD, "stackTable", "data", 0, 0), 1),
    ("a frame's category", (*ROOT_THREAD, "frameTable", "data", 0, 1), 99),
    ("no shutdownTime", (*CHILD, "meta", "shutdownTime"), DELETE),
]


@pytest.fixture(scope="module")
def written(setae, tmp_path_factory):
    reader = Reader(setae, tmp_path_factory.mktemp("structure"))
    source = reader.save(synthetic.server_profile())
    paths = {kind: reader.convert(source, kind, "-f", kind) for kind in ("firefox", "gecko")}
    for path in paths.values():
        check_structure(path)
    return paths


@pytest.mark.parametrize("kind, problem, place, value",
                         [("firefox", *case) for case in BOTH + PROCESSED] +
                         [("gecko", *case) for case in BOTH + GECKO])
def test_mistake_is_rejected(written, tmp_path, kind, problem, place, value):
    content = target = read_json(written[kind])
    for key in place[:-1]:
        target = target[key]
    if value is DELETE:
        del target[place[-1]]
    else:
        target[place[-1]] = value
    with pytest.raises(StructureError, match=problem):
        check_structure(synthetic.save(tmp_path / "wrong.json", content))


def test_mistakes_in_the_bytes_are_rejected(written, tmp_path):
    data = json.dumps(read_json(written["firefox"])).encode()
    for problem, wrong in [("invalid UTF-8", data.replace(b"worker", b"work\xe6")),
                           ("one gzip member", gzip.compress(data[:9]) + gzip.compress(data[9:]))]:
        (tmp_path / "wrong").write_bytes(wrong)
        with pytest.raises(StructureError, match=problem):
            check_structure(tmp_path / "wrong")
