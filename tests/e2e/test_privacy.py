"""What a profile gives away when it is published."""

import gzip
import json
import re
import shutil
import subprocess

import pytest

from support import pq
from support.frames import frames
from support.profile import Profile
from support.running import ROOT
from support.waiting import wait_until


def contents(path):
    data = path.read_bytes()
    return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


def test_secrets_reach_neither_the_journal_nor_the_file(anyone):
    script = "DBPASS=hunter1 sh -c : --token hunter2 https://me:hunter3@db/x; read line; :"
    journal = anyone.directory / "profile.json.gz.journal"
    with anyone.start(anyone.setae, "record", "sh", "-c", script, "--api-key=hunter4",
                      stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: journal.exists() and b"[hidden]" in journal.read_bytes(), "the journal")
        assert b"hunter" not in journal.read_bytes()
        summary = recorder.communicate("\n")[1]
    saved = contents(anyone.directory / "profile.json.gz")
    assert b"hunter" not in saved and "hunter" not in summary and b"--token [hidden]" in saved
    anyone.record("sh", "-c", script, options=["--keep-secrets"])
    assert b"hunter2" in contents(anyone.directory / "profile.json.gz")


def every_format(setup, name="profile.json.gz"):
    """All that can be made of a profile, as one string of bytes."""
    made = [contents(setup.directory / name),
            setup.run(setup.setae, "report", name).stdout.encode()]
    for ending in ("html", "trace.json", "pb.gz", "folded", "svg"):
        assert setup.run(setup.setae, "convert", name, "-o", f"as.{ending}").returncode == 0
        made.append(contents(setup.directory / f"as.{ending}"))
    return b"".join(made)


def test_a_secret_of_the_environment_is_in_no_name(anyone, build):
    """Nothing about it is evident. The script says it before it has been put in any environment."""
    program = anyone.directory / "x7Kq92mZp" / "tells"
    program.parent.mkdir()
    shutil.copy(build("library/tells.c", library=True), program)
    script = f"/bin/echo x7Kq92mZp; . ./settings; {program}; :"
    (anyone.directory / "settings").write_text("export SERVICE_TOKEN=x7Kq92mZp")
    recording = anyone.record("sh", "-c", script, options=["--io"])
    everything = every_format(anyone)
    assert b"x7Kq92mZp" not in everything and "x7Kq92mZp" not in recording.result.stderr
    for kind in (b"thread", b"label", b"marker", b"text", b"counter", b"file", b"echo"):
        assert kind + b" [hidden]" in everything.replace(b"%20", b" ")
    assert recording.profile.time("main", "blocked") > 50  # its binary was found all the same


@pytest.mark.parametrize("language", ["node", "java", "python3"])
def test_scripts_do_not_name_their_frames_and_threads_after_secrets(denied, language):
    if denied.run("sh", "-c", f"command -v {language}").returncode:
        pytest.skip(f"{language} is not installed")
    file, source = {
        "node": ("a.mjs", """
            const pattern = new RegExp(process.env.WORD + '|[0-9]{16}', 'g');
            const text = 'some 12345 words '.repeat(50000);
            for (const end = Date.now() + 300; Date.now() < end;) text.replace(pattern, '');
            await import('data:text/javascript,' + encodeURIComponent(
                'const telltale = Date.now() + 300; while (Date.now() < telltale);'));"""),
        "java": ("A.java", """
            class A { public static void main(String[] words) throws Exception {
                Thread.currentThread().setName("GET /orders/?token=telltale");
                Thread.sleep(1200); } }"""),
        "python3": ("a.py", """import os, time
exec(compile("time.sleep(0.3)", "https://me:telltale@host/" + os.environ["WORD"], "exec"))"""),
    }[language]
    (denied.directory / file).write_text(source)
    denied.record(language, file, env={"WORD": "ghp_telltale0123456789abcdefghij"})
    everything = every_format(denied)
    assert b"telltale" not in everything and b"[hidden]" in everything


