"""A name is shown as certain only if it is, and debug data is found in whatever form it has."""

import os
import re
import shutil

import pytest

from support.frames import frames, paths_to
from support.running import WORKLOADS
from support.tools import run, run_tool


def names_in(program, symbol):
    """For each address of a function, its name and those of the calls inlined there."""
    start, size = (int(word, 16) for word in re.search(
        rf"(?m)^(\w+) (\w+) [tTW] {symbol}$", run("nm", "-S", program).stdout).groups())
    result = run_tool("name_addresses", program,
                      input="".join(f"{address:x}\n" for address in range(start, start + size)))
    return {tuple(line.split("\t")[::3]) for line in result.stdout.splitlines()}, result.stderr


@pytest.mark.parametrize("linker", ["lld", "gold", "mold"])
def test_folded_functions_are_marked_and_aliases_are_not(user, build, linker):
    program = build("twins.c", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all")
    profile = user.record(program).profile
    folded = "(one of 2) not_called | really_hot"
    assert paths_to(profile, folded) == {("main", folded)}
    # mold makes a program's symbols local, so that a weak alias no longer shows as one.
    alias = "(one of 2) aliased | aliased_too" if linker == "mold" else "aliased"
    assert paths_to(profile, alias) == {("main", alias)}


def test_code_copied_over_its_mapping(anyone, build):
    profile = anyone.record(build("copied_code.c"), 100).profile
    assert paths_to(profile, "hot_leaf") == {("main", "copy_and_work", "hot_leaf")}


def test_library_copied_over_its_mapping(user, build):
    plugin = build("copied_code.c", "-shared", "-fPIC")
    profile = user.record(build("plugin_host.c"), plugin).profile
    assert paths_to(profile, "hot_leaf") == {("main", "plugin_run", "copy_and_work", "hot_leaf")}


def test_code_copied_before_attaching(root, build):
    with root.start(build("copied_code.c"), 60000) as target:
        try:
            target.stdout.readline()
            result = root.run(root.setae, "record", "-d", "0.2", "-p", target.pid)
        finally:
            target.kill()
    assert result.returncode == 0, result.stderr
    assert paths_to(root.profile(), "hot_leaf") == {("main", "copy_and_work", "hot_leaf")}


def test_go_without_dwarf_and_across_its_stack_switch(user, scratch):
    program = user.directory / "program"
    run("go", "build", "-ldflags=-w", "-o", program, WORKLOADS / "go_calls.go",
        env={**os.environ, "GOCACHE": str(scratch / "go-cache"), "GOTOOLCHAIN": "local"})
    profile = user.record(program).profile
    assert {path[0] for path in paths_to(profile, "c_hot")} == {"[truncated]"}
    run("strip", program)
    profile = user.record(program).profile
    # Go's own signal, by which it preempts, may cut a stack short.
    assert {path[-4:] for path in paths_to(profile, "main.inner") if path[-4] != "[truncated]"} == {
        ("main.main", "main.outer", "main.middle", "main.inner")}
    assert profile.time("main.main") > 0.9 * profile.time("main.inner")
    assert {frame.line for frame in frames(profile) if frame.function == "main.inner"} == {9}


def endless_symbol():
    """Each template argument holds the one before it twice."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)


@pytest.mark.parametrize("symbol, beside, name", [
    ("_Z8hot_leafI" + "3TagILi7EE" * 300 + "Evv", "", r"hot_leaf<(Tag<7>,? ){300}>\(\)"),
    (endless_symbol(), "", r"f\(A<int, int>, .*…"),
    ("_D3app6Parser4nextMFiZi", "", r"app\.Parser\.next\(int\)"),
    ("shapes__area__2", "__gnat_initialize", r"shapes\.area"),
    ("shapes__area", "", "shapes__area"),
], ids=["long C++", "endless", "D", "Ada", "C"])
def test_demangling(tmp_path, symbol, beside, name):
    source = f"void {symbol}(void) {{}} int {beside or 'other'}; int main(void) {{}}"
    run("gcc", "-xc", "-", "-o", tmp_path / "program", input=source)
    [(found,)], _ = names_in(tmp_path / "program", symbol)
    assert re.fullmatch(name, found), found[:200]


COMPILE = "-O2 -g -D_GNU_SOURCE -c $SOURCE -o a.o"
SECOND_UNIT = "-g -gsplit-dwarf -xc -c -o b.o - <<<'int second(int n) { return n; }'"


def packed(compiler, version, packer):
    return (f"{compiler} {COMPILE} -gsplit-dwarf -gdwarf-{version}; "
            f"{compiler} -gdwarf-{version} {SECOND_UNIT}; gcc b.o a.o -o program; "
            f"{packer} b.dwo a.dwo -o program.dwp; rm *.dwo")


FORMS = {
    "zstd": f"gcc {COMPILE}; gcc a.o -o program; objcopy --compress-debug-sections=zstd program",
    "zdebug": f"gcc {COMPILE}; gcc a.o -gz=zlib-gnu -o program",
    "dwo, compressed": f"gcc {COMPILE} -gsplit-dwarf; gcc a.o -o program; "
                       "objcopy --compress-debug-sections=zstd a.dwo",
    "dwo, with type units": f"gcc {COMPILE} -gsplit-dwarf -fdebug-types-section -gz=zlib-gnu; "
                            "gcc a.o -o program",
    "dwo, moved": f"mkdir old; cd old; gcc {COMPILE} -gsplit-dwarf; gcc a.o -o program; mv * ..",
    "in the object file": f"clang {COMPILE} -gsplit-dwarf=single; gcc a.o -o program",
    "dwp 4": packed("gcc", 4, "dwp"),
    "dwp 5": packed("clang", 5, "llvm-dwp"),
    "dwz 5": f"gcc {COMPILE}; gcc a.o -o program; cp program b; dwz -5 -m shared program b",
    "debug link": f"gcc {COMPILE}; gcc a.o -o program; objcopy --only-keep-debug program saved; "
                  "objcopy --strip-all --add-gnu-debuglink=saved program",
}
ENVIRONMENT = {"SOURCE": str(WORKLOADS / "call_shapes.c"), "PATH": "/usr/bin:/bin:/usr/sbin"}


@pytest.mark.parametrize("form", [form for form in FORMS if form != "debug link"])
def test_forms_of_debug_data(tmp_path, form):
    run("bash", "-ec", FORMS[form], cwd=tmp_path, env=ENVIRONMENT)
    names, problem = names_in(tmp_path / "program", "outer")
    assert ("outer", "inlined") in names and not problem


def test_split_unit_of_another_build_is_named_as_missing(tmp_path):
    script = f"gcc {COMPILE} -gsplit-dwarf; gcc a.o -o program; gcc {SECOND_UNIT}; mv b.dwo a.dwo"
    run("bash", "-ec", script, cwd=tmp_path, env=ENVIRONMENT)
    names, problem = names_in(tmp_path / "program", "outer")
    assert names == {("outer",)} and "a.dwo" in problem


@pytest.mark.parametrize("form", ["debug link", "dwp 5", "dwz 5"])
def test_debug_data_that_only_the_process_sees(root, tmp_path, form):
    if root.run("unshare", "-m", "true").returncode:
        pytest.skip("this machine allows no mount namespaces")
    run("bash", "-ec", FORMS[form], cwd=tmp_path, env=ENVIRONMENT)
    shutil.copytree(tmp_path, root.directory / "image")
    (root.directory / "inside").mkdir()
    script = "mount -t tmpfs none inside; cp image/* inside; inside/program"
    profile = root.record("unshare", "-m", "sh", "-ec", script).profile
    assert paths_to(profile, "leaf") == {("main", "outer", "inlined", "leaf")}
