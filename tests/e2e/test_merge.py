"""`setae merge`."""

from support import pq, synthetic
from support.profile import read_json
from support.structure import check_structure


def save_ranks(reader, works, lags):
    """Every rank has pid 7 on a host of its own, and waits at a barrier until 500 ms."""
    return [reader.save(synthetic.profile(
        [synthetic.single(7, "app", [("main work", work), ("main PMPI_Barrier", 500 - work)])],
        [{"kind": "starved", "pid": 7, "tid": 7, "ms": 1, "text": "starved"}] * (rank == 0),
        host=f"node{rank}", rank=rank, start_time=synthetic.START_TIME + lag), f"{rank}.json")
        for rank, (work, lag) in enumerate(zip(works, lags))]


def test_ranks_share_one_timeline(reader):
    reader.output("merge", *save_ranks(reader, [100, 450, 120], [30, 0, 10]), "-o", "all.json.gz")
    path = reader.directory / "all.json.gz"
    report = reader.report(path)
    assert report["duration_ms"] == 530
    assert [(p["id"], p["start_ms"], p["lifetime_ms"]) for p in report["processes"]] == [
        ("7", 30, 500), ("7.1", 0, 500), ("7.2", 10, 500)]
    assert [(r["rank"], r["outside_mpi_ms"]) for r in report["ranks"]] == [
        (1, 450), (2, 120), (0, 100)]
    assert [finding["text"] for finding in report["findings"]] == [
        "rank 1 on node1 is the slowest of 3: it took 450 ms outside MPI calls, and the median "
        "rank 120 ms.", "node0, rank 0: starved"]
    assert "Ranks, slowest first" in reader.output("report", path)
    assert len(reader.report(path, "--process", "app")["processes"]) == 3
    assert [p["id"] for p in reader.report(path, "--process", "*rank 2)")["processes"]] == ["7.2"]

    check_structure(path)
    with pq.load(path) as judge:
        assert sorted(p["name"] for p in judge.processes()) == [
            f"app (node{rank}, rank {rank})" for rank in range(3)]
    events = read_json(reader.convert(path, "all.trace.json"))["traceEvents"]
    assert len({event["pid"] for event in events}) == 3


def test_merging_in_steps_gives_the_same(reader):
    paths = save_ranks(reader, [100, 120, 450], [0, 5, 10])
    reader.output("merge", *paths, "-o", "once.json")
    reader.output("merge", *paths[:2], "-o", "two.json")
    reader.output("merge", "two.json", paths[2], "-o", "steps.json")
    assert reader.report("steps.json") == reader.report("once.json")


def test_filters_apply_to_the_merged_timeline(reader):
    paths = save_ranks(reader, [100, 450], [0, 400])
    for words in (["--process", "*rank 1)"], ["--from", "600ms"]):
        reader.output("merge", *paths, "-o", "part.json", *words)
        assert [process["rank"] for process in reader.report("part.json")["processes"]] == [1]
    assert "no process matches" in reader.refusal("merge", *paths, "-o", "x.json", "-p", "other")


def test_clock_skew_is_pointed_out_and_can_be_removed(reader):
    paths = save_ranks(reader, [100, 450], [0, 60_000])
    result = reader.run("merge", *paths, "-o", "skewed.json")
    assert result.returncode == 0 and b"59.50 s away" in result.stderr
    reader.output("merge", *paths, "-o", "aligned.json", "--align", "start")
    skewed, aligned = reader.report("skewed.json"), reader.report("aligned.json")
    assert (skewed["duration_ms"], aligned["duration_ms"]) == (60_500, 500)
    assert skewed["ranks"] == aligned["ranks"]


def test_refusals(reader):
    ours, theirs = save_ranks(reader, [1], [0])[0], reader.save(synthetic.firefox_profile())
    assert "cannot be mixed" in reader.refusal("merge", ours, theirs, "-o", "out.json")
    assert "-o" in reader.refusal("merge", ours, status=2)
    assert "profiles to merge" in reader.refusal("merge", "-o", "out.json", status=2)
    assert "clock or start" in reader.refusal("merge", ours, "-o", "x", "--align", "end", status=2)
    assert not (reader.directory / "out.json").exists()
