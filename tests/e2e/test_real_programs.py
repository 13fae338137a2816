"""Stripped, optimised programs from the distribution do their work, and give whole stacks."""

import contextlib
import gzip
import http.client
import os
import shutil
import signal
import socket
import time

import pytest

from support import pq
from support.frames import assert_mostly_whole, frames, frames_of
from support.running import NOBODY, ROOT, TIMEOUT, WORKLOADS
from support.tools import run


def threads_of(profile, process):
    return [thread for thread in profile.threads if thread.process_name == process]


def assert_whole_stacks(threads):
    """Nearly all of their user time has stacks that reach the root, and most time has a stack."""
    assert_mostly_whole(threads, 0.99)
    running = sum(thread.time(state="running") for thread in threads)
    assert sum(thread.time("[no stack]", "running") for thread in threads) < running / 4


def test_sqlite(anyone):
    recording = anyone.record("sqlite3", ":memory:", """
        CREATE TABLE t(n, word);
        WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 300000)
            INSERT INTO t SELECT n, hex(n * 7919 % 100003) FROM c;
        CREATE INDEX by_word ON t(word);
        SELECT count(DISTINCT word) FROM t;""")
    assert recording.result.stdout == "100003\n"
    profile = recording.profile
    assert_whole_stacks(profile.threads)
    assert profile.time("sqlite3_step", "running") > profile.time(state="running") / 2


def test_xz_with_two_threads(anyone):
    text = "".join(f"{n * n % 1000003}\n" for n in range(200000))
    (anyone.directory / "text").write_text(text)
    with open(anyone.directory / "text.xz", "wb") as packed:
        profile = anyone.record("xz", "-T2", "--block-size=300k", "-c", "text",
                                stdout=packed).profile
    assert run("xz", "-dc", anyone.directory / "text.xz").stdout == text
    assert len(profile.threads) == 3
    assert_whole_stacks(profile.threads)
    # Hundreds of addresses, in a few functions.
    inside = [frame.function for frame in frames(profile) if "lzma" in (frame.library or "")]
    assert 0 < len(set(inside)) < len(inside) / 2


def test_python(anyone):
    recording = anyone.record("/usr/bin/python3", "-c", """if True:
        import decimal, json, re
        text = json.dumps([{"n": n, "root": str(decimal.Decimal(n).sqrt())} for n in range(60000)])
        print(len(json.loads(text)), len(re.findall(r'"n": \\d*7,', text)))""")
    assert recording.result.stdout == "60000 6000\n"
    profile = recording.profile
    assert_whole_stacks(profile.threads)
    assert profile.time("_PyEval_EvalFrameDefault") > profile.time(state="running") / 2


def test_make_compiling_c(anyone):
    for folder in ("src", "include"):
        shutil.copytree(ROOT / folder, anyone.directory / folder)
    objects = [f"{source.stem}.o" for source in (ROOT / "src/code/unwind").glob("*.c")]
    # At -O2 about 0.5% of GCC's stacks are deeper than the copy: too near 1% for so few samples.
    (anyone.directory / "Makefile").write_text(
        "VPATH = src/code/unwind\nCC = gcc\n"
        "CFLAGS := -O1 -g -D_GNU_SOURCE -Isrc -Iinclude $(shell pkg-config --cflags glib-2.0)\n")
    profile = anyone.record("make", "-j2", *objects).profile
    assert len(list(anyone.directory.glob("*.o"))) == len(objects)
    assert len(threads_of(profile, "cc1")) == len(objects) > 0
    assert_whole_stacks(profile.threads)


@pytest.fixture(scope="session")
def servers(scratch):
    """Where an ordinary user can run what scripts/unpack-servers unpacked."""
    if not (ROOT / "tests" / "servers").exists():
        pytest.skip("scripts/unpack-servers has not run; it needs apt")
    return shutil.copytree(ROOT / "tests" / "servers" / "usr", scratch / "servers", symlinks=True)


@contextlib.contextmanager
def recorded_server(setup, command, is_ready, pid_file, stop_signal, options=()):
    """Once the block has ended, the server has too, and its profile is written."""
    with open(setup.directory / "log", "w+") as log:
        recorder = setup.start(setup.setae, "record", *options, "--", *command, stdout=log,
                               stderr=log, start_new_session=True)
        try:
            deadline = time.monotonic() + TIMEOUT
            while not (pid_file.exists() and is_ready()):
                assert recorder.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
            yield
            os.kill(int(pid_file.read_text().split()[0]), stop_signal)
            assert recorder.wait(TIMEOUT) == 0
        finally:
            if recorder.poll() is None:
                os.killpg(recorder.pid, signal.SIGKILL)
                recorder.wait()
            print((setup.directory / "log").read_text())


