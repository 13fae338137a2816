"""libsetae in programs that link it, with and without perf events."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import pq, tools
from support.running import ROOT, TIMEOUT, WORKLOADS, measurements
from support.structure import check_structure

FORMATS = ["firefox", "gecko"]
STARTUP = {"SETAE_STARTUP": "1", "SETAE_SHUTDOWN": "profile.json.gz"}


def run(setup, *command, status=0, **variables):
    result = setup.run(*command, env={**STARTUP, **variables})
    assert (result.returncode, result.stderr) == (status, ""), result.stdout
    return measurements(result.stdout)


def linked(build, name, *flags, **options):
    return build(f"library/{name}.c", *flags, library=True, **options)


def fields(marker):
    return {field["key"]: field["value"] for field in marker.get("fields", [])}


def marker_names(profile):
    return [marker.name for thread in profile.threads for marker in thread.markers]


def own_part(stack):
    return stack[stack.index("main"):]


@pytest.mark.parametrize("setup_name, file_format", [("user", "firefox"), ("denied", "gecko")])
def test_markers_as_mozillas_reader_sees_them(make_setup, build, setup_name, file_format):
    setup = make_setup(setup_name)
    truth = run(setup, linked(build, "markers"), SETAE_FORMAT=file_format)
    check_structure(setup.directory / "profile.json.gz")
    with pq.load(setup.directory / "profile.json.gz") as reader:
        threads = {int(thread["tid"]): thread for thread in reader.threads()}
        on_target = reader.markers(threads[truth["target"]])
        jobs = [marker for marker in on_target if marker["name"] == "job"]
        (here,) = [marker for marker in on_target if marker["name"] == "here"]
        job_stack, here_stack = reader.marker_stack(jobs[1]), reader.marker_stack(here)
        main = {marker["name"]: marker for marker in reader.markers(threads[truth["pid"]])}
        message_stack = reader.marker_stack(main["ping (sent)"])
        on_origin = {marker["name"]: marker for marker in reader.markers(threads[truth["origin"]])}
        counters = {counter["name"] for counter in reader.counters()}

    origin_name = "origin thread with a long name"
    assert [threads[truth[key]]["name"] for key in ("target", "origin")] == ["target", origin_name]
    assert threads[truth["child"]]["processName"] == "helper"
    assert len(jobs) == 2 and job_stack[-3:] == ["run_origin", "queue_job", "queueing"]
    assert set(fields(jobs[0]).values()) == {"resize", f"{origin_name} ({truth['origin']:.0f})"}
    assert here_stack[-2:] == ["main", "mark_here"]
    assert list(fields(here).values()) == [f"markers ({truth['pid']:.0f})"]

    assert "duration" not in main["instant"]
    for span in ("plain span", "rich span"):
        assert truth["inside"] - 0.01 <= main[span]["duration"] <= truth["outside"] + 0.01
    assert main["given times"]["duration"] == pytest.approx(5, abs=0.001)
    assert on_origin["fetch"]["duration"] > truth["inside"]
    assert fields(main["typed"]) == dict(size=4096, took=2.5, tries=3, done=0.25, peer="north")
    flows = [list(fields(main[name]).values()) for name in ("flow begins", "flow ends")]
    assert flows[0] == flows[1] != []
    assert list(fields(main["x" * 127]).values()) == ["x" * 1023]
    assert "any bytes" in main
    assert "IPCOut" in main and "main" in message_stack
    assert fields(main["ping (sent)"]).items() >= {"text": "hello", "size": 64}.items()
    assert {"sent", "depth"} <= counters


@pytest.mark.parametrize("compiler, flags", [("gcc", ()), ("clang++", ("-std=c++20",)),
                                             ("g++", ("-std=c++20",))])
def test_what_markers_leave_in_the_file(denied, build, compiler, flags):
    flags += ("-Wno-deprecated",) if compiler == "clang++" else ()
    truth = run(denied, linked(build, "markers", *flags, compiler=compiler))
    profile = denied.profile()
    main, child = profile.thread(tid=truth["pid"]), profile.thread(tid=truth["child"])
    job = profile.thread("target").named_markers("job")[0]
    assert job.data["cause"]["tid"] == truth["origin"]
    assert profile.thread(tid=truth["origin"]).end < job.start
    (sent,), (received,) = main.named_markers("IPC"), child.named_markers("IPC")
    assert (int(sent.data["otherPid"]), sent.data["direction"]) == (truth["child"], "sending")
    assert (int(received.data["otherPid"]), received.data["messageSeqno"]) == (truth["pid"], 7)
    assert child.raw["processType"] == "utility"
    assert ("Mine", "green") in [(c["name"], c["color"]) for c in profile.meta["categories"]]
    totals = {counter["name"]: sum(counter["samples"]["count"])
              for counter in profile.raw["counters"]}
    assert (totals["sent"], totals["depth"]) == (500, 6)


@pytest.mark.parametrize("setup_name, compiler, flags", [
    ("user", "gcc", ()), ("denied", "gcc", ("-O0",)), ("denied", "clang", ()),
    ("user", "gcc", ("-fsanitize=address",)), ("denied", "clang", ("-fsanitize=address",)),
    ("denied", "g++", ("-std=c++20",))])
def test_labels_lie_between_the_right_frames(make_setup, build, setup_name, compiler, flags):
    setup = make_setup(setup_name)
    run(setup, linked(build, "labels", *flags, compiler=compiler))
    profile = setup.profile()
    stacks = {tuple(name.split("(")[0] for name in own_part(sample.stack))
              for sample in profile.threads[0].samples if "main" in sample.stack}
    assert {stack[:stack.index("leaf") + 1] for stack in stacks if "leaf" in stack} == {
        ("main", "outer", "first", "second", "inner", "third file42.txt", "leaf"),
        ("main", "after_jump", "leaf"), ("main", "after_scope", "leaf")}
    # sleep_ms() is inlined, within the label's scope.
    assert {stack[:4] for stack in stacks if "sleeper" in stack and "[blocked]" in stack} == {
        ("main", "sleeper", "asleep", "sleep_ms")}
    asleep = [sample for sample in profile.threads[0].samples if sample.state == "blocked"
              and any(name.startswith("between_labels") for name in sample.stack)]
    assert asleep and not any("brief" in sample.stack for sample in asleep)
    # clang's ASan realigns the frame, so that its size cannot be known.
    assert all("main" in sample.stack for sample in asleep) or (compiler == "clang" and flags)
    assert ("Parsing", "purple") in [(c["name"], c["color"]) for c in profile.meta["categories"]]


def test_labels_in_the_gecko_format(denied, build):
    run(denied, linked(build, "labels"), SETAE_FORMAT="gecko")
    with pq.load(denied.directory / "profile.json.gz") as reader:
        rows = {row["name"]: row["totalSamples"] for row in reader.functions(*reader.threads())}
    assert rows["first"] == rows["second"] == rows["third file42.txt"] > 0 < rows["asleep"]
    assert "abandoned" not in rows


def check_tree(profile, truth):
    assert profile.thread("worker").pid == f"{truth['pid']:.0f}"
    for tid in (truth["pid"], profile.thread("worker").tid, truth["killed"], truth["spawned"]):
        assert profile.thread(tid=tid).time("sampled_work", "running") > 30


@pytest.mark.parametrize("way", ["shared", "archive", "preloaded", "recorded", "archive recorded"])
def test_one_file_holds_the_tree_however_the_library_got_in(anyone, build, prefix, way):
    variables = {}
    if way == "preloaded":
        program = build("library/tree.c", "-DWITHOUT_HEADER")
        variables = {"LD_PRELOAD": str(prefix / "lib" / "libsetae-preload.so")}
    elif "archive" in way:
        program = build("library/tree.c", str(prefix / "lib" / "libsetae.a"))
        variables = {"SETAE_RECORDER": str(anyone.setae)}
    else:
        program = linked(build, "tree")
    if "recorded" in way:
        truth = anyone.record(program, env={"SETAE_STARTUP": "1"}).truth
    else:
        # By way of env(1), so that the wrapper that sets the user is not preloaded into.
        truth = measurements(anyone.run(
            "env", *(f"{k}={v}" for k, v in {**STARTUP, **variables}.items()), program).stdout)
    check_tree(anyone.profile(), truth)
    assert sorted(path.name for path in anyone.directory.iterdir()) == ["profile.json.gz"]


@pytest.mark.parametrize("way", ["shared", "archive", "static"])
def test_a_shutdown_profile_holds_the_destructors(ordinary, build, prefix, way):
    flags = (str(prefix / "lib" / "libsetae.a"), *(["-static"] if way == "static" else []))
    program = build("library/destructor.c", *flags * (way != "shared"), library=way == "shared")
    run(ordinary, program, status=3, SETAE_RECORDER=str(ordinary.setae))
    [main] = ordinary.profile().threads
    assert main.named_markers("destroyed") and main.time("destroy", "blocked") > 0
    assert main.named_markers("Exit")[0].data["code"] == 3


def test_a_session_that_has_ended(denied, build):
    def session_of(*wrapper, **variables):
        command = ("sh", "-c", "echo ${SETAE_SESSION}")
        return denied.run(*wrapper, *command, env=variables).stdout.strip()

    path = denied.directory / "profile.json.gz"
    program = linked(build, "destructor")
    preload = f"LD_PRELOAD={denied.setae.parent.parent / 'lib' / 'libsetae-preload.so'}"
    own = session_of("env", preload, **STARTUP)
    saved = path.read_bytes()
    run(denied, program, status=3, SETAE_SESSION=own)
    assert path.read_bytes() == saved
    foreign = session_of(denied.setae, "record", "--")
    assert own and foreign
    run(denied, program, status=3, SETAE_SESSION=foreign)
    assert "destroyed" in marker_names(denied.profile())


def test_the_recorder_is_hidden_from_pid_1_too(root, build):
    namespace = ("unshare", "--pid", "--fork", "--mount-proc")
    if root.run(*namespace, "true").returncode:
        pytest.skip("no pid namespace can be made here")
    truth = run(root, *namespace, linked(build, "tree"))
    assert truth["pid"] == 1
    check_tree(root.profile(), truth)


def test_a_fully_static_program_records_itself(ordinary, build, prefix):
    program = build("library/markers.c", "-static", str(prefix / "lib" / "libsetae.a"))
    truth = run(ordinary, program, SETAE_RECORDER=str(ordinary.setae))
    profile = ordinary.profile()
    job = profile.thread(tid=truth["target"]).named_markers("job")[0]
    assert profile.stack(job.data["cause"]["stack"])[-2:] == ("queue_job", "queueing")


@pytest.mark.parametrize("ending, number", [("crash", signal.SIGABRT), ("kill", signal.SIGKILL)])
def test_the_file_follows_a_violent_end(ordinary, build, ending, number):
    truth = run(ordinary, linked(build, "tree"), ending, status=-number)
    deadline = time.monotonic() + TIMEOUT
    while not (ordinary.directory / "profile.json.gz").exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    check_tree(ordinary.profile(), truth)


@pytest.mark.parametrize("file_format", FORMATS)
def test_exited_children_in_both_formats(denied, build, file_format):
    truth = run(denied, linked(build, "tree"), SETAE_FORMAT=file_format)
    with pq.load(denied.directory / "profile.json.gz") as reader:
        threads = reader.threads()
        (killed,) = [thread for thread in threads if float(thread["pid"]) == truth["killed"]]
        names = {row["name"] for row in reader.functions(killed)}
    assert sorted(float(thread["pid"]) for thread in threads) == sorted(
        [truth["pid"], *truth.values()])
    assert "sampled_work" in names


def test_a_file_for_each_process(denied, build):
    truth = run(denied, linked(build, "tree"), SETAE_SHUTDOWN="part-%p.json")
    for pid in (f"{value:.0f}" for value in truth.values()):
        assert {thread.pid for thread in denied.profile(f"part-{pid}.json").threads} == {pid}


def test_threads_are_chosen_by_name(denied, build):
    run(denied, linked(build, "tree"), SETAE_THREADS="WORK")
    sampled = [thread.name for thread in denied.profile().threads if thread.time("sampled_work")]
    assert sampled == ["worker"]


def test_control_from_code(anyone, build):
    result = anyone.run(linked(build, "control"))
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert result.stdout.split() == [
        "started", "pausing", "resumed", "saving", "stopping", "saving", "started", "exiting"]
    assert "stopping" in marker_names(anyone.profile("nested.json"))
    first, second = anyone.profile("first.json.gz"), anyone.profile("second.json.gz")
    assert first.thread("early bird").time("sampled_work", "running") > 30
    assert first.time("while_paused") == 0
    names = set(marker_names(first))
    assert {"started", "in the child", "pausing", "resumed", "saving"} <= names
    assert not {"before the start", "in the pause"} & names
    names = set(marker_names(second))
    assert {"second recording", "exiting"} <= names and "resumed" not in names
    assert second.time("sampled_work", "running") > 30


def test_a_percent_sign_in_the_directory_is_no_pattern(denied, build):
    directory = denied.directory / "50%proof"
    directory.mkdir()
    directory.chmod(0o777)
    result = denied.run(linked(build, "control"), cwd=directory)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert {path.name for path in directory.glob("*.gz")} == {"first.json.gz", "second.json.gz"}


def test_misuse_is_harmless(ordinary, build):
    result = ordinary.run(linked(build, "misuse"))
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    check_structure(ordinary.directory / "profile.json.gz")
    assert {"in a handler", "odd"} <= set(marker_names(ordinary.profile()))


@pytest.mark.parametrize("variable, value", [
    ("SETAE_INTERVAL", "soon"), ("SETAE_BUFFER", "1"), ("SETAE_FEATURES", "js"),
    ("SETAE_ENGINE", "steam"), ("SETAE_FORMAT", "svg"), ("SETAE_DURATION", "-1")])
def test_a_bad_variable_costs_one_line(denied, build, variable, value):
    result = denied.run(linked(build, "flood"), env={**STARTUP, variable: value}, input="3\n")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 0 and line.startswith(f"setae: {variable}: ")
    assert sum(name.startswith("a marker") for name in marker_names(denied.profile())) == 3


@pytest.mark.parametrize("variable, value, cause", [
    ("SETAE_RECORDER", "/no/setae", "cannot find the setae program"),
    ("SETAE_RECORDER", "/bin/true", "ended without recording"),
    ("SETAE_SHUTDOWN", "/no/profile", "/no/profile"), ("SETAE_STARTUP", "maybe", "1 or 0")])
def test_a_program_that_cannot_be_recorded_runs(denied, build, variable, value, cause):
    result = denied.run(linked(build, "flood"), env={**STARTUP, variable: value}, input="3\n")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 0 and "emitted 3" in result.stdout and cause in line


def test_help_lists_the_variables(denied, build):
    result = denied.run(linked(build, "flood"), env={"SETAE_HELP": "1"})
    assert result.returncode == 0 and "SETAE_SHUTDOWN=FILE" in result.stderr


def start_flood(setup, build, *wrapper, **options):
    process = setup.start(*wrapper, linked(build, "flood"), stdin=subprocess.PIPE, **options)
    return process, int(measurements(process.stdout.readline())["pid"])


def emit(process, count):
    print(count, file=process.stdin, flush=True)
    assert process.stdout.readline().startswith(f"emitted {count}")


def count_flood(profile):
    return sum(name.startswith("a marker") for name in marker_names(profile))


def test_a_full_ring_drops_and_counts_and_never_waits(denied, build):
    recorder, _ = start_flood(denied, build, denied.setae, "record", "--")
    with recorder:
        recorder.send_signal(signal.SIGSTOP)
        try:
            emit(recorder, 250000)
        finally:
            recorder.send_signal(signal.SIGCONT)
        recorder.communicate(timeout=TIMEOUT)
    profile = denied.profile()
    dropped = 250000 - count_flood(profile)
    assert 0 < dropped < 100000
    assert profile.meta["setae"]["droppedMarkers"] == dropped


def test_rings_stop_growing_when_the_recorder_is_killed(denied, build):
    recorder, pid = start_flood(denied, build, denied.setae, "record", "--")
    with recorder:
        recorder.kill()
        recorder.wait()
        emit(recorder, 250000)
        status = Path(f"/proc/{pid}/status").read_text()
    assert int(status.split("RssShmem:")[1].split()[0]) < 1024


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_scribbling_program_cannot_crash_the_recorder(denied, build, seed):
    denied.record(linked(build, "scribble"), seed)
    check_structure(denied.directory / "profile.json.gz")


@pytest.mark.parametrize("starter", ["record", "library"])
def test_ctl_steers_a_recording(ordinary, build, starter):
    if starter == "record":
        process, pid = start_flood(ordinary, build, ordinary.setae, "record", "--")
    else:
        process, pid = start_flood(ordinary, build, env=STARTUP)

    def ctl(*words, target=pid, status=0):
        result = ordinary.run(ordinary.setae, "ctl", target, *words)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    with process:
        emit(process, 1)
        assert "paused" in ctl("pause", target=process.pid) and "paused" in ctl("status")
        emit(process, 10)
        ctl("resume")
        emit(process, 100)
        assert "early.json" in ctl("save", "early.json")
        ctl("stop")
        emit(process, 1000)
        assert "stopped" in ctl("save", status=1)
        ctl("start")
        emit(process, 2)
        process.communicate(timeout=TIMEOUT)
    assert count_flood(ordinary.profile("early.json")) == 101
    assert count_flood(ordinary.profile()) == 2


def test_ctl_is_for_the_recordings_own_user(root, denied, build):
    process, pid = start_flood(root, build, root.setae, "record", "--")
    with process:
        result = denied.run(denied.setae, "ctl", pid, "stop")
        emit(process, 5)
        process.communicate(timeout=TIMEOUT)
    assert result.returncode == 1 and "own user or root" in result.stderr
    assert count_flood(root.profile()) == 5


@pytest.mark.parametrize("words, status, cause", [
    ((), 2, "give a process"), (("me", "stop"), 2, "'me'"), ((1, "halt"), 2, "'halt'"),
    ((1, "stop", "now"), 2, "'now'"), ((2**31 - 1, "status"), 1, "no process"),
    ((os.getpid(), "status"), 1, "not being recorded")])
def test_ctl_names_what_is_wrong(denied, words, status, cause):
    result = denied.run(denied.setae, "ctl", *words)
    (line,) = result.stderr.splitlines()
    assert result.returncode == status and cause in line


@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++"])
def test_disabled_calls_leave_no_trace(denied, build, compiler):
    flags = ("-std=c++20",) if compiler == "g++" else ()
    for name in ("markers", "labels"):
        program = build(f"library/{name}.c", "-DSETAE_DISABLE", *flags, compiler=compiler)
        symbols = subprocess.run(["nm", program], capture_output=True, text=True, check=True)
        assert "setae" not in symbols.stdout
    run(denied, program)
    assert not list(denied.directory.iterdir())


def test_the_runtime_under_thread_sanitizer(denied, build):
    source = ROOT / "src"
    parts = [path for pattern in ("program/**/*.c", "common/wire/**/*.c")
             for path in sorted(source.glob(pattern)) if path.name != "entry.c"]
    whole = denied.directory / "runtime.so"
    subprocess.run(["gcc", "-g", "-w", "-D_GNU_SOURCE", "-fsanitize=thread", "-shared", "-fPIC",
                    "-fvisibility=hidden", '-DSETAE_BINDIR_FROM_LIBDIR="."', f"-I{source}",
                    f"-I{ROOT / 'include'}", *parts, "-o", whole], check=True)
    program = build("library/many_threads.c", "-fsanitize=thread", str(whole))
    # No timers: the sanitizer does not see the handler installed, so it cannot defer the signal,
    # and instrumented code that interrupts the sanitizer itself corrupts its clocks.
    truth = run(denied, "prlimit", "--sigpending=0", "setarch", "-R", program,
                SETAE_RECORDER=str(denied.setae))
    assert marker_names(denied.profile()).count("counted") == truth["markers"]


def test_the_ring_under_thread_sanitizer(tmp_path):
    glib = tools.run("pkg-config", "--cflags", "--libs", "glib-2.0").stdout.split()
    tools.run("gcc", "-g", "-O1", "-fsanitize=thread", f"-I{ROOT / 'src'}", "-o",
              tmp_path / "ring", ROOT / "src/common/wire/ring.c",
              ROOT / "tests/unit/test_ring.c", *glib)
    assert "ok 1" in tools.run("setarch", "-R", tmp_path / "ring", "-p", "/ring/concurrent").stdout


def test_the_examples(denied, build):
    examples = os.path.relpath(ROOT / "examples", WORKLOADS)
    run(denied, build(f"{examples}/thread_pool.c", library=True))
    profile = denied.profile()
    jobs = [job for thread in profile.threads for job in thread.named_markers("job")]
    assert len(jobs) == 24
    assert all("importing" in profile.stack(job.data["cause"]["stack"]) for job in jobs)

    assert denied.run(build(f"{examples}/short_children.c", library=True)).returncode == 0
    names = [thread.process_name for thread in denied.profile("children.json.gz").threads]
    assert names.count("renderer") == 6
