"""The names of commands, and the targets that a build's processes are folded into."""

import json
import re
import shutil

import pytest

from support import synthetic
from support.reading import section
from support.synthetic import single

CC1 = "/usr/lib/gcc/cc1 -quiet -MD o/hooks.c.d -MF o/hooks.c.o.d -MT o/hooks.c.o /src/hooks.c"
NAMES = {
    CC1 + " -dumpbase hooks.c.c -dumpbase-ext .c -o /tmp/ccX.s": "cc1 hooks.c",
    "x86_64-linux-gnu-gcc-12 -include pre.h -o z.o -c z.cc": "x86_64-linux-gnu-gcc-12 z.cc",
    "cc -c x/a/main.c": "cc a/main.c", "cc -c x/b/main.c": "cc b/main.c",
    "cc -c p/src/io.c": "cc p/src/io.c", "cc -c q/src/io.c": "cc q/src/io.c",
    "gdc -MF deps.d -c app.d": "gdc app.d",
    "c++ a.o b.o -o bin/app": "c++ -o app",
    "ld -plugin /usr/lib/liblto_plugin.so -o lib.so x.o": "ld -o lib.so",
    "ar qc lib/libcore.a x.o": "ar libcore.a",
    "ccache gcc -c cached.c": "ccache cached.c",
    "sh ../libtool --tag=CC --mode=compile gcc -c -o t.lo t.c": "libtool t.c",
    "javac -cp lib.jar -d out A.java B.java C.java": "javac A.java and 2 more",
    "java -cp a.jar -Dx=y org.example.Launcher install": "java Launcher",
    "java -Xmx1g -jar out/tool.jar in.txt": "java -jar tool.jar",
    "rustc --edition=2021 --crate-name serde src/lib.rs": "rustc serde",
    "rustc --crate-name build_script_build build.rs --out-dir t/build/libz-sys-7e18":
        "rustc libz-sys build script",
    "t/build/libz-sys-7e18/build-script-build": "build-script-build libz-sys",
    "go test -run a ./...": "go test", "git -c x commit -m a": "git commit",
    "git --no-pager -C src stash pop": "git stash pop", "git --version": "git --version",
    "compile -o /tmp/b1/_pkg_.a -p net/http -pack a.go b.go": "compile net/http",
    "cmake -E cmake_depends 'Unix Makefiles' /src": "cmake -E cmake_depends",
    "npm run build": "npm run build", "sed s/a/b/g": "sed s/a/b/g",
    "tar -xf /tmp/a.tar": "tar -xf a.tar", "gzip -9": "gzip -9",
    "python3 -u -W ignore tools/gen.py x": "python3 gen.py",
    "python3.12 -m pytest tests/test_a.py": "python3.12 -m pytest",
    "sh -c 'cd /x && make'": "sh -c cd /x && make",
    "'postgres: checkpointer '": "postgres: checkpointer",
    "cc -o": "cc -o", "python3 -m": "python3 -m", "cmake -E ''": "cmake", "odd 'quote": "odd quote",
    "echo 'it'\\''s here'": "echo it's here",
}


def kernel_name(command):
    return re.match(r"'?(?:\S*/)?([^\s:]+)", command)[1][:15]


def tree(*roots):
    """A profile of (command, start, end, children...), in which each runs when no child does."""
    processes = []

    def add(parent, command, start, end, *children):
        pid = len(processes) + 1
        rows, wakes, time = [], [(start, start, "start", parent, None)] if parent else [], start
        processes.append(None)
        for child in children:
            child_pid = add(pid, *child)
            if child[2] > time:
                begin = max(time, child[1])
                rows += [("main", begin - time), ("main wait [blocked]", child[2] - begin)]
                wakes.append((begin, child[2], "exit", child_pid, None))
                time = child[2]
        rows = [row for row in [*rows, ("main", end - time)] if row[1]]
        processes[pid - 1] = single(pid, kernel_name(command), rows, start, wakes, ppid=parent,
                                    command=command, exitCode=0)
        return pid

    for root in roots:
        add(0, *root)
    return synthetic.profile(processes)


