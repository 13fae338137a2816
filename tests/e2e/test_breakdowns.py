"""The recorder or its saver is killed, or runs out of memory or disk: what is left?"""

import os
import resource
import signal
import subprocess

import pytest

from support.waiting import read_until, saver_of, wait_until

needs_plain_build = pytest.mark.skipif(any(name.endswith("SAN_OPTIONS") for name in os.environ),
                                       reason="a sanitizer reserves more memory than the limit")


def names_in(setup, file):
    return {process["name"] for process in setup.report(file)["processes"]}


def limit_data(mib):
    return lambda: resource.setrlimit(resource.RLIMIT_DATA, (mib << 20, mib << 20))


@needs_plain_build
@pytest.mark.parametrize("ending, status", [("by itself", 3), ("by a signal", -signal.SIGTERM)])
def test_out_of_memory_the_command_is_still_seen_out(anyone, build, ending, status):
    with anyone.start(anyone.setae, "record", "-q", "--io", build("many_paths.c"),
                      stdin=subprocess.PIPE, preexec_fn=limit_data(40)) as recorder:
        pid = int(read_until(recorder, "pid")["pid"])
        wait_until(lambda: anyone.run(anyone.setae, "report").returncode == 0, "the journal")
        print(file=recorder.stdin, flush=True)
        line = recorder.stderr.readline()
        assert "ran out of memory" in line and line.endswith(" profile.json.gz.journal\n")
        with open(f"/proc/{pid}/status") as facts:
            assert f"PPid:\t{recorder.pid}\n" in facts.read()
        if ending == "by a signal":
            recorder.terminate()
            recorder.wait()
        assert recorder.communicate("")[1] == "" and recorder.returncode == status
    assert names_in(anyone, "profile.json.gz.journal") == {"many_paths"}


@needs_plain_build
@pytest.mark.parametrize("mib", range(4, 24, 3))
def test_a_tight_limit_is_named_or_the_command_runs_to_its_end(denied, mib):
    result = denied.run(denied.setae, "record", "-q", "sh", "-c", ": >ran; sleep 0.05; exit 3",
                        preexec_fn=limit_data(mib))
    assert result.returncode == (3 if (denied.directory / "ran").exists() else 125), result.stderr
    assert (denied.directory / "profile.json.gz").exists() or "memory" in result.stderr
    assert "corrupt" not in result.stderr


def test_a_killed_final_save_leaves_the_journal_and_the_exit_code(anyone):
    os.mkfifo(fifo := anyone.directory / "fifo")
    fifo.chmod(0o666)
    script = "sleep 0.05; mv fifo profile.json.gz; exit 3"  # nobody reads it
    with anyone.start(anyone.setae, "record", "-q", "sh", "-c", script) as recorder:
        os.kill(wait_until(lambda: saver_of(recorder), "the final save"), signal.SIGKILL)
        [line] = recorder.communicate()[1].splitlines()
    assert recorder.returncode == 3 and "killed" in line
    assert "sleep" in names_in(anyone, line.split()[-1])


def test_the_journal_of_a_killed_recorder_is_named(anyone):
    journal = anyone.directory / "profile.json.gz.journal"
    with anyone.start(anyone.setae, "record", "-q", "cat", stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: journal.exists() and b"cat\0" in journal.read_bytes(), "the journal")
        recorder.kill()
        assert recorder.stderr.readline().endswith(f"is kept in {journal.name}\n")
        assert recorder.communicate("it runs on") == ("it runs on", "")


@pytest.fixture
def stuck_segment(anyone):
    """A recorder whose first segment, with the process `early`, waits for a FIFO's reader."""
    os.mkfifo(fifo := anyone.directory / "p.1.json")
    fifo.chmod(0o666)
    script = """ln -s /bin/sleep early; ln -s /bin/sleep later
                ./early 0.03; echo ready 1; read line; ./later 0.03; read line"""
    with anyone.start(anyone.setae, "record", "-q", "--every", "1h", "-o", "p.json", "sh", "-c",
                      script, stdin=subprocess.PIPE, start_new_session=True) as recorder:
        read_until(recorder, "ready")
        with anyone.start(anyone.setae, "ctl", recorder.pid, "save"):
            saver = wait_until(lambda: saver_of(recorder), "the saver")
            print(file=recorder.stdin, flush=True)
            journal = anyone.directory / "p.0.json.journal"
            wait_until(lambda: b"./later\0" in journal.read_bytes(), "the journal")
            yield recorder, saver


def test_a_segment_stays_in_the_journal_while_it_is_saved(anyone, stuck_segment):
    recorder, _ = stuck_segment
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.wait()
    assert "early" in names_in(anyone, "p.0.json.journal")


def test_a_segment_that_was_not_saved_goes_into_the_next(anyone, stuck_segment):
    recorder, saver = stuck_segment
    os.kill(saver, signal.SIGKILL)
    recorder.communicate("")
    assert {"early", "later"} <= names_in(anyone, "p.2.json")
    assert "Whole from" not in anyone.profile("p.2.json").facts


def test_a_segment_that_was_saved_is_in_no_other(anyone, stuck_segment):
    recorder, _ = stuck_segment
    (anyone.directory / "first.json").write_bytes((anyone.directory / "p.1.json").read_bytes())
    recorder.communicate("")
    assert names_in(anyone, "first.json") & {"early", "later"} == {"early"}
    assert names_in(anyone, "p.2.json") & {"early", "later"} == {"later"}


def test_a_writer_that_is_killed_leaves_no_file(user):
    user.record("true")
    result = user.run(user.setae, "convert", "-o", "copy.json",
                      preexec_fn=lambda: [resource.setrlimit(kind, (size, size)) for kind, size in (
                          (resource.RLIMIT_FSIZE, 100), (resource.RLIMIT_CORE, 0))])
    assert result.returncode == -signal.SIGXFSZ
    assert os.listdir(user.directory) == ["profile.json.gz"]


SAVE = '"$0" ctl $PPID save >/dev/null'


def test_keep_makes_room_on_a_full_disk(root):
    result = root.run_with_small_disk("1m", f"""
        "$0" record -q --last 1h --keep 100 -o disk/p.json sh -c '
            {SAVE}; {SAVE}; {SAVE}; cat /dev/zero >disk/filler 2>/dev/null
            for i in 4 5 6; do {SAVE} || exit; test -s disk/p.$i.json || exit; done' "$0" &&
        ls disk""")
    assert result.returncode == 0 and "--keep removes older files" in result.stderr, result.stderr
    assert "p.7.json" in result.stdout.split() and "p.1.json" not in result.stdout.split()


def test_keep_removes_nothing_for_a_file_that_cannot_fit(root, build):
    result = root.run_with_small_disk("256k", f"""
        "$0" record -q --last 1h --keep 100 -o disk/p.json sh -c '
            {SAVE}; {build("library/filling.c", library=True)} markers 200' "$0"
        ls disk""", env={"TMPDIR": str(root.directory)})
    assert "No space left" in result.stderr and "p.1.json" in result.stdout.split()
