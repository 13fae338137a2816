"""--memory sees Python's objects one by one."""

import shutil

import pytest

from support.languages import runtimes
from support.running import WORKLOADS, measurements


@pytest.fixture(params=runtimes("python3"))
def python(request):
    return request.param


def assert_agrees_with_tracemalloc(setup, python, option, env):
    script = shutil.copy(WORKLOADS / "memory/keeps_objects.py", setup.directory)
    truth = measurements(setup.run(python, script, "trace", env=env).stdout)
    setup.record(python, script, options=[option], env=env)
    memory = setup.report()["memory"]
    live = {row["name"]: row["own_live_bytes"] for row in memory["functions"]}
    for name in ("small", "large"):
        assert live[name] == pytest.approx(truth[name], rel=0.15), name
    assert live["churn"] < 1 << 20 and memory["unseen"] == []
    return script, truth


def test_live_objects_are_what_tracemalloc_finds(anyone, python):
    assert_agrees_with_tracemalloc(anyone, python, "--memory", {})


def test_objects_that_come_from_malloc_count_once_and_tracemalloc_still_works(denied, python):
    env = {"PYTHONMALLOC": "malloc"}
    script, truth = assert_agrees_with_tracemalloc(denied, python, "--memory=128K", env)
    traced = denied.record(python, script, "trace", options=["--memory"], env=env).truth
    assert traced == pytest.approx(truth, abs=10000)


def test_failing_allocations_raise_as_they_would_have(denied, python):
    script = """
grown = bytearray(b"kept" * 100)
for attempt in (lambda: bytes(1 << 60), lambda: [0] * (1 << 58), lambda: grown.__imul__(1 << 52)):
    try:
        attempt()
    except MemoryError:
        print(len(grown), grown[:4].decode())"""
    assert denied.record(python, "-c", script, options=["--memory=1"]).result.stdout == (
        3 * "400 kept\n")