def test_the_reason_for_a_save_holds_no_secret(denied, build):
    result = denied.run(denied.setae, "record", "--save-on", "stall:50ms",
                        build("library/tells.c", library=True), 500,
                        env={"SERVICE_TOKEN": "x7Kq92mZp"})
    assert "thread [hidden]" in denied.profile("profile.1.json.gz").facts["Saved because"]
    assert "x7Kq92mZp" not in result.stderr


def test_nothing_of_a_pause_is_kept(anyone, build):
    """One process lives within it, one changes there and ends, and one changes and goes on."""
    tells = build("library/tells.c", library=True, name="telltale")
    (anyone.directory / "script").write_text(f"""
        mkfifo gate
        (read line <gate; exec "{tells}") & before=$!
        sleep 0.1; "$1" ctl $$ pause
        echo >gate; "{tells}"; wait $before; /bin/true telltale
        sh -c 'exec sleep 0.6' telltale &
        until grep -q '(sleep) S' /proc/$!/stat; do :; done
        "$1" ctl $$ resume; wait; sleep 0.3; cp profile.json.gz.journal copy.journal""")
    profile = anyone.record("sh", "script", anyone.setae, options=["--io", "--memory=1"],
                            env={"SERVICE_TOKEN": "telltale"}).profile
    for kept in (contents(anyone.directory / "copy.journal"), every_format(anyone)):
        assert re.findall(rb"(?s)telltale.{0,40}", kept) == []
    commands = {process["command"]: process for process in anyone.report()["processes"]}
    assert commands["sleep 0.6"]["exit_code"] == 0
    assert profile.thread(tid=commands["sleep 0.6"]["pid"]).time("clock_nanosleep") > 100
    assert all(thread.end is not None for thread in profile.threads)


def test_a_recording_that_starts_paused_names_its_command(anyone):
    anyone.record("sh", "-c", "sleep 0.1; :", options=["--paused"])
    assert [process["command"] for process in anyone.report()["processes"]] == [
        "sh -c 'sleep 0.1; :'"]


@pytest.mark.parametrize("options", [["--threads=cat,sh", "--io", "--memory=1"],
                                     ["--threads=cat", "--save-on", "stall:50ms"],
                                     ["--threads=cat", "--every", "100ms"]])
def test_a_process_that_is_left_out_is_named_nowhere(anyone, build, options):
    """It is the child, the peer and the waker of those that are kept, and runs alone at first."""
    (anyone.directory / "script").write_text('"$PROGRAM" 300; "$PROGRAM" | cat')
    result = anyone.run(anyone.setae, "record", *options, "sh", "script", env={
        "PROGRAM": str(build("library/tells.c", library=True, name="telltale")),
        "SERVICE_TOKEN": "telltale"})
    files = list(anyone.directory.glob("profile*"))
    assert files and "telltale" not in result.stderr
    assert all(b"telltale" not in every_format(anyone, file.name) for file in files)


@pytest.mark.parametrize("file_format", ["firefox", "gecko"])
def test_commands_and_paths_lie_only_where_the_viewer_scrubs(user, file_format):
    script = "mkfifo telltale; (sleep 0.1; echo >telltale) & read line <$PWD/telltale"
    assert user.run(user.setae, "record", "--format", file_format, "sh", "-c",
                    script).returncode == 0
    original = user.directory / "profile.json.gz"
    uploaded = contents(pq.through_viewer(original, user.directory / "uploaded.json"))
    for secret in (b"telltale", bytes(user.directory)):
        assert secret in contents(original) and secret not in uploaded


def test_the_paths_of_programs_and_sources_do_not_survive_an_upload(denied):
    folder = denied.directory / "a (b) 100%\u2003telltale"
    folder.mkdir()
    (folder / "nap.c").write_text("#include <unistd.h>\nint main(void) { usleep(200000); }\n")
    subprocess.run(["gcc", "-g", folder / "nap.c", "-o", folder / "nap"], check=True)
    original = denied.record(folder / "nap").profile
    assert str(folder / "nap.c") in {frame.file for frame in frames(original)}

    def as_pprof(path):
        assert denied.run(denied.setae, "convert", path, "-o", "out.pb.gz").returncode == 0
        return contents(denied.directory / "out.pb.gz")
    kept = pq.through_viewer(original.path, denied.directory / "kept.json", scrubs=False)
    for path in (original.path, kept):  # Setae gets each path back, whole
        for name in ("nap", "nap.c"):
            assert re.search(re.escape(bytes(folder / name)) + rb"(?!\.)", as_pprof(path))
    uploaded = pq.through_viewer(original.path, denied.directory / "uploaded.json")
    assert b"telltale" not in contents(uploaded) and b"main" in as_pprof(uploaded)


