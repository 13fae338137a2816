"""`setae record` as a service's main process. The tests play systemd's part."""

import array
import os
import signal
import socket
import struct
import subprocess

import pytest

from support.running import TIMEOUT
from support.waiting import saver_of, wait_until

NOTIFY = """
import array, os, socket, sys, time
def notify(text, *descriptors):
    rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", descriptors))]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out:
        out.sendmsg([text.encode()], rights if descriptors else [], 0,
                    os.environ["NOTIFY_SOCKET"].replace("@", "\\0", 1))
"""


class Manager:
    """Starts a recorded Python script with a notification socket, and receives from that."""

    def __init__(self, setup):
        self.setup, self.path = setup, setup.directory / "notify"
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self.socket.settimeout(TIMEOUT / 8)
        self.socket.bind(str(self.path))
        self.path.chmod(0o666)

    def start(self, script, *options, **env):
        return self.setup.start(self.setup.setae, "record", "-q", *options, "python3", "-c",
                                NOTIFY + script, env={"NOTIFY_SOCKET": str(self.path), **env},
                                stdin=subprocess.PIPE)

    def receive(self):
        """The text, the sender's pid, and the descriptors."""
        text, parts, _, _ = self.socket.recvmsg(4096, 256)
        parts = {kind: data for _, kind, data in parts}
        return (text.decode(), struct.unpack("3i", parts[socket.SCM_CREDENTIALS])[0],
                list(array.array("i", parts.get(socket.SCM_RIGHTS, b""))))


@pytest.fixture
def manager(anyone):
    manager = Manager(anyone)
    with manager.socket:
        yield manager


def test_sockets_and_the_watchdog_are_the_commands(anyone):
    activate = """
import os, socket, sys
listener = socket.create_server(("127.0.0.1", 0))
os.set_inheritable(os.dup2(listener.fileno(), 3), True)
pid = str(os.getpid())
os.execve(sys.argv[1], sys.argv[1:], dict(
    os.environ, LISTEN_PID=pid, LISTEN_FDS="1", WATCHDOG_PID=pid, SYSTEMD_EXEC_PID=pid,
    LISTEN_PIDFDID=str(os.fstat(os.pidfd_open(os.getpid())).st_ino)))"""
    serve = """
import os, socket, time
for name in ("LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID"):
    assert int(os.environ[name]) == os.getpid(), name
assert int(os.environ["LISTEN_PIDFDID"]) == os.fstat(os.pidfd_open(os.getpid())).st_ino
with socket.socket(fileno=3) as listener:
    address = listener.getsockname()
    with socket.create_connection(address):
        listener.accept()
while socket.socket().connect_ex(address) == 0:  # until nobody else holds it open
    time.sleep(0.01)"""
    result = anyone.run("python3", "-c", activate, anyone.setae, "record", "-q", "--on-save", ":",
                        "python3", "-c", serve)
    assert (result.returncode, result.stderr) == (0, "")


def test_what_was_meant_for_another_process_stays_so(denied):
    names = {"LISTEN_PID": "1", "WATCHDOG_PID": "1", "SYSTEMD_EXEC_PID": "1", "NOTIFY_SOCKET": "/x"}
    assert denied.record("printenv", *names, env=names).result.stdout.split() == [*names.values()]


def test_only_the_command_speaks_as_the_main_process(manager):
    with manager.start("""
reader, writer = os.pipe()
notify(f"READY=1\\nMAINPID={os.getpid()}\\nSTATUS=up")
notify("BARRIER=1", writer)
os.close(writer)
os.read(reader, 1)
if os.fork() == 0:
    notify("STOPPING=1")
    os._exit(0)
os.wait()
sys.stdin.read()
notify("ERRNO=2")""") as recorder:
        assert manager.receive() == ("READY=1\nSTATUS=up", recorder.pid, [])
        text, sender, [barrier] = manager.receive()
        assert (text, sender) == ("BARRIER=1", recorder.pid)
        os.close(barrier)
        text, sender, _ = manager.receive()
        assert text == "STOPPING=1" and sender != recorder.pid
        assert os.path.exists(f"/proc/{sender}/cgroup")  # or systemd could not tell whose it is
        assert recorder.communicate("") == ("", "")
        assert manager.receive() == ("ERRNO=2", recorder.pid, [])
    assert {thread.name for thread in manager.setup.profile().threads} == {"python3"}


@pytest.mark.parametrize("speaker", ["parent", "child"])
def test_the_command_can_hand_over_to_another_process(manager, speaker):
    with manager.start(f"""
reader, writer = os.pipe()
parent, child = os.getpid(), os.fork()
if bool(child) == {speaker == "parent"}:
    notify(f"MAINPID={{child or os.getpid()}}\\nREADY=1")
    os.write(writer, b".")
if child:
    os._exit(len(os.read(reader, 1)))
while os.path.exists(f"/proc/{{parent}}"):
    time.sleep(0.01)
notify("WATCHDOG=1")
sys.stdin.read()""") as recorder:
        assert manager.receive()[0] == "READY=1"
        assert manager.receive() == ("WATCHDOG=1", recorder.pid, [])
        recorder.terminate()
        assert recorder.wait() == -signal.SIGTERM


def test_the_watchdog_is_fed_during_a_slow_save(manager):
    os.mkfifo(fifo := manager.setup.directory / "out.json")
    fifo.chmod(0o666)
    script = "sys.stdin.read(); notify('WATCHDOG=1')"
    with manager.start(script, "-d", "100ms", "-o", fifo) as recorder:
        wait_until(lambda: saver_of(recorder), "the final save")
        recorder.stdin.close()
        assert manager.receive() == ("WATCHDOG=1", recorder.pid, [])
        assert fifo.read_bytes().startswith(b"{")
    assert recorder.returncode == 0


def test_a_recorder_that_has_crashed_still_stands_in_for_the_command(manager, build):
    script = "sys.stdin.read(); notify('WATCHDOG=1'); sys.exit(3)"
    with manager.start(script, LD_PRELOAD=str(build("crashing_poll.c", "-shared", "-fPIC")),
                       ASAN_OPTIONS="verify_asan_link_order=0") as recorder:
        assert "crashed (Segmentation fault)" in recorder.stderr.readline()
        recorder.stdin.close()
        assert manager.receive() == ("WATCHDOG=1", recorder.pid, [])
    assert recorder.returncode == 3


def run_forbidding(setup, build, action, call, script):
    """$0 is setae."""
    result = setup.run(build("forbid.c"), action, call, "sh", "-c",
                       f'ulimit -c "$(ulimit -Hc)"; {script}', setup.setae)
    assert result.returncode == 0, result.stderr
    assert os.listdir(setup.directory) == ["profile.json.gz"]  # and no core
    assert setup.profile().thread("sleep").time(state="blocked") > 50
    return result


@pytest.mark.parametrize("action", ["kill", "trap"])
def test_a_filter_that_kills_for_perf_events_leads_to_the_timer(anyone, build, action):
    result = run_forbidding(anyone, build, action, "perf_event_open",
                            '"$0" doctor && "$0" record sleep 0.1')
    assert "timer engine" in result.stderr and "seccomp" in result.stderr
    assert "SystemCallFilter=perf_event_open" in result.stdout


@pytest.mark.parametrize("call", ["process_vm_readv", "pidfd_open", "sched_getattr"])
def test_the_recorder_does_without_other_calls_that_kill(anyone, build, call):
    run_forbidding(anyone, build, "kill", call, 'sleep 9 & "$0" record -p $! -d 0.2 && kill $!')
