"""No save replaces a later one, and none hangs."""

import os
import signal
import socket
import subprocess
import time

import pytest

from support.running import TIMEOUT
from support.waiting import read_until, wait_until


def start_steady(setup, build, *options, **more):
    recorder = setup.start(setup.setae, "record", *options, build("steady.c"),
                           stdin=subprocess.PIPE, **more)
    read_until(recorder, "pid")
    return recorder


def runs_setae(pid):
    try:
        return os.readlink(f"/proc/{pid}/exe").endswith("/setae")
    except FileNotFoundError:  # it has ended
        return False


def children_named_setae(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as children:
        return [child for child in children.read().split() if runs_setae(child)]


def test_saves_take_turns_and_the_final_one_comes_last(user, build):
    with start_steady(user, build) as recorder:
        savers = [user.start(user.setae, "ctl", recorder.pid, "save") for _ in range(6)]
        wait_until(lambda: any(saver.poll() is not None for saver in savers), "a save")
        assert len(children_named_setae(recorder.pid)) <= 2  # a saver, and the signal witness
        recorder.communicate("")
        for saver in savers:
            saver.communicate()
    assert user.profile().threads[0].named_markers("Exit")


def test_each_save_has_a_time_of_its_own(user, build):
    with start_steady(user, build, "-o", "run-%t.json.gz") as recorder:
        for _ in range(3):
            assert user.run(user.setae, "ctl", recorder.pid, "save").returncode == 0
        recorder.communicate("")
    names = sorted(path.name for path in user.directory.iterdir())
    ends = [user.profile(name).end for name in names]
    assert len(names) == 4 and ends == sorted(ends) and not any(".old" in name for name in names)


@pytest.mark.parametrize("interrupts", [False, True])
def test_a_silent_debuginfod_server_does_not_hold_up_the_save(user, build, interrupts):
    with socket.create_server(("127.0.0.1", 0)) as server:
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
               "DEBUGINFOD_TIMEOUT": "1000"}
        with user.start(user.setae, "record", "-q", "sh", "-c", "sleep 0.1; ls",
                        env=env) as recorder:
            first = recorder.stderr.readline()
            if "libdebuginfod is not installed" in first:
                pytest.skip("libdebuginfod is not installed")
            assert "Ctrl-C" in first
            if interrupts:
                recorder.send_signal(signal.SIGINT)
            assert "going on without" in recorder.communicate(timeout=TIMEOUT / 4)[1]
    assert user.profile().thread("sleep").time() > 90


@pytest.mark.parametrize("has_reader", [False, True])
def test_a_fifo_that_nobody_reads_can_be_interrupted(user, build, has_reader):
    fifo = user.directory / "out.json"
    os.mkfifo(fifo)
    fifo.chmod(0o666)
    reading_end = os.open(fifo if has_reader else os.devnull, os.O_RDONLY | os.O_NONBLOCK)
    with user.start(user.setae, "record", "-q", "-o", fifo, build("brief_threads.c"), 500, 0,
                    env={"TMPDIR": str(user.directory)}) as recorder:
        read_until(recorder, "brief")
        while recorder.poll() is None:
            time.sleep(0.2)
            recorder.send_signal(signal.SIGTERM)
        errors = recorder.communicate()[1]
    os.close(reading_end)
    assert recorder.returncode == 125
    assert len(user.profile(errors.split("kept in ")[1].strip()).threads) > 500


def test_markers_with_stacks_are_saved_in_silence(denied, build):
    filling = build("library/filling.c", library=True)
    recording = denied.record(filling, "stacks", 1, options=["-q"])
    assert recording.result.stderr == ""
    assert len(recording.profile.threads[0].named_markers("tick")) == 100