@pytest.mark.parametrize("ending", ["json", "html", "trace.json", "pb.gz"])
def test_a_filtered_file_holds_nothing_of_the_rest(user, build, ending):
    rival, victim = build("two_phases.c", name="telltale"), build("two_phases.c")
    user.record("taskset", "-c", "0", "sh", "-c", f'"{rival}" 400 0 & nice "{victim}" 60 0; wait')
    assert any("two_phases" in finding["text"] and "telltale" in finding["text"]
               for finding in user.report()["findings"])
    result = user.run(user.setae, "convert", "-p", "two_phases", "-o", f"part.{ending}")
    assert result.returncode == 0, result.stderr
    assert b"telltale" not in contents(user.directory / f"part.{ending}")


@pytest.mark.parametrize("name", ["processed-2.json", "gecko-2.json", "recording-2.journal"])
@pytest.mark.parametrize("through", [None, "firefox", "gecko"])
def test_a_thread_that_is_filtered_out_loses_its_name(reader, name, through):
    """The worker waited for a lock that the main thread held."""
    path = ROOT / "tests" / "stored" / name
    if through:
        assert reader.run("convert", path, "-o", "whole.json", "-f", through).returncode == 0
        path = reader.directory / "whole.json"

    def holders(*words):
        assert reader.run("convert", path, "-o", "part.json", *words).returncode == 0
        [finding] = reader.report("part.json")["findings"]
        waits = [marker.data for thread in Profile(reader.directory / "part.json").threads
                 for marker in thread.named_markers("Wait")]
        return [finding["text"].split("held at first by ")[1],
                *(wait["holder"] + "." for wait in waits if "holder" in wait)]
    [holder, of_marker] = holders()
    assert re.fullmatch(r"app \(\d+\)\.", holder) and of_marker == holder
    assert holders("--thread", "worker") == ["another thread."] * 2


def test_a_finding_is_worded_from_its_clues(reader):
    """Its sentence in the file is not read, and a thread may have any name."""
    journal = ROOT / "tests" / "stored" / "recording-2.journal"
    assert reader.run("convert", journal, "-o", "whole.json").returncode == 0
    content = json.loads((reader.directory / "whole.json").read_text())
    content["meta"]["setae"]["findings"][0]["text"] = "not this"
    for thread in content["threads"]:
        thread["processName"] = "a (1) b"
    [finding] = reader.report(reader.save(content))["findings"]
    assert re.fullmatch(r"worker \(\d+, a thread of a \(1\) b\) waited for locks for 150 ms .*, "
                        r"held at first by a \(1\) b \(\d+\)\.", finding["text"])


def test_a_marker_keeps_no_stack_or_name_of_a_thread_that_is_left_out(user, build):
    program = build("library/markers.c", library=True)
    whole = contents(user.record(program).profile.path)
    assert user.run(user.setae, "convert", "-t", "target", "-o", "part.json").returncode == 0
    recorded = user.record(program, options=["--threads", "target"]).profile.path
    for part in (contents(user.directory / "part.json"), contents(recorded)):
        assert b"resize" in part
        for secret in (b"origin thread", b"queue_job"):
            assert secret in whole and secret not in part


def test_threads_that_are_not_recorded_leave_no_trace(user, build):
    user.record("sh", "-c", f'sleep 0.2 | "{build("steady.c")}"', options=["--threads", "sleeper"])
    saved = contents(user.directory / "profile.json.gz")
    assert b"sleeper" in saved and b"spinn" not in saved
