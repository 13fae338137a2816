"""Programs that profilers are known to break run as they do alone, and are still sampled."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from support.harm import compare, hazard, outcome, plain_program, sampled
from support.running import TIMEOUT

# With perf events alone, with both engines at once, and with the timer alone.
ENGINES = {"perf": ("user", "perf"), "both": ("user", "auto"), "timer": ("denied", "auto")}


@pytest.fixture(params=ENGINES)
def engine(request, make_setup):
    setup_name, name = ENGINES[request.param]
    return make_setup(setup_name), ("-q", "--engine", name)


def plugin(build):
    return hazard(build, "brief_plugin.c", "-shared", "-fPIC", name="libbrief.so")


def test_no_call_is_interrupted(engine, build):
    setup, flags = engine
    recording = setup.record(hazard(build, "hammer.c"), options=flags)
    assert recording.result.stdout == "undisturbed\n"
    assert sum(thread.time("sampled_work") > 30 for thread in recording.profile.threads) == 2


@pytest.mark.parametrize("name", ["own_signals", "masks", "namespaces", "descriptors", "sandbox",
                                  "keeps_errno", "exec_chain", "late_threads", "big_fork",
                                  "locks_memory", "no_counter", "crowd", "bad_pointers"])
def test_runs_as_it_does_alone(engine, build, name):
    assert sampled(compare(engine, hazard(build, f"{name}.c")))


@pytest.mark.parametrize("name", ["own_signals", "masks", "descriptors", "late_threads",
                                  "small_stacks", "launches"])
def test_runs_as_it_does_alone_when_linked(denied, build, name):
    program = hazard(build, f"{name}.c", "-include", "setae.h", library=True)
    alone = denied.run(program)
    recorded = denied.run(program, env={"SETAE_STARTUP": "1", "SETAE_SHUTDOWN": "profile.json.gz"})
    assert alone.returncode == 0 and outcome(recorded) == outcome(alone)
    assert denied.profile().time("be_child" if name == "launches" else "sampled_work") > 30


@pytest.mark.parametrize("name", ["own_signals", "namespaces", "descriptors", "sandbox",
                                  "keeps_errno", "exec_chain", "locks_memory", "no_counter",
                                  "bad_pointers", "small_stacks", "launches"])
def test_runs_as_it_does_alone_with_memory_and_files_followed(denied, build, name):
    compare((denied, ("-q", "--memory=1K", "--io")), hazard(build, f"{name}.c"))


def test_a_shell_passes_on_its_own_mask(engine):
    compare(engine, "sh", "-c", "/bin/true; grep -E 'SigBlk|SigIgn' /proc/self/status; env -i env")


def test_storms(engine, build):
    assert sampled(compare(engine, hazard(build, "storms.cc"), plugin(build)))


def test_small_and_foreign_stacks(engine, build):
    profile = compare(engine, hazard(build, "small_stacks.c"))
    assert sampled(profile) and profile.time("in_coroutine") > 0


def test_handlers_keep_their_stacks_and_samples_keep_off_them(engine, build):
    profile = compare(engine, hazard(build, "signal_stacks.c", "-lm"))
    assert sampled(profile)
    assert sum(sample.weight for thread in profile.threads for sample in thread.samples
               if sample.state == "running" and "use_much_stack" in sample.stack) > 90


def test_the_handlers_work_grows_only_with_what_is_new(denied, build):
    count = 300
    result = denied.run("strace", "-f", "-o", "calls", "-e", "trace=process_vm_readv", denied.setae,
                        "record", hazard(build, "many_libraries.c"), plugin(build), count)
    assert result.returncode == 0, result.stderr
    calls = (denied.directory / "calls").read_text()
    own_reads = re.findall(r"^(\d+) +process_vm_readv\(\1,", calls, re.M)
    assert count < len(own_reads) < 10 * count
    assert denied.profile().time("plugin_work") > 30


def test_the_timer_is_used_where_an_old_version_proves_harmless(denied, build):
    result = denied.run("setarch", "--uname-2.6", denied.setae, "record", hazard(build, "hammer.c"))
    assert result.stdout == "undisturbed\n" and sampled(denied.profile())


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="ASan must be the first library")
def test_the_timer_is_not_used_where_an_old_version_proves_harmful(denied, build):
    timers = hazard(build, "wall_clock_timers.c", "-shared", "-fPIC")
    result = denied.run("setarch", "--uname-2.6", denied.setae, "record",
                        hazard(build, "short_polls.c"), env={"LD_PRELOAD": str(timers)})
    assert "interrupted 0.0" in result.stdout and "interrupt system calls" in result.stderr


def test_the_timer_is_not_used_under_gvisor(root, build):
    sandbox = ["runsc", "--network=none", "--ignore-cgroups", f"--root={root.directory}/state",
               "do"]
    if not shutil.which("runsc") or root.run(*sandbox, "true").returncode != 0:
        pytest.skip("gVisor is not installed, or cannot run on this machine")
    script = '"$0" doctor; "$0" record "$1"'
    result = root.run(*sandbox, "sh", "-c", script, root.setae, hazard(build, "short_polls.c"))
    assert "interrupted 0.0" in result.stdout
    assert "interrupt system calls" in result.stdout and "interrupt system calls" in result.stderr


def test_a_program_that_takes_both_signals_is_left_alone(denied, build):
    profile = compare((denied, ("-q",)), hazard(build, "own_signals.c"), "both")
    assert profile.time("[the program took over the sampling signal]") > 30


@pytest.mark.parametrize("arguments", [(), ("keeps one",)])
def test_a_brief_mask_with_both_signals_ends_no_sampling(denied, build, arguments):
    assert sampled(compare((denied, ("-q",)), hazard(build, "short_masks.c"), *arguments))


@pytest.mark.parametrize("call", ["sigwait", "sigwaitinfo", "sigtimedwait"])
def test_a_wait_for_any_signal_gets_none_of_ours(ordinary, build, call):
    assert sampled(compare((ordinary, ("-q",)), hazard(build, "unseen_mask.c"), call))


def test_sigwait_keeps_its_name_in_stacks(denied, build):
    profile = compare((denied, ("-q",)), hazard(build, "awaits_alarm.c"))
    assert profile.time("sigwait", "blocked") > 50


@pytest.mark.parametrize("call", ["sigset", "sysv_signal", "bsd_signal", "ssignal"])
def test_older_ways_to_take_a_signal(denied, build, call):
    assert sampled(compare((denied, ("-q",)), hazard(build, "old_signal_calls.c"), call))


def test_the_signal_can_be_chosen(denied, build):
    script = f'grep SigCgt /proc/self/status; "{hazard(build, "keeps_errno.c")}"'
    recording = denied.record("sh", "-c", script, env={"SETAE_SIGNAL": "SIGWINCH"})
    caught = int(recording.result.stdout.split()[1], 16)
    assert caught >> (signal.SIGWINCH - 1) & 1 and not caught >> (signal.SIGURG - 1) & 1
    assert sampled(recording.profile)


def test_a_plugin_is_found_by_runpath_and_named_after_it_has_gone(engine, build):
    host = hazard(build, "runpath_host.c", f"-Wl,--enable-new-dtags,-rpath,{plugin(build).parent}")
    profile = compare(engine, host)
    assert sum(sample.weight for sample in profile.threads[0].samples
               if {"_start", "plugin_work", "sampled_work"} <= set(sample.stack)) > 30


@pytest.mark.parametrize("way", ["deep", "namespace"])
def test_the_threads_of_a_plugin_that_is_bound_past_the_hooks(denied, build, way):
    library = build("hazards/bound_plugin.c", "-shared", "-fPIC", name="libbound.so")
    host = hazard(build, "binding_host.c", f"-Wl,--enable-new-dtags,-rpath,{library.parent}")
    profile = compare((denied, ["-q"]), host, way)
    assert len(profile.threads) == 5 and not profile.time("[thread started past the hooks]")
    assert profile.time("in_posix_thread", "running") and profile.time("in_c11_thread", "running")


def test_every_way_to_start_a_program_from_a_scrubbed_environment(engine, build):
    profile = compare(engine, hazard(build, "launches.c"))
    assert sum(thread.time("be_child") > 10 for thread in profile.threads) == 8


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_asan_build(engine, build, compiler):
    program = hazard(build, "keeps_errno.c", "-fsanitize=address", compiler=compiler)
    # With the log_path of `make sanitize`, ASan itself leaves errno set at the start of main.
    to_stderr = {name: "log_path=stderr" for name in os.environ if name.endswith("SAN_OPTIONS")}
    assert sampled(compare(engine, "sh", "-c", f'"{program}"; exit $?', env=to_stderr))


@pytest.mark.parametrize("allocator", ["libtcmalloc_minimal.so.4", "libjemalloc.so.2"])
def test_another_preload_and_allocator_stay_in_place(engine, build, allocator):
    script = f'grep -c -m1 {allocator} /proc/self/maps; "{hazard(build, "late_threads.c")}"'
    command = ("env", f"LD_PRELOAD={allocator}", "sh", "-c", script)
    assert sampled(compare(engine, *command))


def test_a_child_that_changed_its_user_is_sampled(root, build):
    assert sampled(compare((root, ("-q", "--engine", "timer")), hazard(build, "descriptors.c")))


@pytest.mark.parametrize("kind", ["static", "setuid", "32-bit"])
def test_a_child_that_cannot_be_entered_runs_and_says_why(user, build, kind):
    program = plain_program(build, kind, user.directory)
    profile = compare((user, ("-q", "--engine", "timer")), "sh", "-c", f'"{program}" one; exit $?',
                      status=4)
    child = profile.thread("plain")
    reasons = {name for sample in child.samples for name in sample.stack if kind in name}
    assert child.time(reasons.pop(), "running") > 30
    assert child.named_markers("Exec")[-1].data["arguments"] == f"{program} one"
    assert child.named_markers("Exit")[0].data["code"] == 4
    assert child.time("waiting" if kind == "static" else None, "blocked") > 50


def test_600_short_grandchildren_have_their_arguments_and_exit_codes(anyone):
    script = 'i=0; while [ $i -lt 600 ]; do sh -c "exit $((i % 200))" $i; i=$((i + 1)); done'
    profile = anyone.record("sh", "-c", f"({script}); true").profile
    seen = [(thread.named_markers("Exec")[-1].data["arguments"],
             thread.named_markers("Exit")[0].data["code"])
            for thread in profile.threads if thread.named_markers("Exec")]
    expected = [(f"sh -c 'exit {i % 200}' {i}", i % 200) for i in range(600)]
    assert sorted(pair for pair in seen if "while" not in pair[0]) == sorted(expected)


def test_the_program_outlives_a_killed_recorder(engine, build):
    setup, flags = engine
    programs = "; ".join(f'"{hazard(build, name)}"' for name in ("late_threads.c", "exec_chain.c"))
    with setup.start(setup.setae, "record", *flags, "sh", "-c", f"echo ready; read go; {programs}",
                     stdin=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.kill()
        recorder.wait()
        output, errors = recorder.communicate("go\n", timeout=TIMEOUT)
    assert output == "ended\nsurvived\n"
    assert all("the recorder was killed" in line for line in errors.splitlines())


ROUNDS = """
    for i in 1 2 3 4 5 6 7 8; do
        { cat "$1"; head -c 2000000 /dev/zero; } >"$0/$i"
        chmod +x "$0/$i"
        "$0/$i"
        rm "$0/$i"
    done"""


@pytest.mark.parametrize("engine_name", ["perf", "timer"])
@pytest.mark.parametrize("place", ["elsewhere", "working directory"])
def test_deleted_binaries_free_their_space_and_mount_but_keep_their_names(root, build, place,
                                                                          engine_name):
    disk = root.directory / "disk"
    disk.mkdir()
    before, after = ("", '; umount "$0"') if place == "elsewhere" else (f"cd {disk};", "")
    result = root.run("unshare", "-m", "sh", "-ec",
                      f'mount -t tmpfs -o size=7m none {disk}; {before} exec "$@"', "sh",
                      root.setae, "record", "--engine", engine_name, "-o",
                      root.directory / "profile.json.gz", "sh", "-ec", ROUNDS + after, disk,
                      hazard(build, "keeps_errno.c"))
    if "unshare failed" in result.stderr:
        pytest.skip("this machine gives root no mount namespace")
    assert result.returncode == 0, result.stderr
    assert sum(thread.time("sampled_work") > 30 for thread in root.profile().threads) == 8


def test_a_sandboxed_child_of_a_zygote_is_sampled(denied, build):
    program = hazard(build, "zygote.c")
    if denied.run(program).returncode == 77:
        pytest.skip("an ordinary user cannot make namespaces here")
    recording = denied.record(program)
    for function, used in recording.truth.items():
        assert recording.profile.time(function, "running") > 0.9 * used
    assert recording.profile.thread("renderer").time("in_renderer")
