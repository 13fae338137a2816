"""docs/architecture.md against the source: who uses whom, and that nothing goes in a circle."""

import graphlib
import re
from collections import defaultdict

from support.running import ROOT

SOURCE = ROOT / "src"
FILES = [path.relative_to(SOURCE) for path in SOURCE.glob("**/*.[ch]")]
# Any folder outside the program may use it, so the table leaves it out.
COMMON = "common/base"


def folder(path):
    return "/".join(str(path).split("/")[:2])


def includes(path):
    names = re.findall(r'^#include "(.+)"', (SOURCE / path).read_text(), re.M)
    return [name for name in names if (SOURCE / name).exists()]


def table():
    text = (ROOT / "docs" / "architecture.md").read_text()
    rows = re.findall(r"^\| `([a-z]+/[a-z_]+)` \| `([\w.]+)` \|.*\|(.*)\|$", text, re.M)
    return {name: (header, set(re.findall(r"[a-z_]+", uses))) for name, header, uses in rows}


def folder_uses():
    uses = {folder(path): set() for path in FILES}
    for path in FILES:
        uses[folder(path)] |= {folder(name) for name in includes(path)} - {folder(path)}
    return uses


def test_the_table_of_uses_is_true():
    def short(name):
        return name.split("/")[1]

    assert {name: uses for name, (_, uses) in table().items()} == {
        name: {short(other) for other in uses if other != COMMON or name.startswith("program/")}
        for name, uses in folder_uses().items()}


def test_each_folder_has_a_main_header_that_says_what_it_is_for():
    for name, (header, _) in table().items():
        assert (SOURCE / name / header).read_text().startswith("/*"), name


def test_folders_use_each_other_in_no_circle():
    assert len(list(graphlib.TopologicalSorter(folder_uses()).static_order())) > 20


def test_reading_includes_nothing_of_recording():
    used = {name.split("/")[0] for path in FILES if path.parts[0] == "read"
            for name in includes(path)}
    assert used == {"read", "code", "common"}


def test_files_include_each_other_in_no_circle():
    """A source file and its header count as one."""
    uses = defaultdict(set)
    for path in FILES:
        own = str(path)[:-2]
        uses[own] |= {name[:-2] for name in includes(path)} - {own}
    assert sum(map(len, uses.values())) > len(uses)
    graphlib.TopologicalSorter(uses).prepare()


def test_files_call_each_other_in_no_circle():
    """By the names that they define, since several files may share one header."""
    texts = {path: (SOURCE / path).read_text() for path in FILES if path.suffix == ".c"}
    homes = defaultdict(set)
    for path, text in texts.items():
        for name in re.findall(r"^(?!static|typedef)\w[\w *]*?\b(\w+)\([^;{]*\)\n\{", text, re.M):
            homes[name].add(path)

    def side(path):
        return path.parts[0] == "program"

    calls = {path: {home for name in set(re.findall(r"(?<![.>\w])(\w+)\(", text)) - {"main"}
                    for home in homes.get(name, ())
                    if path not in homes[name] and side(home) == side(path)
                    and not re.search(rf"^static .*\b{name}\(", text, re.M)}
             for path, text in texts.items()}
    assert sum(map(len, calls.values())) > len(texts)
    graphlib.TopologicalSorter(calls).prepare()