def compile_of(source, start, end, compiler="cc"):
    line = f"{compiler} -MD -MF x.d -c {source}"
    return (f"sh -c '{line} && mv x.Tpo x.Po'", start, end,
            (line, start + 1, end - 3, (f"cc1 -MD x.d {source} -o t.s", start + 2, end - 10),
             ("as -o x.o t.s", end - 9, end - 4)),
            ("mv x.Tpo x.Po", end - 2, end - 1))


def targets_of(reader, *roots):
    report = reader.report(reader.save(tree(*roots)))
    return [(row["name"], row["ms"], row["processes"]) for row in report["targets"]]


def test_commands_are_named_by_their_subjects(reader):
    report = reader.report(reader.save(tree(*((command, 0, 10) for command in NAMES))))
    assert {p["command"]: p["label"] for p in report["processes"]} == NAMES


def test_a_target_holds_its_children_and_a_sub_make_is_none(reader):
    link = ("cmake -E cmake_link_script link.txt", 500, 600,
            ("ar qc libx.a x.o", 570, 580), ("ranlib libx.a", 581, 590))
    generate = ("sh -c 'cd /x && cmake -E env A=1 python3 gen.py'", 600, 900,
                ("cmake -E env A=1 python3 gen.py", 601, 899,
                 ("python3 gen.py", 610, 890, ("git describe", 620, 880))))
    crate = ("rustc --crate-name app main.rs", 900, 950, ("cc a.o -o app", 910, 940,
                                                          ("ld -o app a.o", 911, 939)))
    assert targets_of(reader, (
        "make", 0, 1000,
        ("sh -c 'cd sub && make'", 1, 480,
         ("make", 2, 479, compile_of("a.c", 10, 410), compile_of("b.c", 410, 470))),
        ("make -C done", 480, 490), link, generate, crate)) == [
            ("cc a.c", 400, 5), ("python3 gen.py", 300, 4), ("ar libx.a", 100, 3),
            ("cc b.c", 60, 5), ("rustc app", 50, 3)]


def test_an_errand_names_no_target(reader):
    probe = ("python3 check.py", 0, 400, ("cc -c probe.c", 10, 30))
    test = ("sh -c 'cc t.c && ./t'", 400, 700, ("cc t.c", 401, 420), ("./t", 421, 699))
    loop = ("sh -c 'loop; rm x'", 700, 900, ("rm x", 898, 899))
    assert targets_of(reader, ("make", 0, 900, probe, test, loop)) == [
        ("python3 check.py", 400, 2), ("t", 300, 3), ("sh -c loop; rm x", 200, 2)]


def test_an_unknown_build_tool_is_told_by_what_it_does(reader):
    steps = [(f"step n{n}", 10 * n, 10 * n + 19 + n / 10) for n in range(6)]
    names = {name for name, _, _ in targets_of(reader, (
        "sh ci.sh", 0, 900, ("slots", 0, 100, *steps),
        ("forge", 100, 400, compile_of("a.c", 110, 200), compile_of("b.c", 200, 300)),
        ("sh -c 'a | b | c | d | e'", 400, 500,
         *((name, 401 + n, 490 + n) for n, name in enumerate("abcde")))))}
    assert names == {*(f"step n{n}" for n in range(6)), "cc a.c", "cc b.c", "e"}
    serial = ("sh -c ./run", 0, 100, ("./run", 1, 99, ("one", 2, 60), ("two", 60, 98)))
    assert targets_of(reader, serial) == [("one", 58, 1), ("two", 38, 1)]


def test_a_subshell_is_not_named_after_its_last_command(reader):
    subshell = ("cat", 10, 500, ("sh configure", 11, 12), ("sleep 1", 20, 490))
    assert targets_of(reader, ("sh configure", 0, 600, subshell, ("rm x", 500, 510))) == [
        ("sleep 1", 470, 1), ("rm x", 10, 1)]


