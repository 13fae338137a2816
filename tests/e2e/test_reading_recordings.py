"""The reading commands on what `setae record` really writes."""

import json
import shutil
import socket
import time

import pytest

from support.exports import assert_totals_agree
from support.reading import Reader, functions_of
from support.running import TIMEOUT, measurements


@pytest.fixture
def own_reader(user):
    return Reader(user.setae, user.directory)


def test_totals_agree_on_a_recording(user, own_reader, build):
    truth = user.record(build("two_phases.c"), 150, 100).truth
    path = user.directory / "profile.json.gz"
    functions = {row["name"]: row for row in own_reader.report(path)["functions"]}
    assert functions["compute"]["running_total_ms"] == pytest.approx(truth["compute"], rel=0.1)
    assert functions["rest"]["total_ms"] == pytest.approx(truth["rest"], rel=0.1)
    assert_totals_agree(own_reader, path, ["main", "compute", "rest", "[blocked]"])


def test_diff_of_two_recordings(user, own_reader, build):
    before = user.record(build("two_phases.c"), 50, 200).truth
    after = user.record(build("two_phases.c", name="rebuilt"), 200, 50).truth
    result = own_reader.run("diff", "profile.json.gz.old", "profile.json.gz", "--json",
                            "--fail-above", "50")
    assert result.returncode == 1
    diff = json.loads(result.stdout)
    for table, name in [("running", "compute"), ("waiting", "rest")]:
        total = next(row["total_ms"] for row in diff[table] if row["name"] == name)
        change = total["after"] - total["before"]
        assert change == pytest.approx(after[name] - before[name], rel=0.15)


def test_every_command_opens_a_journal(user, own_reader, build):
    journal, copy = user.directory / "profile.json.gz.journal", user.directory / "copy"
    command = [build("two_phases.c"), 100, 1000 * TIMEOUT]
    with user.start(user.setae, "record", "--", *command) as recorder:
        try:
            truth = measurements(recorder.stdout.readline())
            deadline, seen = time.monotonic() + TIMEOUT, {}
            while "rest" not in seen:
                assert time.monotonic() < deadline
                time.sleep(0.1)
                shutil.copy(journal, copy)
                result = own_reader.run("report", "--json", copy)
                seen = functions_of(json.loads(result.stdout)) if result.returncode == 0 else {}
            assert b"reading its journal" in own_reader.run("report").stderr
        finally:
            recorder.terminate()
    functions = {row["name"]: row for row in own_reader.report(copy)["functions"]}
    assert functions["compute"]["running_total_ms"] == pytest.approx(truth["compute"], rel=0.1)
    assert "compute" in own_reader.output("convert", "-", "-o", "-", "-f", "folded",
                                          input=copy.read_bytes())
    assert "wall" in own_reader.output("diff", copy, "profile.json.gz")
    own_reader.output("merge", copy, "-o", "merged.json")
    assert functions_of(own_reader.report("merged.json")).keys() == seen.keys()


def test_mpi_job_names_its_slowest_rank(user, own_reader, build):
    if not shutil.which("mpirun") or not shutil.which("mpicc"):
        pytest.skip("Open MPI is not installed")
    result = user.run(
        "mpirun", "-n", 3, "--oversubscribe", "--bind-to", "none", "--mca", "plm", "isolated",
        "--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo",
        user.setae, "record", "-q", "-o", "run.%h.%r.json.gz", "--",
        build("ranks.c", compiler="mpicc"), env={"TMPDIR": str(user.directory)})
    assert result.returncode == 0, result.stderr
    own_reader.output("merge", *sorted(user.directory.glob("run.*.json.gz")), "-o", "all.json.gz")
    report, host = own_reader.report("all.json.gz"), socket.gethostname()
    assert {f"ranks ({host}, rank {n})" for n in range(3)} <= {
        process["name"] for process in report["processes"]}
    slowest, finding = report["ranks"][0], report["findings"][0]
    assert slowest["rank"] == 1 and finding["text"].startswith(f"rank 1 on {host} is the slowest")
    straggle = measurements(result.stdout)["straggle"]
    assert slowest["outside_mpi_ms"] >= 0.95 * straggle
    assert all(rank["in_mpi_ms"] >= 0.8 * straggle for rank in report["ranks"][1:])
