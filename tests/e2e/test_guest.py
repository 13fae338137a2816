"""The runtime as a guest in a process: it keeps off the descriptors, stacks and limits there."""

import os
import re
import resource
import shutil
import signal
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from support.harm import compare, hazard, plain_program, sampled
from support.running import NOBODY, WORKLOADS
from support.waiting import wait_until

QUIET = ("-q",)
LOOKS_ONLY = {"fstat", "getsockname", "getpeername", "getsockopt"}

THREADED_PYTHON = """
import asyncio, concurrent.futures, multiprocessing, os, subprocess, time
def job(n):
    time.sleep(0.005)
    return subprocess.run(["sh", "-c", "sleep 0.01"], env={}).returncode + os.system("true")
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    list(pool.map(job, range(8)))
with multiprocessing.Pool(2) as pool:
    pool.map(time.sleep, [0.005] * 4)
async def main():
    await (await asyncio.create_subprocess_exec("sleep", "0.01")).wait()
asyncio.run(main())
"""
THREADED_PROGRAMS = {
    "python": ["/usr/bin/python3", "-c", THREADED_PYTHON],
    "node": ["node", "-e", "const c = require('child_process'); c.exec('sleep 0.02', () => "
             "require('crypto').pbkdf2('a', 'b', 9000, 8, 'sha1', () => c.execSync('true')))"],
    "pipeline": ["bash", "-c", "seq 300000 | xz -T2 -0 --block-size=200k | env -i xz -d | "
                 "sort --parallel=2 | (tail -1)"],
}


def calls_of_the_runtime(traces):
    """For each task, its calls as (name, text, whether the runtime made it)."""
    texts = [path.read_text(errors="replace") for path in traces]
    mappings = [(int(start, 16), int(size)) for text in texts for size, start in re.findall(
        r'libsetae-preload\.so", O_RDONLY.* = \d+<.*\n(?:.*\n){1,4}?'
        r".* mmap\(NULL, (\d+), .* = (0x\w+)", text)]
    for text in texts:
        yield [(name, line, any(0 <= int(pc, 16) - start < size for start, size in mappings))
               for pc, line, name in re.findall(r"^\[([0-9a-f]+)\] ((\w+)\(.*)", text, re.M)]


@pytest.mark.parametrize("options", [(), ("--io", "--memory")])
@pytest.mark.parametrize("name", THREADED_PROGRAMS)
def test_only_a_new_image_uses_descriptors(denied, name, options):
    """It may look at the program's own. strace shows a descriptor as in 3</path>."""
    command = THREADED_PROGRAMS[name]
    result = denied.run("strace", "-ff", "-i", "-y", "-o", "calls", denied.setae, "record",
                        "--native-only", *options, "--", shutil.which(command[0]), *command[1:])
    assert result.returncode == 0, result.stderr
    uses = defaultdict(list)
    for calls in calls_of_the_runtime(denied.directory.glob("calls.*")):
        stage = "running"
        for call, line, is_ours in calls:
            if call == "execve" and line.endswith(" = 0"):
                stage = "loading"
            elif stage != "running":
                stage = "joining" if is_ours else "loading" if stage == "loading" else "running"
            if is_ours:
                takes_one = re.search(r"[( ]\d+<", line) and call not in LOOKS_ONLY
                uses[stage, bool(takes_one)].append(line)
    assert uses["running", True] == []
    assert len(uses["running", False]) > 200 and len(uses["joining", True]) > 10


@pytest.mark.parametrize("name", ["descriptor_numbers", "guard_pages", "green_threads",
                                  "address_limit"])
def test_runs_as_it_does_alone(anyone, build, name):
    assert sampled(compare((anyone, QUIET), hazard(build, f"{name}.c")))


def test_hooks_that_are_left_midway_leak_nothing(anyone, build):
    profile = compare((anyone, QUIET), hazard(build, "jumps.c"))
    assert sampled(profile) and profile.time("last_wait") >= 29


def test_a_thousand_threads_that_wake_together_lose_no_record(anyone, build):
    profile = compare((anyone, QUIET), hazard(build, "stampede.c"))
    assert anyone.report()["coverage"]["dropped_records"] == 0
    assert sum(thread.time("wait_at_gate", "blocked") > 0 for thread in profile.threads) == 1000


def test_sampling_stands_back_from_syscall_user_dispatch(ordinary, build):
    program = hazard(build, "dispatch.c")
    if ordinary.run(program).returncode == 77:
        pytest.skip("this kernel has no syscall user dispatch")
    profile = compare((ordinary, QUIET), program)
    assert sampled(profile)
    assert ordinary.has_perf or profile.time("[the program intercepts its own system calls]") > 10


@pytest.mark.parametrize("flags", ["", "-buildid="])
def test_goroutines_in_a_library_get_no_signal_frames(denied, build, scratch, flags):
    library = denied.directory / "libgo.so"
    subprocess.run(["go", "build", "-buildmode=c-shared", f"-ldflags={flags}", "-o", library,
                    WORKLOADS / "hazards/go_plugin.go"], check=True,
                   env={**os.environ, "GOCACHE": str(scratch / "go-cache")})
    assert sampled(compare((denied, QUIET), hazard(build, "go_host.c"), library))


def test_valgrind_finds_nothing_of_ours(denied):
    compare((denied, QUIET), "valgrind", "-q", "--error-exitcode=9", "sh", "-c", "/bin/true; :")


