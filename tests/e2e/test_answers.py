"""What the report says first, on profiles whose every figure is known."""

import re

import pytest

from support import synthetic
from support.reading import section
from support.synthetic import process, single, thread


def test_a_build_leads_with_its_slow_file(reader):
    path = reader.save(synthetic.build_profile())
    text = reader.output("report", path)
    assert re.search(r"\n\n(.*)", text)[1].startswith("What would help")
    assert section(text, "What would help")[0][:2] == ["1.00 s", "cc1 slow.c"]
    assert "Critical path: 3.15 s, 100% explained" in text
    compilers, linker, starved = section(text, "Critical path")
    assert compilers[:2] == ["2.95 s", "cc1, 40 in turn"]
    assert compilers[2].startswith("longest: slow.c 1.00 s, f")
    assert (linker[:2], starved) == (["200 ms", "ld -o app"], ["630 ms", "of it was starved"])
    assert section(text, "Longest commands")[1] == ["1.00 s", "800 ms", "9", "cc1 slow.c"]
    assert "reap" not in text and "3.15 s waiting for children" in text
    assert "_start" not in text and len(text.splitlines()) <= 80
    assert "x" * 500 in reader.output("report", path, "-p", 9)
    report = reader.report(path)
    assert report["libraries"] == [{"name": "app", "running_self_ms": 2520}]
    assert sum(report["busy_cpus"]) / len(report["busy_cpus"]) == pytest.approx(0.8, abs=0.001)


def test_a_lock_wait_is_not_buried_under_idle_threads(reader):
    def waiter(pid, callers, ms, wakes=()):
        rows = [("main", 1), (f"main {callers} WaitEvents read [blocked]", ms)]
        return single(pid, "db", rows, wakes=wakes, ppid=1)

    processes = [single(1, "db", [("main serve", 1001)]),
                 waiter(2, "update AcquireLock ProcSleep WaitLatch", 600,
                        [(1, 601, "signal", 1, "row 7")]),
                 waiter(3, "ReadCommand", 1000, [(1, 1001, "socket", None, "client")]),
                 *(waiter(pid, "Checkpointer WaitLatch", 1000) for pid in range(4, 9))]
    path = reader.save(synthetic.profile(processes))
    text = reader.output("report", path)
    assert section(text, "Waiting, by caller") == [
        ["600 ms", "blocked", "ProcSleep ⋯ WaitEvents → read"],
        ["Apart: 6.00 s in 6 idle threads, led by Checkpointer"]]
    assert section(text, "Waiting, by object") == [
        ["600 ms", "signal", "row 7", "db (2) waited for db (1)"]]
    assert reader.report(path)["wait_objects"] == [
        {"kind": "socket", "name": "client", "ms": 1000, "held_up_ms": 0},
        {"kind": "signal", "name": "row 7", "ms": 600, "held_up_ms": 600}]
    assert reader.report(path, "--state", "running")["wait_objects"] == []


def test_stalls_come_with_a_range_to_paste(reader):
    usual = [("main loop get", 1), ("main loop fetch read [blocked]", 2),
             ("main loop epoll_wait [blocked]", 1)] * 50
    rows = [*usual, *[("main loop call keys match", 10), ("main loop call keys next", 10)] * 30,
            ("main loop epoll_wait [blocked]", 900), ("main loop fetch read [blocked]", 300),
            *usual]
    steady = thread(2, "steady", [("start work", 100), ("start rest nanosleep [blocked]", 100)] * 9)
    path = reader.save(synthetic.profile([process(1, "db", [thread(1, "db", rows), steady])]))
    assert [tuple(stall.values()) for stall in reader.report(path)["stalls"]] == [
        (1, 1, 200, 600, "running", "keys", 0, False),
        (1, 1, 1700, 300, "blocked", "fetch", 0, False)]
    stack, (options, _) = section(reader.output("report", path), "Stalls")[:2]
    assert stack == ["600 ms", "running", "main → loop → call → keys"]
    assert reader.report(path, *options.split())["functions"][0]["self_ms"] == 300


