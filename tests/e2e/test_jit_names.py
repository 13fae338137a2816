"""Code made at run time gets the name that it had when it ran, or all that it may have had."""

import os
from pathlib import Path

import pytest

from support.frames import paths_to


@pytest.fixture
def jit(build):
    return build("jit.c", "-fno-omit-frame-pointer")


def record(setup, *command):
    recording = setup.record(*command)
    Path(f"/tmp/perf-{recording.profile.threads[0].tid}.map").unlink(missing_ok=True)
    return recording


def names_above(profile, function):
    return {path[-2] for path in paths_to(profile, function, "running")}


def assert_named_in_turn(profile):
    for name in ("first", "second"):
        others = names_above(profile, f"under_{name}") - {name}
        assert all(other.startswith("(one of ") and name in other for other in others)
        assert profile.time(name, "running") > 0
    assert profile.time("never_called") == 0


@pytest.mark.parametrize("mode", ["live", "dump"])
def test_reused_address(ordinary, jit, mode):
    assert_named_in_turn(record(ordinary, jit, mode).profile)


def test_map_written_at_the_end_gives_every_name(user, jit):
    profile = record(user, jit, "late").profile
    assert names_above(profile, "under_first") == {"(one of 3) first | second | never_called"}


@pytest.mark.parametrize("mode, message", [
    ("stale", "left over from an earlier process"), ("none", "is missing"),
])
def test_no_usable_map(user, jit, mode, message):
    recording = record(user, jit, mode)
    [(main, compiled, _)] = paths_to(recording.profile, "under_first")
    assert main == "main" and compiled.startswith("[jit]+0x")
    assert message in recording.result.stderr


@pytest.fixture
def in_new_mounts(root):
    if root.run("unshare", "-m", "true").returncode:
        pytest.skip("this machine allows no mount namespaces")
    return ["unshare", "-m", "sh", "-ec"]


def test_map_in_a_private_tmp(root, jit, in_new_mounts):
    script = f"exec 3<{jit}; mount -t tmpfs none /tmp; cp /dev/fd/3 /tmp/jit; exec /tmp/jit live"
    assert_named_in_turn(root.record(*in_new_mounts, script).profile)


def test_map_under_another_root_keeps_no_mount_busy(root, build, in_new_mounts):
    program = build("jit.c", "-fno-omit-frame-pointer", "-static")
    os.makedirs(root.directory / "jail" / "tmp")
    script = (f"cp {program} jail; mount -t tmpfs none jail/tmp; "
              f"{root.setae} record -- sh -ec 'chroot jail /jit live; umount jail/tmp'")
    result = root.run(*in_new_mounts, script)
    assert result.returncode == 0, result.stderr
    assert root.profile().time("first", "running") > 0


def test_nodes_jitdump(ordinary):
    script = ("function hotLeaf() { let s = 0; for (let i = 0; i < 1e5; i++) s = (s + i * i) % 97;"
              "return s } for (let i = 0; i < 400; i++) hotLeaf()")
    profile = record(ordinary, "node", "--perf-prof", "-e", script).profile
    in_leaf = sum(sample.weight for thread in profile.threads for sample in thread.samples
                  if sample.state == "running" and "hotLeaf" in ";".join(sample.stack))
    assert in_leaf > profile.time(state="running") / 2
