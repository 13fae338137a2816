"""Stacks that workers unwind ahead of their turn are those that one thread would have found."""

import pytest

from support.frames import assert_mostly_whole, paths_to

# So many samples wait at each round that the workers are called even on two CPUs.
WORKERS = ["--workers", "4", "-F", "10000", "--stack-size", "16K"]


def by_workers(profile):
    return int(profile.facts["Samples unwound by workers"])


def test_every_kind_of_frame_in_two_processes(root, build):
    command = ["sh", "-c", '"$0" & "$0"; wait', build("call_shapes.c")]
    profile = root.record(*command, options=WORKERS).profile
    assert 0 < by_workers(profile) < int(profile.facts["Samples"])
    assert paths_to(profile, "leaf") == {("main", "outer", "inlined", "leaf")}
    assert {path[:2] for path in paths_to(profile, "handler")} == {("main", "interrupted")}
    assert_mostly_whole(profile.threads, 0.98)


def test_libraries_that_take_turns_at_one_address(root, build):
    names = ("first_work", "second_work")
    plugins = [build("plugin.c", "-shared", "-fPIC", f"-DWORK={name}") for name in names]
    recording = root.record(build("plugin_host.c"), *plugins, options=WORKERS)
    assert recording.truth["address1"] == recording.truth["address2"]
    assert by_workers(recording.profile) > 0
    samples = recording.profile.threads[0].samples
    first, second = ([s.time for s in samples if name in s.stack] for name in names)
    assert max(first) < min(second)


def test_the_recording_goes_on_after_a_save(root, build):
    """The saver is forked from a recorder whose workers are running."""
    plugins = [build("plugin.c", "-shared", "-fPIC")] * 10
    result = root.run(root.setae, "record", *WORKERS, "--every", "200ms", "--",
                      build("plugin_host.c"), *plugins)
    assert result.returncode == 0, result.stderr
    counts = [by_workers(root.profile(path.name)) for path in root.directory.glob("*.json.gz")]
    assert len(set(counts) - {0}) > 1


@pytest.mark.parametrize("count", ["0", "65", "many", "-1", "1.5"])
def test_bad_number(user, count):
    result = user.run(user.setae, "record", f"--workers={count}", "--", "true")
    assert result.returncode == 125
    assert "--workers" in result.stderr