@pytest.mark.skipif(os.geteuid() != 0, reason="the count is the user's, so it takes an unused one")
def test_the_program_has_its_whole_quota_of_signals(denied, build):
    unused = str(NOBODY - 1 - os.getpid() % 1000)
    denied.wrapper[denied.wrapper.index(str(NOBODY))] = unused
    denied.directory.chmod(0o777)
    program = hazard(build, "signal_quota.c")

    def limit():
        resource.setrlimit(resource.RLIMIT_SIGPENDING, (128, 128))

    assert sampled(compare((denied, QUIET), program, preexec_fn=limit))
    made = denied.record(program, f"exec {program}", preexec_fn=limit).result.stdout.split()[1]
    assert int(made) >= 128 * 3 // 4


def launchers(build):
    return {"static": hazard(build, "launcher.c", "-static"),
            "dynamic": hazard(build, "launcher.c")}


@pytest.mark.parametrize("parent", ["static", "dynamic"])
@pytest.mark.parametrize("kind", ["musl", "asan", "32-bit", "static"])
def test_any_child_starts(denied, build, parent, kind):
    program = Path(plain_program(build, kind, denied.directory))
    profile = compare((denied, QUIET), launchers(build)[parent], program.parent, "./plain",
                      status=4)
    # The leak check at ASan's exit is a brief process of the same name.
    assert max(thread.time() for thread in profile.threads if thread.name == "plain") > 150
    assert sampled(profile) == (kind in ("musl", "asan"))


def test_asan_starts_with_options_of_its_own_and_from_the_loader(denied, build):
    program = hazard(build, "plain.c", "-fsanitize=address", WORKLOADS / "hazards/asan_options.c")
    loader = re.search(r"\S*/ld-linux\S*", denied.run("ldd", program).stdout)[0]
    assert sampled(compare((denied, QUIET), loader, program, status=4))


def test_the_library_for_another_cpu_loads_in_silence(root, build):
    if os.uname().machine != "x86_64":
        pytest.skip("the cross-compiler is for x86-64")
    program = hazard(build, "plain.c", compiler="aarch64-linux-gnu-gcc")
    result = root.record("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program, status=4).result
    assert result.stdout == "running 1.0000\n" and "ld.so" not in result.stderr


@pytest.mark.parametrize("call", ["socket", "prctl", "timer_create", "process_vm_readv", "getpid"])
def test_a_child_starts_under_a_filter_that_no_hook_saw(denied, build, call):
    program = hazard(build, "plain.c")
    compare((denied, QUIET), build("forbid.c", "-static"), "kill", call, program, status=4)


@pytest.mark.parametrize("call", ["timer_create", "process_vm_readv"])
def test_the_runtime_keeps_to_the_recorders_own_filter(denied, build, call):
    result = denied.run(build("forbid.c"), "kill", call, denied.setae, "record", "-q",
                        hazard(build, "plain.c"))
    assert result.returncode == 4, result.stderr
    assert sampled(denied.profile()) == (call != "timer_create")


def test_children_are_sampled_behind_a_filter_that_only_denies(denied, build):
    script = f'"{hazard(build, "plain.c")}"; exit $?'
    assert sampled(compare((denied, QUIET), build("confine.c"), "--deny-perf", "sh", "-c", script,
                           status=4))


def test_a_scrubbed_environment_stays_so_for_a_program_that_is_not_entered(denied, build):
    program = hazard(build, "launches.c", "-static")
    compare((denied, QUIET), "env", "-i", program, "child", status=5)


@pytest.mark.parametrize("how", ["nothing", "user", "namespace", "filter"])
def test_a_process_that_gives_up_rights_loses_sight_of_other_stacks(make_setup, build, how):
    setup = make_setup("root" if how == "user" else "denied")
    program = hazard(build, "gives_up_rights.c")
    if setup.run(program, how).returncode == 77:
        pytest.skip("an ordinary user cannot make namespaces here")
    recording = setup.record(program, how, options=("--engine", "timer"))
    assert recording.truth == dict.fromkeys(["child", "image"], how == "nothing")
    assert recording.profile.time("in_child", "running") > 30
    assert not {str(thread.tid) for thread in recording.profile.threads} & makers_of_segments()


def makers_of_segments():
    return {line.split()[4] for line in Path("/proc/sysvipc/shm").read_text().splitlines()}


def test_the_next_recorder_removes_the_segment_that_a_killed_one_never_saw(denied, build):
    script = f'echo $$; read go; exec "{build("confine.c")}" --deny-perf true'
    with denied.start(denied.setae, "record", "-q", "sh", "-c", script,
                      stdin=subprocess.PIPE) as recorder:
        mover = recorder.stdout.readline().strip()
        recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        wait_until(lambda: mover in makers_of_segments(), "the move")
        recorder.kill()
    wait_until(lambda: denied.record("true") and mover not in makers_of_segments(), "its removal")


def test_a_sandbox_without_proc_is_sampled(root, build):
    inner = f'"{hazard(build, "plain.c")}"; exit $?'
    script = f"mount -t tmpfs none /proc || exit 77; sh -c '{inner}'"
    command = ("unshare", "-m", "sh", "-c", script)
    if root.run(*command).returncode != 4:
        pytest.skip("this machine gives root no mount namespace")
    assert sampled(root.record(*command, options=("--engine", "timer"), status=4).profile)


def test_the_preload_path_survives_make_and_eval(denied):
    (denied.directory / "Makefile").write_text(
        'all:\n\t@LD_PRELOAD="$(LD_PRELOAD)" /bin/true\n'
        '\t@eval "LD_PRELOAD=$$LD_PRELOAD /bin/true"\n')
    compare((denied, QUIET), "make")
