"""The replay, on profiles whose every edge is known."""

import json
import random

import pytest

from support import synthetic
from support.synthetic import process, single, thread


def born(time, creator=1):
    return (time, time, "start", creator, None)


def save(reader, processes, **meta):
    return reader.save(synthetic.profile(processes, **meta))


def what_if(reader, path, *words):
    answer = json.loads(reader.output("what-if", path, "--json", *words))
    return round(answer["low_ms"]), round(answer["high_ms"]), answer["limited_by"]


def gains(reader, path):
    return [(row["kind"], row["name"], round(row["low_ms"]), round(row["high_ms"]),
             row["limited_by"]) for row in reader.report(path)["gains"]]


def two_workers():
    """The shorter one is joined last, when it has long ended."""
    main = thread(1, "app", [("main collect futex_wait [blocked]", 1000)],
                  wakes=[(0, 1000, "join", 2, None), (1000, 1000, "join", 3, None)])
    return [process(1, "app", [main, thread(2, "a", [("start long", 1000)], wakes=[born(0)]),
                               thread(3, "b", [("start short", 700)], wakes=[born(0)])])]


@pytest.mark.parametrize("words, expected", [
    (["--faster", "long=1.25"], (800, 800, "long")),
    (["--faster", "long"], (700, 700, "short")),
    (["--faster", "short"], (1000, 1000, "long")),
    (["--faster", "lo?g=4", "--faster", "sh*=2"], (350, 350, "short")),
    (["--faster", "start=2", "--faster", "long=4"], (350, 350, "short")),
    (["--faster", "collect"], (1000, 1000, "long")),
    (["--faster", "short=0.5"], (1400, 1400, "short")),
    (["--cpus", "1"], (1700, 1700, "CPUs")),
])
def test_a_change_helps_until_something_else_is_longest(reader, words, expected):
    assert what_if(reader, save(reader, two_workers()), *words) == expected


def test_text_json_and_summary_agree(reader):
    path = save(reader, two_workers())
    assert gains(reader, path) == [("function", "long", 300, 300, "short")]
    assert "300 ms  long  then limited by short" in reader.output("report", path)
    assert reader.output("what-if", path, "--faster", "long").splitlines() == [
        "Recorded:   1.00 s", "Would take: 700 ms (-30%)", "Limited by: short"]
    assert reader.report(path, "--thread", "a")["gains"] is None


@pytest.mark.parametrize("words, status, cause", [
    (["--faster", "lomg"], 1, "no function matches 'lomg'; the nearest are 'long'"),
    (["--faster", "command:apq"], 1, "no command matches 'apq'; the nearest are 'app'"),
    (["--faster", "long=0"], 2, "not a number of times"),
    (["--faster", "=2"], 2, "needs the name"),
    (["--cpus", "0"], 2, "not a whole number"),
    (["--jobs", "2"], 1, "--jobs is for builds"),
    ([], 2, "needs a change"),
])
def test_bad_questions(reader, words, status, cause):
    assert cause in reader.refusal("what-if", save(reader, two_workers()), *words, status=status)


def test_threads_that_were_starved_gain_from_cpus(reader):
    rows = [("start crunch", 500), ("start crunch [starved]", 500)]
    main = thread(1, "app", [("main collect futex_wait [blocked]", 1000)],
                  wakes=[(0, 1000, "join", 2, None), (1000, 1000, "join", 3, None)])
    workers = [thread(tid, "w", rows[::step], wakes=[born(0)]) for tid, step in ((2, 1), (3, -1))]
    path = save(reader, [process(1, "app", [main, *workers])], usableCPUs=1)
    assert what_if(reader, path, "--cpus", 2)[:2] == (500, 500)
    assert what_if(reader, path, "--faster", "crunch=4") == (250, 250, "CPUs")


def test_a_thread_that_may_have_been_told_to_stop_gives_a_range(reader):
    main = thread(1, "app", [("main work", 990), ("main stop futex_wait [blocked]", 10)],
                  wakes=[(990, 1000, "semaphore", 2, None)])
    path = save(reader, [process(1, "app", [
        main, thread(2, "helper", [("start potter", 1000)], wakes=[born(0)])])])
    assert what_if(reader, path, "--faster", "work=2")[:2] == (505, 1000)
    assert what_if(reader, path, "--faster", "potter=2")[:2] == (990, 990)
    assert gains(reader, path)[0][:4] == ("function", "work", 0, 990)