def test_longest_is_never_a_sum(reader):
    probes = [compile_of("conftest.c", 100 * n, 100 * n + 100) for n in range(8)]
    path = reader.save(tree(("make", 0, 1100, *probes, compile_of("real.c", 800, 1100))))
    text = reader.output("report", path)
    assert section(text, "Critical path")[0] == [
        "1.10 s", "cc, 9 in turn", "longest: real.c 300 ms, conftest.c 100 ms, conftest.c 100 ms"]
    assert section(text, "Longest commands")[1:3] == [
        ["300 ms", "300 ms", "43", "cc real.c", "5 processes"],
        ["100 ms", "100 ms", "3", "cc conftest.c", "5 processes"]]
    assert [p["target"] for p in reader.report(path)["processes"][:7]] == [None, *"22222", "7"]

    naps = [("sleep 0.1", 100 * n, 100 * n + 100) for n in range(8)]
    text = reader.output("report", reader.save(tree(("sh x", 0, 1100, *naps,
                                                     ("sleep 0.3", 800, 1100)))))
    assert section(text, "Critical path")[0][2] == "longest: 0.3 300 ms, 0.1 100 ms, 0.1 100 ms"


def test_diff_shows_what_came_went_and_grew(reader):
    def run(name, root, compiler, **times):
        jobs, time = [], 0
        for source, ms in times.items():
            jobs.append(compile_of(f"{root}/{source.replace('_', '/')}.c", time, time + ms,
                                   compiler))
            time += ms
        return reader.save(tree(("make", 0, time, *jobs)), name)

    before = run("a.json", "/ci/1", "gcc", same=100, grew=100, went=60, lib_util=50)
    after = run("b.json", "/ci/2", "gcc", same=100, grew=400, lib_util=50, app_util=80)
    assert section(reader.output("diff", before, after), "Commands")[1:] == [
        ["100 ms", "400 ms", "+300 ms", "+300.0%", "+300 ms", "gcc grew.c"],
        ["0 ms", "80.0 ms", "+80.0 ms", "new", "+80.0 ms", "gcc app/util.c"],
        ["60.0 ms", "0 ms", "-60.0 ms", "gone", "-60.0 ms", "gcc went.c"]]
    assert "In all, 1 came (80.0 ms) and 1 went (60.0 ms)" in reader.output(
        "diff", before, after, "--limit", 1)
    other = run("c.json", "/ci/3", "clang", same=40, grew=100, went=60, lib_util=50)
    result = json.loads(reader.output("diff", before, before, "--against", other, "--json"))
    assert result["commands"][0] == {
        "name": "gcc → clang same.c", "count": {"before": 1, "after": 1},
        "ms": {"before": 100, "after": 40}, "cpu_ms": {"before": 100, "after": 40}}


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_real_cmake_build_has_a_row_for_each_source(user, generator):
    if not shutil.which("ninja"):
        pytest.skip("needs ninja")
    (user.directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nset(CMAKE_C_COMPILER_FORCED ON)\nproject(x C)\n"
        "add_library(core STATIC hooks.c)\nadd_executable(app main.c)\n"
        "target_link_libraries(app core)\n")
    (user.directory / "hooks.c").write_text("int hook(void) { return 0; }\n")
    (user.directory / "main.c").write_text("int hook(void);\nint main(void) { return hook(); }\n")
    user.run("cmake", "-B", "out", "-G", generator, "-DCMAKE_C_COMPILER=gcc")
    user.record("cmake", "--build", "out", "-j2")
    report = user.report()
    names = {row["id"]: row["name"] for row in report["targets"]}
    assert sorted(name for name in names.values() if not name.startswith(("cmake", "sh "))) == [
        "ar libcore.a", "gcc -o app", "gcc hooks.c", "gcc main.c"]
    assert {p["label"]: names[p["target"]] for p in report["processes"] if p["name"] == "cc1"} == {
        "cc1 hooks.c": "gcc hooks.c", "cc1 main.c": "gcc main.c"}
