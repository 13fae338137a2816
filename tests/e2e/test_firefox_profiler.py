"""What the Firefox Profiler makes of a file, judged by its own code where the reader has that."""

from itertools import accumulate

import pytest

from support import pq, synthetic
from support.profile import read_json
from support.reading import threads_of

MIB = 1 << 20


def with_counters(visible):
    """The server has 2 MiB from 100 ms on, and 3 MiB from 600 ms. Its child has 5 MiB."""
    content = synthetic.server_profile()
    content["meta"]["initialVisibleThreads"] = visible
    content["counters"] = [
        {"name": "Resident memory", "category": "Memory", "pid": pid,
         "samples": {"time": times, "count": changes}}
        for pid, times, changes in [("100", [100, 600, 1000], [2 * MIB, MIB, 0]),
                                    ("200", [300, 900], [5 * MIB, 0])]]
    return content


@pytest.mark.parametrize("file_format", ["firefox", "gecko"])
def test_counters_have_their_whole_levels(reader, file_format):
    path = reader.convert(reader.save(with_counters([0])), "out.json", "-f", file_format)
    with pq.load(path) as judge:
        server, child = (counter["graph"] for counter in judge.counters())
    assert (set(server) - {0}, max(child)) == ({2 * MIB, 3 * MIB}, 5 * MIB)


def test_a_counter_is_flat_between_its_changes_and_right_when_zoomed(reader):
    path = reader.convert(reader.save(with_counters([0])), "out.json")
    counter = read_json(path)["counters"][0]
    rows = counter["samples"]
    levels = [0, 2 * MIB, 2 * MIB, 3 * MIB, 3 * MIB]
    assert rows["time"] == [100, 100, 600, 600, 1000]
    assert list(accumulate(rows["count"])) == rows["number"] == levels
    assert [row["source"] for row in counter["display"]["tooltipRows"]] == ["sample-number"]
    # The added rows do not pile up.
    assert read_json(reader.convert(path, "again.json"))["counters"][0]["samples"] == rows


@pytest.mark.parametrize("visible, tids", [([2], {200}), ([0, 2], {100, 200})])
def test_a_download_without_the_hidden_threads_opens_again(reader, visible, tids):
    path = reader.convert(reader.save(with_counters(visible)), "out.json")
    content = read_json(path)
    hidden = set(range(len(content["threads"]))) - set(content["meta"]["initialVisibleThreads"])
    saved = pq.through_viewer(path, reader.directory / "saved.json", hidden)
    content = read_json(saved)
    assert content["meta"]["initialVisibleThreads"] == list(range(len(content["threads"])))
    with pq.load(saved) as judge:
        assert {thread["tid"] for thread in judge.threads()} == tids
    assert set(threads_of(reader.report(saved))) == tids


def test_only_a_profile_with_scripts_has_the_filter_for_them(user):
    def has_filter(*command):
        return not user.record(*command).profile.meta["usesOnlyOneStackType"]
    assert has_filter("/usr/bin/python3", "-c", "import time; time.sleep(0.1)")
    assert not has_filter("sleep", "0.05")


def test_a_selection_inside_a_wait_has_its_own_length(user):
    profile = user.record("sleep", "1").profile
    with pq.load(profile.path) as judge:
        for start in range(400, 410, 3):
            judge.query("zoom", "push", f"{start}ms,{start + 4}ms")
            [blocked] = [row for row in judge.functions(judge.threads()[0])
                         if row["name"] == "[blocked]"]
            assert blocked["selfSamples"] == pytest.approx(4, abs=1.01)
            judge.query("zoom", "clear")


def test_the_tooltip_of_the_path_has_only_words(user):
    profile = user.record("sh", "-c", "sleep 0.1; :").profile
    with pq.load(profile.path) as judge:
        markers = [marker for thread in judge.threads() for marker in judge.markers(thread)]
    assert {field["label"] for marker in markers if marker["name"] == "Critical path"
            for field in marker.get("fields", ())} == {"Came from", "Through"}


def test_an_upload_keeps_only_the_name_of_a_file(user):
    (user.directory / "telltale").mkdir()
    (user.directory / "telltale" / "notes.txt").write_text("x")
    profile = user.record("cat", "telltale/notes.txt", options=["--io"]).profile
    text = pq.through_viewer(profile.path, user.directory / "uploaded.json").read_text()
    assert "<PATH>/notes.txt" in text and "telltale" not in text