def test_an_idle_timeout_does_not_hold_up_the_next_request(reader):
    idle = "start serve futex_wait [blocked]"
    main = thread(1, "app", [("main work", 900), ("main ask futex_wait [blocked]", 100)],
                  wakes=[(900, 1000, "condition", 2, None)])
    server = thread(2, "server", [(idle, 500), ("start tidy", 200), (idle, 200),
                                  ("start answer", 100)],
                    wakes=[born(0), (0, 500, "timeout", None, None),
                           (700, 900, "condition", 1, None)])
    content = synthetic.profile([process(1, "app", [main, server])])
    content["threads"][1]["setae"]["wakes"].update(detail=[None, 0, 0],
                                                   details=[{"request": "futex"}])
    assert what_if(reader, reader.save(content), "--faster", "work")[:2] == (300, 300)


def test_a_rapid_exchange_gains_however_its_samples_fell(reader):
    """Each side waits while the other works, but a sample of 4 ms shows only one or the other."""
    rng = random.Random(1)
    processes, details = [], []
    for pid, function, count in ((1, "ask", 7), (2, "answer", 18)):
        works = [each for _ in range(10)
                 for each in rng.sample([n < count for n in range(25)], 25)]
        rows = [(f"main {function}" if each else "main read [blocked]", 4) for each in works]
        wakes = [(4 * n, 4 * n + 4 * (not each), "socket", 3 - pid, None)
                 for n, each in enumerate(works)]
        processes.append(single(pid, "app", rows, 0, wakes))
        details.append([None if each else 0 for each in works])
    content = synthetic.profile(processes, usableCPUs=2)
    for row, detail in zip(content["threads"], details):
        row["setae"]["wakes"].update(detail=detail, details=[{"request": "read", "brief": True}])
    path = reader.save(content)
    for words, truth in ((["--faster", "ask=2"], 860), (["--faster", "answer=2"], 640),
                         (["--cpus", 1], 1000)):
        assert what_if(reader, path, *words)[:2] == pytest.approx((truth, truth), abs=50), words