def test_postgresql_under_pgbench(ordinary, servers):
    [tools] = servers.glob("lib/postgresql/*/bin")
    here = ordinary.directory

    def client(name, *arguments):
        return ordinary.run(tools / name, "-h", here, *arguments, env={"PGDATABASE": "postgres"})

    created = ordinary.run(tools / "initdb", "--no-sync", "--no-locale", "data")
    assert created.returncode == 0, created.stderr
    server = [tools / "postgres", "-D", "data", "-k", here, "-h", "", "-c", "fsync=off"]
    with recorded_server(ordinary, server, lambda: client("pg_isready").returncode == 0,
                         here / "data" / "postmaster.pid", signal.SIGINT):
        assert client("pgbench", "--initialize").returncode == 0
        report = client("pgbench", "--client=2", "--transactions=500").stdout
    assert "actually processed: 1000/1000" in report

    profile = ordinary.profile()
    backends = [thread for thread in profile.threads if thread.time("ExecutorRun")
                or thread.time("standard_ExecutorRun")]
    assert len(backends) >= 2 and all(thread.time("PostgresMain") for thread in backends)
    assert profile.time("CheckpointerMain", "blocked") > 0
    assert_mostly_whole(profile.threads, 0.97)
    assert_mostly_whole(profile.threads, 0.97, "blocked", with_kernel=True)


def test_a_backend_waits_for_the_one_that_holds_its_row(anyone, servers):
    [tools] = servers.glob("lib/postgresql/*/bin")
    here = anyone.directory
    # The server refuses to be root, though its recorder may be.
    as_user = [anyone.wrapper[0], "--user", NOBODY] if anyone.name == "root" else []
    if as_user:
        os.chown(here, NOBODY, NOBODY)

    def client(name, *arguments):
        return anyone.run(*as_user, tools / name, "-h", here, *arguments,
                          env={"PGDATABASE": "postgres"})

    assert not anyone.run(*as_user, tools / "initdb", "--no-sync", "--no-locale", "data").returncode
    (here / "hold.sql").write_text("BEGIN;\nUPDATE pgbench_branches SET bbalance = 1;\n"
                                   "SELECT pg_sleep(0.3);\nCOMMIT;\n")
    server = [*as_user, tools / "postgres", "-D", "data", "-k", here, "-h", "", "-c", "fsync=off"]
    with recorded_server(anyone, server, lambda: client("pg_isready").returncode == 0,
                         here / "data" / "postmaster.pid", signal.SIGINT):
        assert client("pgbench", "--initialize").returncode == 0
        assert client("pgbench", "-n", "-c2", "-t1", "-f", "hold.sql").returncode == 0

    threads = anyone.profile().threads
    [waiter] = [thread for thread in threads if thread.time("XactLockTableWait", "blocked") > 100]
    [holder] = [thread for thread in threads if thread.time("pg_sleep") and thread != waiter]
    wakers = [marker.data.get("setaeWakeWaker", "") for marker in waiter.named_markers("Wait")]
    assert any(f"{holder.tid}" in waker for waker in wakers), wakers


def test_a_sandboxed_browser_has_running_stacks_without_perf_events(denied):
    if not shutil.which("chromium") or denied.run("unshare", "--user", "true").returncode:
        pytest.skip("it needs Chromium, and user namespaces for its sandbox")
    (denied.directory / "page.html").write_text(
        "<script>let s = 0; for (let i = 0; i < 1e9; i++) s += i % 7; document.write(s)</script>")
    recording = denied.record("chromium", "--headless", "--disable-gpu", "--dump-dom",
                              "--disable-background-networking", "--disable-component-update",
                              "--host-resolver-rules=MAP * ~NOTFOUND", "page.html")
    assert "2999999997" in recording.result.stdout
    profile = recording.profile
    assert profile.time("[runtime not loaded]", "running") < 0.05 * profile.time(state="running")
    busiest = max(profile.threads, key=lambda thread: thread.time(state="running"))
    assert busiest.time("[no stack]", "running") < 0.1 * busiest.time(state="running")


def test_postgresql_answers_the_same_with_memory_and_files_followed(user, servers):
    [tools] = servers.glob("lib/postgresql/*/bin")
    here = user.directory
    assert user.run(tools / "initdb", "--no-sync", "--no-locale", "data").returncode == 0
    server = [tools / "postgres", "--single", "-D", "data", "-c", "fsync=off", "postgres"]
    script = ("create table t as select n, md5(n::text) from generate_series(1, 50000) n\n"
              "select md5(string_agg(md5, '' order by md5)) from t\ncheckpoint\ndrop table t\n")
    alone = user.run(*server, input=script)
    recording = user.record(*server, options=["--memory", "--io"], input=script)
    assert 'md5 = "' in alone.stdout and recording.result.stdout == alone.stdout

    report = user.report()
    log = [row for row in report["files"] if row["path"].startswith(f"{here}/data/pg_wal/")]
    assert sum(row["written_bytes"] for row in log) > 50000 * 32
    assert report["io"]["unseen_written_bytes"] == 0
    assert report["memory"]["allocated_bytes"] > 50000 * 32
    with pq.load(recording.profile.path) as judge:
        assert judge.threads()