def test_missing_stacks_and_names_come_with_a_remedy(reader):
    def report_of(*rows):
        return reader.output("report", reader.save(synthetic.profile([single(1, "app", rows)])))

    missing = ["[no stack]", "[statically linked]"]
    assert "[statically linked]. Perf events can" in report_of(("main", 88), (missing, 12))
    assert "Perf events" not in report_of(("main", 95), (missing, 5))
    assert "debug symbols" in report_of(("main", 40), ("main app+0x10", 60))
    assert "debug symbols" not in report_of(("main", 90), ("main app+0x10", 10))


@pytest.mark.parametrize("reason, meta, said, unsaid", [
    ("[access denied]", {}, "as root", "SYS_PTRACE"),
    ("[access denied]", {"isByRoot": True}, "SYS_PTRACE", "as root"),
    ("[kernel]", {"engine": "perf"}, "root's", "exiting"),
    ("[kernel]", {"engine": "perf", "isByRoot": True}, "exiting", "root's"),
    ("[not sampled]", {"engine": "perf"}, "-F", "doctor"),
    ("[not sampled]", {"engine": "timer"}, "doctor", "-F"),
    ("[in step with the tick]", {"engine": "perf"}, "--native-only", "doctor"),
    ("[statically linked]", {"engine": "timer", "isTimerChosen": True}, "--engine", "doctor")])
def test_a_remedy_fits_how_it_was_recorded(reader, reason, meta, said, unsaid):
    rows = [("main", 50), (["[no stack]", reason], 50)]
    path = reader.save(synthetic.profile([single(1, "app", rows)], **meta))
    report = reader.output("report", path)
    remedy = " ".join(report.split()).partition("without a stack is")[2]
    assert said in remedy and unsaid not in remedy


def test_debug_symbols_are_not_advised_for_the_kernel(reader):
    content = synthetic.profile([single(1, "app", [("main", 40), ("main app+0x10", 60)])])
    assert "debug symbols" in reader.output("report", reader.save(content))
    content["libs"][0]["name"] = "kernel"
    strings = content["shared"]["stringArray"]
    strings[:] = ["kernel" if text == "app" else text for text in strings]
    assert "debug symbols" not in reader.output("report", reader.save(content))


def test_a_profile_says_who_recorded_it_and_whether_the_timer_was_chosen(root, user):
    for setup, options in (root, []), (user, ["--engine", "timer"]):
        own = setup.record("true", options=options).profile.meta["setae"]
        assert ("isByRoot" in own, "isTimerChosen" in own) == (setup is root, setup is user)


def test_compiled_code_without_names_has_a_remedy_of_its_own(reader):
    profile = synthetic.profile([single(1, "app", [("main app+0x10", 100)])])
    profile["libs"][0]["name"] = "JIT code"
    profile["shared"]["stringArray"] = ["JIT code" if text == "app" else text
                                        for text in profile["shared"]["stringArray"]]
    report = " ".join(reader.output("report", reader.save(profile)).split())
    assert "have its compiler write a perf map" in report and "debug symbols" not in report


def test_forked_workers_are_named_by_their_titles(anyone):
    script = """
        for my $role ("writer", "checker") { fork or $0 = "perl: $role", sleep(1), exit }
        1 while wait > 0"""
    anyone.record("perl", "-e", script)
    assert [p["label"] for p in anyone.report()["processes"][1:]] == ["perl: writer",
                                                                      "perl: checker"]


def test_the_summary_of_a_real_build_names_its_slow_file(anyone):
    for name, count in {"a": 1, "b": 1, "c": 1, "slow": 80, "z": 1}.items():
        (anyone.directory / f"{name}.c").write_text("".join(
            f"int f{n}(int x) {{ int s = 0; while (x--) s += x * {n} ^ s; return s; }}\n"
            for n in range(count)))
    (anyone.directory / "Makefile").write_text("CFLAGS = -O2\nall: a.o b.o c.o slow.o z.o\n")
    summary = anyone.record("make", "-j2").result.stderr
    assert "slow.c" in " ".join(section(summary, "Critical path")[0])
    path = anyone.report()["critical_path"]
    assert path["explained_ms"] > 0.95 * path["ms"]


