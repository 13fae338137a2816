"""What the libraries export and need."""

import os
import re
from pathlib import Path

import pytest

from support.running import ROOT
from support.tools import run

BUILD = Path(os.environ.get("SETAE_BUILD", ROOT / "build"))

# All that the signal handler's folder may use from outside it. The pthread calls are made only
# outside the handler, or for a key whose slot is preallocated.
HANDLER_ALLOWLIST = {"__sigaction", "clock_gettime", "getauxval", "memcpy", "memset",
                     "pthread_self", "pthread_key_create", "pthread_setspecific", "_r_debug",
                     "_dl_debug_addr", "_DYNAMIC", "_GLOBAL_OFFSET_TABLE_"}


def symbols(*arguments):
    lines = run("nm", "--format=just-symbols", *arguments).stdout.split()
    return {name.split("@")[0] for name in lines}


def declared():
    header = (ROOT / "include" / "setae.h").read_text()
    return set(re.findall(r"^SETAE_CALL_ [^(;]*?\b(setae_\w+)(?:\(|;| __attr)", header, re.M))


def test_the_libraries_export_the_header_and_nothing_else():
    assert len(declared()) > 20
    assert symbols("-D", "--defined-only", BUILD / "lib/libsetae.so") == {"SETAE_0.1", *declared()}
    assert symbols("-g", "--defined-only", BUILD / "lib/libsetae.a") == declared()


def test_the_preload_library_exports_its_hooks_and_nothing_else():
    hooks = set(re.findall(r"\bX\((\w+)\)", (ROOT / "src/program/preload/hooks.h").read_text()))
    exported = symbols("-D", "--defined-only", BUILD / "lib/libsetae-preload.so")
    assert exported == {"setae_preloaded_calls_1_", "dl_iterate_phdr", *hooks,
                        "fopen", "fdopen", "freopen", "tmpfile"}
    assert "dlopen" not in exported


@pytest.mark.parametrize("name", ["libsetae.so", "libsetae-preload.so"])
def test_they_need_only_libc_and_bind_nothing_lazily(name):
    dynamic = run("readelf", "-d", BUILD / "lib" / name).stdout
    needed = re.findall(r"NEEDED.*\[(.*)\]", dynamic)
    assert [library for library in needed if not library.startswith("ld-linux")] == ["libc.so.6"]
    assert "BIND_NOW" in dynamic
    assert "__tls_get_addr" not in symbols("-D", BUILD / "lib" / name)


def test_the_preload_library_needs_no_recent_symbol_version():
    needs = run("readelf", "--version-info", BUILD / "lib/libsetae-preload.so").stdout
    oldest = {"GLIBC_2.2.5", "GLIBC_2.3", "GLIBC_2.3.2", "GLIBC_2.17"}
    if os.uname().machine == "x86_64":  # the first version for aarch64
        oldest.remove("GLIBC_2.17")
    assert set() < set(re.findall(r"Name: (\S+)", needs)) <= oldest


def test_the_handler_reaches_only_the_allowlist():
    objects = list(BUILD.glob("src/program/library/CMakeFiles/setae_safe.dir/**/*.o"))
    assert len(objects) >= len(list(ROOT.glob("src/program/runtime/safe/*.c"))) > 0
    outside = symbols("-u", *objects) - symbols("--defined-only", *objects)
    assert outside <= HANDLER_ALLOWLIST


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the cross-compiler is for x86-64")
def test_the_runtime_builds_for_aarch64_and_runs_idle(tmp_path):
    source = ROOT / "src"
    parts = [path for folder in ("program", "common/wire")
             for path in source.glob(f"{folder}/**/*.c")
             if path.name not in ("entry.c", "any_libc.c")]
    run("aarch64-linux-gnu-gcc", "-Wall", "-Wextra", "-Werror", "-Wno-missing-field-initializers",
        "-D_GNU_SOURCE", '-DSETAE_BINDIR_FROM_LIBDIR="."', f"-I{source}", f"-I{ROOT / 'include'}",
        f"-I{ROOT / 'tests/workloads'}", *parts, ROOT / "tests/workloads/library/markers.c",
        "-o", tmp_path / "markers")
    output = run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", tmp_path / "markers").stdout
    assert "child" in output