NGINX_CONFIGURATION = """
daemon off;
worker_processes 2;
pid nginx.pid;
events {{ }}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
    scgi_temp_path t;
    gzip on; gzip_comp_level 9;
    server {{ listen unix:{here}/socket; root {here}; }}
}}
"""


def fetch(socket_path, page):
    connection = http.client.HTTPConnection("localhost")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.connect(str(socket_path))
        connection.request("GET", page, headers={"Accept-Encoding": "gzip"})
        return gzip.decompress(connection.getresponse().read()).decode()


def test_nginx_with_workers(ordinary, servers):
    here = ordinary.directory
    page = "".join(f"<p>{n * n}</p>" for n in range(10000))
    (here / "page.html").write_text(page)
    (here / "nginx.conf").write_text(NGINX_CONFIGURATION.format(here=here))
    server = [servers / "sbin" / "nginx", "-p", here, "-c", "nginx.conf", "-e", "stderr"]
    with recorded_server(ordinary, server, (here / "socket").exists, here / "nginx.pid",
                         signal.SIGQUIT):
        assert all(fetch(here / "socket", "/page.html") == page for _ in range(30))

    profile = ordinary.profile()
    assert len({thread.pid for thread in threads_of(profile, "nginx")}) == 3
    assert profile.time("deflate", "running") > profile.time(state="running") / 2
    assert len([t for t in profile.threads if t.time("epoll_wait", "blocked")]) == 2
    assert_whole_stacks(profile.threads)


def test_node_with_names_for_its_compiled_code(ordinary):
    script = """
        function collatz(n) { let steps = 0; for (; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
                              return steps; }
        let longest = 0;
        for (let n = 1; n < 300000; n++) longest = Math.max(longest, collatz(n));
        console.log(process.pid, longest);"""
    recording = ordinary.record(shutil.which("node"), "--perf-basic-prof", "-e", script)
    pid, longest = recording.result.stdout.split()
    os.remove(f"/tmp/perf-{pid}.map")
    assert longest == "442"
    main = recording.profile.thread(tid=int(pid))
    compiled = [sample for sample in main.samples
                if any(name in ("collatz", "(anonymous)") for name in sample.stack)]
    assert sum(sample.weight for sample in compiled) > main.time(state="running") / 4
    assert_mostly_whole([main], 0.9)


@pytest.fixture(scope="session", params=["plain", "stripped", "merged_table"])
def go_program(request, scratch):
    program = scratch / f"go_{request.param}"
    flags = [] if request.param == "plain" else ["-ldflags=-s -w"]
    run("go", "build", *flags, "-o", program, WORKLOADS / "goroutines.go",
        env={**os.environ, "GOCACHE": str(scratch / "go-cache"), "GOTOOLCHAIN": "local"})
    if request.param == "merged_table":
        # As a C linker leaves -buildmode=pie, which would first recompile all of Go's library.
        run("objcopy", "--rename-section", ".gopclntab=.data.rel.ro", program)
    return program


def test_go_has_whole_stacks_under_perf_events(user, go_program):
    recording = user.record(go_program)
    assert recording.result.stdout == user.run(go_program).stdout != ""
    profile = recording.profile
    assert profile.time("main.crunch", "running") > profile.time(state="running") / 2
    assert {frame.file for frame in frames_of(profile, "main.shuffle")} == {
        str(WORKLOADS / "goroutines.go")}
    # Go's signal handlers and much of its runtime run on other stacks, and only one is copied.
    switches = ("runtime.systemstack", "runtime.morestack")
    for thread in profile.threads:
        thread.samples = [s for s in thread.samples if "runtime.sigreturn" not in ";".join(s.stack)
                          and not set(s.stack[:2]).intersection(switches)]
    assert_mostly_whole(profile.threads, 0.99)
    assert_mostly_whole(profile.threads, 0.9, "blocked", with_kernel=True)


@pytest.mark.parametrize("go_program", ["plain"], indirect=True)
def test_go_is_unharmed_without_perf_events(denied, go_program):
    recording = denied.record(go_program)
    assert recording.result.stdout == denied.run(go_program).stdout != ""
    assert recording.profile.time(state="running") > 0