def test_rows_show_what_they_rest_on(reader):
    path = reader.save(synthetic.doubtful_profile())
    text, report = reader.output("report", path, "--limit", 9), reader.report(path)
    assert section(text, "Waiting, by caller") == [
        ["~400 ms", "starved", "guessed", "app", "(75% estimated)"],
        ["200 ms", "starved", "seen", "app"], ["5.0 ms", "blocked", "nap → nanosleep"]]
    assert section(text, "Running, by function") == [
        ["400 ms", "93.0%", "400 ms", "seen", "app"],
        ["~30.0 ms", "7.0%", "30.0 ms", "rare", "app", "(few samples)"]]
    assert "waiting time: 48.8% whole stacks, 51.2% estimated" in text
    assert report["coverage"]["waiting"] == {"whole_ms": 295, "truncated_ms": 0,
                                             "estimated_ms": 310, "no_stack_ms": 0}
    assert [(row["caller"], row["estimated_ms"]) for row in report["waits"]] == [
        ("guessed", 300), ("seen", 10), ("nap", 0)]
    assert [row["name"] for row in report["functions"] if row["few_samples"]] == ["rare"]


def held_up_in(report):
    """The callers that waited for a large part of the run, and were not set apart."""
    return {row["caller"] for row in report["held_up"]
            if row["state"] == "blocked" and row["ms"] > report["duration_ms"] / 4}


def test_kinds_of_wait_are_the_recorders_and_not_the_names(anyone, build):
    anyone.record(build("misleading_names.c"))
    assert held_up_in(anyone.report()) == {"main", "sit_idle", "take_a_break"}


def test_a_file_without_kinds_hides_only_the_waits_that_it_can_tell(reader):
    stacks = ["lock_free_worker pthread_cond_wait", "transfer pthread_mutex_lock",
              "mystery syscall", "reap waitpid"]
    threads = [thread(1, "app", [("main", 1000)]),
               *(thread(tid, "other", [(f"start {stack} [blocked]", 1000)])
                 for tid, stack in enumerate(stacks, 2))]
    report = reader.report(reader.save(synthetic.profile([process(1, "app", threads)])))
    assert held_up_in(report) == {"transfer", "mystery"}
    assert (report["idle_ms"], report["waiting_for_children_ms"]) == (1000, 1000)


def test_a_slow_answer_is_a_stall_though_the_thread_first_polled_for_one(reader):
    ask, rest = "main query poll [blocked]", "main next_request select [blocked]"
    usual = [(ask, 2), ("main", 1), (rest, 9), ("main", 1)] * 50
    rows = [*usual, (ask, 250), ("main", 1), (rest, 600), ("main", 1), *usual]
    report = reader.report(reader.save(synthetic.profile([single(1, "worker", rows)])))
    assert [(stall["function"], stall["ms"]) for stall in report["stalls"]] == [("query", 250)]


@pytest.mark.parametrize("job, is_helper", [("vm:compile", True), ("py:chore", False)])
def test_a_runtimes_helper_that_nobody_waits_for_is_idle(reader, job, is_helper):
    """It breaks into the main thread's wait for a worker, and once waits long for its next job."""
    rest = "vm:start vm:next pthread_cond_wait [blocked]"
    main = thread(1, "app", [("vm:start py:ask read [blocked]", 1000)],
                  wakes=[(0, 900, "eventfd", 3, "loop"), (900, 1000, "eventfd", 2, "loop")])
    worker = thread(2, "worker", [("vm:start py:answer", 1000)], wakes=[(0, 0, "start", 1, None)])
    helper = thread(3, "helper", [(f"vm:start {job}", 5), (rest, 5)] * 20 + [
        (f"vm:start {job}", 5), (rest, 690), (f"vm:start {job}", 5)])
    path = reader.save(synthetic.profile([process(1, "app", [main, worker, helper])]))
    report = reader.report(path)
    assert report["idle_ms"] == (790 if is_helper else 0)
    assert [stall["tid"] for stall in report["stalls"]] == ([] if is_helper else [3])
    [row] = section(reader.output("report", path), "Waiting, by object")
    assert row[-1] == "app (1) waited for app · worker (2)"


