"""No save replaces a later one, none hangs, and none needs much memory."""

import fcntl
import hashlib
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.running import TIMEOUT
from support.waiting import read_until, saver_of, wait_until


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


@pytest.fixture
def on_disk(denied):
    """A set-up whose directory, which is also its TMPDIR, can hold the scratch file."""
    fs_ioc_fiemap = 0xC020660B
    with tempfile.TemporaryFile(dir=denied.directory) as file:
        try:
            os.close(os.open(denied.directory, os.O_TMPFILE | os.O_RDWR))
            fcntl.ioctl(file, fs_ioc_fiemap, struct.pack("QQ16x", 0, 1))
            os.posix_fallocate(file.fileno(), 0, 1)
        except OSError:
            pytest.skip("the temporary directory is not on a local disk")
    if shutil.disk_usage(denied.directory).free < 1 << 30:
        pytest.skip("the disk is nearly full")
    return denied


def start_full(setup, build, *options):
    """A recorder that has filled 16 MiB, and goes on until its input is closed."""
    recorder = setup.start(setup.setae, "record", "-q", "--buffer", "16M", *options,
                           build("library/filling.c", library=True), "markers",
                           stdin=subprocess.PIPE, env={"TMPDIR": str(setup.directory)})
    read_until(recorder, "pid")

    def is_full():
        status = setup.run(setup.setae, "ctl", recorder.pid, "status").stdout
        return re.search(r"\b1[56](\.\d+)?\sMiB of history", status)
    wait_until(is_full, "a full buffer")
    return recorder


def resident_mib(pid):
    """Anonymous memory, and the pages of the scratch file."""
    anonymous = Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]
    of_file = re.findall(r"/#\d+ \(deleted\)\n(?:.*\n)*?Rss: +(\d+)",
                         Path(f"/proc/{pid}/smaps").read_text())
    assert of_file
    return (int(anonymous) + sum(map(int, of_file))) / 1024


def test_a_large_profile_is_not_kept_in_memory(on_disk, build):
    """Its markers and their texts take more than the buffer."""
    if any(name.endswith("SAN_OPTIONS") for name in os.environ):
        pytest.skip("a sanitizer keeps what has been freed")
    fifo = on_disk.directory / "out.json"
    os.mkfifo(fifo)
    fifo.chmod(0o666)
    with start_full(on_disk, build, "-o", fifo) as recorder:
        recorder.stdin.close()
        with open(fifo, "rb") as reading:
            size = len(reading.read(4 << 20))  # all is built, and the recorder waits for room
            held = resident_mib(saver_of(recorder))
            size += len(reading.read())
    assert recorder.returncode == 0 and size > 16 << 20
    assert held < 24
    assert [path.name for path in on_disk.directory.iterdir()] == ["out.json"]


def test_a_large_save_on_request_is_whole(on_disk, build):
    with start_full(on_disk, build) as recorder:
        saved = on_disk.run(on_disk.setae, "ctl", recorder.pid, "save", "asked.json")
        on_disk.run(on_disk.setae, "ctl", recorder.pid, "stop")
        recorder.communicate("")
    assert saved.returncode == 0
    [ticks] = [row for row in on_disk.report("asked.json")["markers"] if row["name"] == "tick"]
    bytes_of_each = 40
    assert 14 << 20 < ticks["count"] * bytes_of_each <= 16 << 20


def test_a_slow_command_after_a_large_save_is_announced(on_disk, build):
    slow = "until [ -e go ]; do sleep 0.05; done"
    with start_full(on_disk, build, "--on-save", slow) as recorder:
        recorder.stdin.close()
        assert any("waiting for --on-save" in line for line in recorder.stderr)
        (on_disk.directory / "go").touch()
    assert recorder.returncode == 0


def test_a_profile_is_the_same_wherever_it_is_built(on_disk, build):
    with start_full(on_disk, build) as recorder:
        (on_disk.directory / "profile.json.gz").mkdir()  # so the journal stays
        recorder.communicate("")
    journal = on_disk.directory / "profile.json.gz.journal"

    def convert(*limit):
        with on_disk.start(*limit, on_disk.setae, "convert", journal, "-f", "firefox", "-o", "-",
                           text=False, errors=None) as converter:
            first = converter.stdout.read(1)
            has_file = "(deleted)" in Path(f"/proc/{converter.pid}/maps").read_text()
            digest = hashlib.sha256(first + converter.stdout.read()).hexdigest()
        assert converter.returncode == 0
        return has_file, digest
    has_file, digest = convert()
    assert has_file
    assert convert("prlimit", f"--fsize={8 << 20}") == (True, digest)  # the rest is in memory
    assert convert("prlimit", "--fsize=0") == (False, digest)
