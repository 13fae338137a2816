"""An installed tree works outside the checkout, after it has been moved."""

import dataclasses
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from support.running import ROOT, WORKLOADS
from support.tools import BUILD, run

CONSUMER_PROJECT = f"""
cmake_minimum_required(VERSION 3.18)
project(consumer C)
find_package(setae 0.1 REQUIRED)
foreach(library setae setae_static)
  add_executable(with_${{library}} {WORKLOADS / "installed.c"})
  target_link_libraries(with_${{library}} setae::${{library}})
endforeach()
"""


def install_from_package(work):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", work)
    [package] = work.glob("setae_*.deb")
    assert "libdw1" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, work / "root")
    return work / "root" / "usr"


def install_from_clone(work):
    if not (ROOT / ".git").exists():
        pytest.skip("the sources are not a git checkout")
    run("git", "clone", "--quiet", ROOT, work / "clone")
    # Not optimised, to save time. An outer make's settings are not for this one.
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "BUILD")}
    run("make", "-C", work / "clone", "install", f"PREFIX={work / 'prefix'}",
        "CMAKE_FLAGS=-DCMAKE_BUILD_TYPE=None -DSETAE_TESTS=OFF", env=environment, timeout=600)
    return work / "prefix"


@pytest.fixture(scope="module", params=[install_from_package, install_from_clone])
def tree(request, scratch):
    with tempfile.TemporaryDirectory() as work:
        return Path(shutil.move(request.param(Path(work)), scratch / request.param.__name__))


def test_program_built_with_pkg_config_is_recorded(tree, denied):
    flags = run("pkg-config", "--cflags", "--libs", "setae",
                env={**os.environ, "PKG_CONFIG_PATH": str(tree / "lib" / "pkgconfig")}).stdout
    program = denied.directory / "program"
    run("gcc", "-O2", WORKLOADS / "installed.c", "-o", program, *flags.split(),
        f"-Wl,-rpath,{tree / 'lib'}")
    assert re.search(r"NEEDED.*\[libsetae\.so\.\d+\]", run("readelf", "-d", program).stdout)
    installed = dataclasses.replace(denied, setae=tree / "bin" / "setae")
    assert installed.record(program).profile.time("labelled", "running") > 0
    assert installed.report()["processes"][0]["name"] == "program"
    assert installed.run(installed.setae, "view", "--help").returncode == 0


def test_program_built_with_cmake_records_itself(tree, denied):
    (denied.directory / "CMakeLists.txt").write_text(CONSUMER_PROJECT)
    run("cmake", "-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={tree}", cwd=denied.directory)
    run("cmake", "--build", "out", cwd=denied.directory)
    # A static library cannot tell where it came from, so it looks for the recorder on PATH.
    for name, path in (("with_setae", "/usr/bin"), ("with_setae_static", tree / "bin")):
        settings = {"SETAE_STARTUP": "1", "SETAE_SHUTDOWN": f"{name}.json", "PATH": str(path)}
        result = denied.run(denied.directory / "out" / name, env=settings)
        assert result.returncode == 0, result.stderr
        assert denied.profile(f"{name}.json").time("labelled", "running") > 0


def commands(setae):
    listing = run(setae, "--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def options(setae, command):
    return set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", run(setae, command, "--help").stdout))


def test_man_pages_cover_every_command_and_option(tree):
    setae = tree / "bin" / "setae"
    assert "record" in commands(setae)
    for command in commands(setae):
        page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou",
                   tree / "share" / "man" / "man1" / f"setae-{command}.1")
        assert page.stderr == "" and "EXAMPLES" in page.stdout, command
        listed = re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", page.stdout)
        assert {"--help"} <= options(setae, command) <= set(listed)


def complete(setae, line):
    words = re.findall(r"=|[^ =]+", line) + [""] * line.endswith(" ")
    script = f'''. {ROOT}/packaging/completion.bash; COMP_WORDS=("$0" "$@"); COMP_CWORD=$#
                 _setae "$0"; echo "${{COMPREPLY[@]}}"'''
    return set(run("bash", "-c", script, setae, *words).stdout.split())


def test_completion(setae):
    assert complete(setae, " ") == {*commands(setae), "--help", "--version"}
    for command in commands(setae):
        assert complete(setae, f"{command} --") == options(setae, command)
    assert complete(setae, "record --engine ") == {"auto", "perf", "timer"}
    assert complete(setae, "record --engine=t") == {"timer"}
    assert complete(setae, "convert -f ") >= {"firefox", "pprof", "svg"}
    assert complete(setae, "merge -f ") == complete(setae, "convert -f ")
    assert complete(setae, "merge --align ") == {"clock", "start"}
    assert complete(setae, "report -s running,un") == {"running,unknown"}
    assert str(os.getpid()) in complete(setae, "record -p ")
    assert "sqlite3" in complete(setae, "record -F 99 -- sqli")
    assert complete(setae, "ctl 1 s") == {"start", "stop", "status", "save"}
    # Left to the shell, which offers files.
    assert complete(setae, "record -o ") == complete(setae, "record make -") == set()