@pytest.mark.parametrize("unit", [1, 25])
@pytest.mark.parametrize("function, truth", [("interior", 750), ("border", 1000), ("swap", 875)])
def test_spinning_at_a_barrier_is_waiting(reader, unit, function, truth):
    spin = "start memcpy"
    main = [("main border", 2 * unit), (spin, unit), ("main swap", unit)]
    other = [("start interior", 2 * unit), ("start interior", unit), (spin, unit)]
    content = synthetic.profile([process(1, "app", [
        thread(1, "app", main * (250 // unit)),
        thread(2, "app", other * (250 // unit), wakes=[born(0)])])], usableCPUs=2)
    path = reader.save(json.loads(json.dumps(content).replace("libc.so.6", "libgomp.so.1")))
    assert what_if(reader, path, "--faster", f"{function}=2")[0] == pytest.approx(truth, abs=10)


def build(dispatcher, jobs):
    """Each job is a command, its start and its end. They are reaped as they end."""
    children, wakes, reached = [], [], 0
    for pid, (command, start, end) in enumerate(jobs, 2):
        children.append(single(pid, command.split()[0], [("main", end - start)], start,
                               [born(start)], ppid=1, exitCode=0, command=command))
    for end, pid in sorted((end, pid) for pid, (_, _, end) in enumerate(jobs, 2)):
        wakes.append((reached, end, "exit", pid, None))
        reached = end
    return [single(1, "make", [("main reap wait4 [blocked]", reached)], 0, wakes,
                   command=dispatcher, exitCode=0), *children]


def test_a_serial_build_is_predicted_with_more_jobs(reader):
    compiles = [(f"cc -c f{n}.c -o f{n}.o", 100 * n, 100 * n + 100) for n in range(8)]
    link = ("ld -o app " + " ".join(f"f{n}.o" for n in range(8)), 800, 1000)
    path = save(reader, build("make", [*compiles, link]), usableCPUs=2)
    assert what_if(reader, path, "--jobs", 2)[:2] == (600, 600)
    assert what_if(reader, path, "--jobs", 8) == (600, 600, "CPUs")
    assert what_if(reader, path, "--jobs", 8, "--cpus", 8) == (300, 300, "ld -o app")
    assert what_if(reader, path, "--faster", "command:*-c f?.c*=2")[:2] == (600, 600)
    assert reader.report(path)["build"]["twice_the_slots"] == {"low_ms": 400, "high_ms": 400}


def test_a_build_tools_own_functions_are_not_offered(reader):
    make, *jobs = build("make -j2", [(f"cc -c f{n}.c", 100 * n, 100 * n + 50) for n in range(8)])
    make["threads"][0]["rows"] = [("main reap wait4 [blocked]", 50), ("main acquire", 50)] * 7 + [
        ("main reap wait4 [blocked]", 50)]
    make["threads"][0]["wakes"] = [(100 * n, 100 * n + 50, "exit", n + 2, None) for n in range(8)]
    assert {row[0] for row in gains(reader, save(reader, [make, *jobs]))} == {"command"}


def test_a_build_tools_errands_do_not_tie_its_jobs_together(reader):
    jobs = [job for n in range(8) for job in (
        (f"cmake -E echo {n}", 101 * n, 101 * n + 1),
        (f"cc -c f{n}.c -o f{n}.o", 101 * n + 1, 101 * n + 101))]
    path = save(reader, build("make", jobs), usableCPUs=2)
    assert what_if(reader, path, "--jobs", 2)[:2] == pytest.approx((404, 404), abs=4)


def test_a_generator_may_be_needed_by_what_follows_it(reader):
    compiles = [(f"cc -c f{n}.c -o f{n}.o", 400 + 100 * n, 500 + 100 * n) for n in range(4)]
    path = save(reader, build("make", [("gen -o made.h", 0, 400), *compiles]))
    assert what_if(reader, path, "--jobs", 2)[:2] == (400, 600)


def test_a_freed_slot_is_no_dependency(reader):
    fillers = [(f"filler {n}", 210 * n, 210 * n + 210) for n in range(10)]
    path = save(reader, build("make -j2", [
        ("codegen", 0, 2000), *fillers, ("filler last", 2000, 2200), ("user", 2100, 2600),
        ("link", 2600, 2900)]))
    report = reader.report(path)
    assert sum(step["ms"] for step in report["critical_path"]["steps"] if step["pid"] == 2) > 1800
    assert not any(row["name"].startswith("filler") for row in report["gains"][:3])
    assert {key: report["build"][key] for key in ("jobs", "slots", "bound_by", "serial_tail_ms")} \
        == {"jobs": 14, "slots": 2, "bound_by": "job slots", "serial_tail_ms": 700}
    low, high, _ = what_if(reader, path, "--faster", "command:codegen")
    assert low <= 2000 <= high


@pytest.mark.parametrize("seed", range(8))
def test_any_edges_can_be_replayed(reader, seed):
    """Cycles, and wakers that are dead or unborn."""
    rng = random.Random(seed)
    processes = []
    for pid in range(1, 9):
        start, end = (0, 1000) if pid == 1 else sorted(rng.sample(range(1000), 2))
        times = sorted(rng.choices(range(start, end + 1), k=20))
        kinds = ["exit", "join", "pipe", "start", "timeout", "mutex", "barrier", "futex"]
        wakes = [(a, b, rng.choice(kinds), rng.choice([None, *range(1, 9)]), None)
                 for a, b in zip(times[::2], times[1::2])]
        births = [born(start, rng.choice([1, 1, rng.randint(1, 8)]))] * (pid > 1)
        processes.append(single(pid, rng.choice("ab"), [("main", end - start)], start,
                                births + wakes, command="make -j2"))
    path = save(reader, processes)
    assert what_if(reader, path, "--faster", "main=1")[:2] == (1000, 1000)
    low, high, _ = what_if(reader, path, "--faster", "main=2", "--cpus", 3)
    assert 0 <= low <= high <= 8000


@pytest.mark.parametrize("last_act, ender", [(("start tick", 1), 1), (("start finish", 100), 2)])
def test_a_thread_is_taken_to_have_ended_the_process_only_if_it_worked(reader, last_act, ender):
    """Nothing was seen to end the main thread's wait, in which the other one's timer is due."""
    due = 1000 - last_act[1]
    main = thread(1, "app", [("main work", 800), ("main leave futex_wait [blocked]", 200)],
                  wakes=[(800, 1000, "futex", None, None)])
    ticker = thread(2, "ticker", [("start doze nanosleep [blocked]", due), last_act],
                    wakes=[born(0), (0, due, "timeout", None, None)])
    path = save(reader, [process(1, "app", [main, ticker])])
    assert {step["tid"] for step in reader.report(path)["critical_path"]["steps"]} == {ender}
    assert (what_if(reader, path, "--faster", "doze")[0] < 800) == (ender == 2)


def alone(rows):
    return single(1, "app", rows, wakes=[born(0, None)])


def test_a_runtimes_functions_are_not_offered(reader):
    rows = [("vm:start py:job vm:add", 300), ("vm:start vm:collect", 300),
            ("vm:start uv:wait pthread_cond_wait [starved]", 300)]
    assert [row[1] for row in gains(reader, save(reader, [alone(rows)]))] == ["py:job"]


def test_gos_allocator_counts_for_its_caller(reader):
    rows = [("runtime.main main.load runtime.mallocgc", 600), ("runtime.gcBgMarkWorker", 400)]
    assert gains(reader, save(reader, [alone(rows)])) == [
        ("function", "main.load", 600, 600, None)]


@pytest.mark.parametrize("core_ms, first", [(600, "<module big>"), (2000, "<module big.core>")])
def test_an_import_is_offered_whole_unless_one_part_is_most_of_it(reader, core_ms, first):
    rows = [(["<module app>", "<module big>", f"<module big.{part}>"], ms)
            for part, ms in [("core", core_ms), ("plots", 250), ("units", 200)]]
    assert gains(reader, save(reader, [alone(rows)]))[0][1] == first


def test_a_script_is_not_offered_for_importing_its_namesake(reader):
    rows = [(["<module tool>", "py:work"], 800), (["<module tool>", "<module tool2>"], 200)]
    content = synthetic.profile([alone(rows)])
    functions = content["shared"]["funcTable"]
    functions["name"][2] = functions["name"][0]
    functions["lineNumber"] = [1, 2, 3]
    assert [row[1] for row in gains(reader, reader.save(content))] == ["py:work"]


def test_a_commands_row_can_be_pasted_into_what_if(reader):
    path = reader.save(synthetic.build_profile())
    assert what_if(reader, path, "--faster", gains(reader, path)[0][1])[:2] == (2150, 2150)


def retrying_script(last_status=0, warm_up=950):
    """Ten rounds of a check and a sleep, and a last check, beside a server that is warming up."""
    children, wakes = [], []
    for pid in range(3, 24):
        start, is_check = 50 * (pid - 3), pid % 2
        naps = [] if is_check else [(start, start + 50, "timeout", None, None)]
        name, stack = ("check", "ask") if is_check else ("sleep", "nanosleep [blocked]")
        children.append(single(pid, name, [(stack, 50)], start, [born(start), *naps], ppid=1,
                               command=name, exitCode=last_status if pid == 23 else is_check))
        wakes.append((start, start + 50, "exit", pid, None))
    server = single(2, "server", [("warm_up", warm_up), ("serve read [blocked]", 1050 - warm_up)],
                    0, [born(0)], ppid=1, command="server")
    return [single(1, "sh", [("main read [blocked]", 1050)], 0, wakes, command="sh"), server,
            *children]


def test_a_loop_of_retries_waits_for_what_finished_just_before(reader):
    path = save(reader, retrying_script())
    assert what_if(reader, path, "--faster", "warm_up")[:2] == (100, 1050)
    assert what_if(reader, path, "--faster", "warm_up=0.5")[:2] == (2000, 2000)
    assert what_if(reader, path, "--faster", "command:sleep")[:2] == (1050, 1050)
    steps = reader.report(path)["critical_path"]["steps"]
    assert sum(step["ms"] for step in steps if step["pid"] == 2) == 950


@pytest.mark.parametrize("script", [{"last_status": 1}, {"warm_up": 400}, {"warm_up": 1050}])
def test_other_loops_are_work(reader, script):
    path = save(reader, retrying_script(**script))
    assert what_if(reader, path, "--faster", "warm_up")[:2] == (1050, 1050)