def replayable(rows):
    """A main thread that waits for a worker with these rows."""
    ms = sum(ms for _, ms in rows)
    main = thread(1, "app", [("main futex_wait [blocked]", ms)], wakes=[(0, ms, "join", 2, None)])
    worker = thread(2, "worker", rows, wakes=[(0, 0, "start", 1, None)])
    return synthetic.profile([process(1, "app", [main, worker])])


def test_setaes_own_work_counts_for_no_caller(reader):
    rows = [("main hooked", 10), ("main hooked [Setae] [kernel]", 300),
            ("main hooked [Setae] [starved]", 400), ("main work", 200), ("main work [Setae]", 50),
            ("main work [starved]", 40)]
    path = reader.save(replayable(rows))
    report = reader.report(path)
    assert [(row["name"], row["high_ms"]) for row in report["gains"]] == [("work", 240)]
    assert [(row["caller"], row["ms"]) for row in report["held_up"]] == [("work", 40)]
    text = reader.output("report", path)
    assert "hooked" not in str(section(text, "Critical path") + section(text, "Waiting, by caller"))


def test_a_scripts_function_is_told_by_its_file(reader):
    rows = [("main JavaScript|/app/node_modules/express/lib/response.js|send", 600),
            ("main JavaScript|/app/mail.js|send", 300),
            ("main JavaScript|wasm://wasm/0f3a|malloc", 100)]
    path = reader.save(replayable(rows))
    text = reader.output("report", path)
    places = [["send", "express/lib/response.js"], ["send", "mail.js"], ["malloc", "0f3a"]]
    assert [row[:3] for row in section(text, "What would help")] == [
        [time, *place] for time, place in zip(["600 ms", "300 ms", "100 ms"], places)]
    assert [row[-2:] for row in section(text, "Running, by function")[:3]] == places
    assert reader.report(path)["gains"][1]["file"] == "/app/mail.js"


@pytest.mark.parametrize("function, ms, is_told", [
    ("JavaScript|a.js|parse", 900, True), ("JavaScript|a.js|parse", 20, False),
    ("JavaScript|wasm://wasm/0f3a|parse", 900, False), ("Python|a.py|parse", 900, False)])
def test_hot_javascript_is_said_to_include_inlined_calls(reader, function, ms, is_told):
    path = reader.save(synthetic.profile([single(1, "app", [(["main", function], ms)])]))
    assert ("--no-turbo-inlining" in reader.output("report", path)) == is_told


@pytest.mark.parametrize("function, advice", [
    ("Java|A.java|A.run", "GC.heap_dump"), ("JavaScript|a.js|run", "--heapsnapshot-signal"),
    ("Python|a.py|run", "record with --memory"), ("run", "record with --memory")])
def test_growth_gets_advice_that_fits_the_runtime(reader, function, advice):
    processes = [single(1, "node", [("main JavaScript|b.js|spawn", 100)]),
                 single(2, "app", [(["main", function], 100)], ppid=1)]
    finding = {"kind": "memory-growth", "pid": 2, "clues": [{"kind": "no-heap"}]}
    [found] = reader.report(reader.save(synthetic.profile(processes, [finding])))["findings"]
    assert advice in found["text"] and found["text"].count("To see") == 1


def test_what_holds_memory_comes_before_what_churns(reader):
    sizes = {"churns": 2000, "small": 5, "leaks": 39, "cache": 8, "tiny": 1}
    rows = [(["main", name], 10) for name in sizes]
    content = synthetic.profile([single(1, "app", rows, allocationInterval=1)])
    [main] = content["threads"]
    changes = [(10 * i, i + 1, size << 20, stack)
               for i, (size, stack) in enumerate(zip(sizes.values(), main["samples"]["stack"]))]
    churner = changes[0][3]
    changes[:1] = [(i / 1000 + step / 2000, 10 + i, sign << 20, churner if sign > 0 else None)
                   for i in range(sizes["churns"]) for step, sign in enumerate([1, -1])]
    main["nativeAllocations"] = synthetic.table(
        [(*change, 1, 1) for change in changes],
        "time", "memoryAddress", "weight", "stack", "threadId", "count")
    table = section(reader.output("report", reader.save(content)), "Allocations")
    assert [row[3] for row in table[1:4]] == ["leaks", "cache", "churns"]
