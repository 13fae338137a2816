"""Names, files and lines: from wherever they are kept, and never from the wrong build."""

import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.frames import frames, frames_of, paths_to
from support.running import WORKLOADS
from support.tools import run, run_tool


def marked_line(source, mark):
    lines = (WORKLOADS / source).read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if f"line: {mark} " in line)


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


def move_under_build_id(file, directory):
    digits = build_id(file)
    os.renames(file, directory / ".build-id" / digits[:2] / f"{digits[2:]}.debug")


def function_names(profile):
    return {frame.function for frame in frames(profile)}


def section_place(program, name):
    """Its offset and size in the file."""
    row = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)",
                    run("readelf", "-SW", program).stdout)
    return int(row[1], 16), int(row[2], 16)


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.fixture
def stripped(user, build):
    """`program` has no symbols, and the user's directory has them in `saved.debug`."""
    built = build("one_function.c")
    run("objcopy", "--only-keep-debug", built, user.directory / "saved.debug")
    run("objcopy", "--strip-all", built, user.directory / "program")
    return user.directory / "program"


def assert_has_debug_data(profile):
    assert paths_to(profile, "work") == {("main", "work")}
    assert {frame.file for frame in frames_of(profile, "work")} == {
        str(WORKLOADS / "one_function.c")}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-gdwarf-4"]), ("gcc", ["-gz"]), ("gcc", ["-flto"]),
    ("gcc", ["-gsplit-dwarf"]), ("clang", []),
], ids=str)
def test_library_file_line_and_inlined_call(user, build, compiler, flags):
    profile = user.record(build("call_shapes.c", *flags, compiler=compiler)).profile
    for function, depth in (("outer", 0), ("inlined", 1), ("leaf", 0)):
        expected = (function, "call_shapes", str(WORKLOADS / "call_shapes.c"),
                    marked_line("call_shapes.c", function), depth)
        assert expected in frames_of(profile, function)


def test_debug_data_shared_by_dwz(user, build):
    copies = [shutil.copy(build("call_shapes.c"), user.directory / name) for name in "ab"]
    run("dwz", "-m", user.directory / "shared.debug", *copies)
    assert ".gnu_debugaltlink" in run("readelf", "-SW", copies[0]).stdout
    with_inlined_call = {("main", "outer", "inlined", "leaf")}
    assert paths_to(user.record(copies[0]).profile, "leaf") == with_inlined_call

    move_under_build_id(user.directory / "shared.debug", user.directory / "debug")
    assert "dwz moved a part of it to is missing" in user.record(copies[0]).result.stderr
    profile = user.record(copies[0], env={"SETAE_DEBUG_PATH": "debug"}).profile
    assert paths_to(profile, "leaf") == with_inlined_call


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_lines_of_every_instruction_match_addr2line(build, compiler):
    program = build("names.cc", "-gdwarf-4", compiler=compiler)
    functions = [line.split()[:2] for line in run("nm", "-S", program).stdout.splitlines()
                 if re.match(r"\w+ \w+ [tTW] (?!_start)", line)]
    addresses = sorted({int(start, 16) + offset for start, size in functions
                        for offset in range(int(size, 16))})
    text = "".join(f"{address:x}\n" for address in addresses)
    ours = run_tool("name_addresses", program, input=text).stdout.splitlines()
    theirs = re.split(r"(?m)^0x\w+\n", run("addr2line", "-ai", "-e", program, input=text).stdout)
    assert len(ours) == len(theirs[1:]) == len(addresses) > 1000
    for address, our, their in zip(addresses, ours, theirs[1:]):
        expected = [int(n or 0) for n in re.findall(r"(?m):(?:(\d+)|\?)(?: \(.*)?$", their)]
        assert [int(line) for line in our.split("\t")[2::3]] == expected[::-1], hex(address)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_plt_stubs_are_named(build, linker):
    program = build("stepped.c", f"-fuse-ld={linker}")
    code = run("objdump", "-d", "--disassemble=main", program).stdout
    targets = sorted(re.findall(r"\t(?:call|bl)\s+(\w+) <", code), key=lambda a: int(a, 16))
    named = run_tool("name_addresses", program, input="\n".join(targets)).stdout
    assert {"raise@plt", "qsort@plt"} <= {line.split("\t")[0] for line in named.splitlines()}


def test_cpp_names(user, build):
    profile = user.record(build("names.cc")).profile
    fill = "shapes::Grid<long>::fill(char const*) const"
    assert paths_to(profile, fill) == {
        ("main", "shapes::draw(int)", "shapes::Grid<long>::visit(long)", fill)}
    assert paths_to(profile, "shapes::draw(double)") == {("main", "shapes::draw(double)")}


@pytest.mark.parametrize("flags, name", [
    ([], r"<?names::geometry::Circle>?::spin"),
    (["-C", "symbol-mangling-version=v0"], r"<names::geometry::Circle>::spin"),
], ids=["default", "v0"])
def test_rust_names(user, flags, name):
    program = user.directory / "names"
    run("/usr/bin/rustc", "-O", *flags, "-C", "strip=debuginfo", WORKLOADS / "names.rs", "-o",
        program)
    profile = user.record(program).profile
    [spin] = [found for found in function_names(profile) if re.fullmatch(name, found)]
    assert {path[-2] for path in paths_to(profile, spin)} == {"names::main"}


def test_stripped_code_is_grouped_by_function(ordinary, build):
    built = build("one_function.c", "-rdynamic", "-fno-toplevel-reorder")
    run("objcopy", "--strip-all", built, ordinary.directory / "program")
    start = int(re.search(r"(\w+) t work", run("nm", built).stdout)[1], 16)
    recording = ordinary.record("./program")
    name = f"program+{start:#x}"
    assert paths_to(recording.profile, name) == {("main", name)}
    assert recording.profile.time(name, "running") > 0.8 * recording.truth["cpu"]
    assert "no names" not in recording.result.stderr


def test_debug_file_by_build_id(user, stripped):
    move_under_build_id(user.directory / "saved.debug", user.directory / "debug")
    places = f"/nonexistent:{user.directory / 'debug'}"
    assert_has_debug_data(user.record(stripped, env={"SETAE_DEBUG_PATH": places}).profile)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build id", "checksum"])
def test_debug_link_is_followed_only_to_the_same_build(user, build, flags):
    program, debug = user.directory / "program", user.directory / ".debug" / "program.debug"
    debug.parent.mkdir()
    run("objcopy", "--only-keep-debug", build("one_function.c", *flags), debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", build("one_function.c", *flags),
        program)
    assert_has_debug_data(user.record(program).profile)

    run("objcopy", "--only-keep-debug", build("one_function.c", *flags, "-DWORK=other"), debug)
    assert not {"work", "other", "main"} & function_names(user.record(program).profile)


def test_symbols_compressed_into_the_binary(user, stripped):
    run("objcopy", "--strip-debug", "saved.debug", "symbols", cwd=user.directory)
    run("xz", "symbols", cwd=user.directory)
    run("objcopy", "--add-section", ".gnu_debugdata=symbols.xz", stripped, cwd=user.directory)
    assert paths_to(user.record(stripped).profile, "work") == {("main", "work")}


@pytest.fixture
def debuginfod(user, stripped):
    """A server on loopback that has the one debug file, and notes what it is asked for."""
    wanted = f"/buildid/{build_id(stripped)}/debuginfo"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            body = (user.directory / "saved.debug").read_bytes() if self.path == wanted else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.wanted = [], wanted
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_debuginfod_is_used_only_when_asked(user, stripped, debuginfod):
    asked = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{debuginfod.server_port}"}
    assert_has_debug_data(user.record(stripped, env=asked).profile)
    assert debuginfod.wanted in debuginfod.requests
    # The client's cache has the file now, so the names would show if it were called at all.
    assert "work" not in function_names(user.record(stripped).profile)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build id", "none"])
def test_program_rebuilt_and_deleted_during_the_run(anyone, build, flags):
    old, new = (build("one_function.c", *flags, f"-DWORK={name}") for name in ("old", "new"))
    script = f"cp {old} program; ./program; rm program; cp {new} program; ./program; rm program"
    profile = anyone.record("sh", "-ec", script).profile
    runs = sorted((t for t in profile.threads if t.name == "program"), key=lambda t: t.start)
    assert [(t.time("old") > 0, t.time("new") > 0) for t in runs] == [(True, False), (False, True)]


@pytest.mark.parametrize("name, flags", [("user", []),
                                         ("denied", ["-Wl,--build-id=none,--hash-style=sysv"])])
def test_a_library_that_is_deleted_at_once_keeps_its_exported_names(make_setup, build, name, flags):
    ordinary = make_setup(name)
    library = shutil.copy(build("plugin.c", "-shared", "-fPIC", *flags), ordinary.directory)
    profile = ordinary.record(build("unpacks_library.c"), library).profile
    assert ("main", "plugin_run") in paths_to(profile, "plugin_run")
    assert profile.time("plugin_run", "running") > 0.5 * profile.time(state="running")


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build id", "none"])
def test_program_overwritten_in_place_gets_no_wrong_names(ordinary, build, flags):
    old, new = (build("one_function.c", *flags, f"-DWORK={name}") for name in ("old", "new"))
    script = f"cp {old} program; ./program; cat {new} >program; ./program"
    recording = ordinary.record("sh", "-ec", script)
    first, second = sorted((t for t in recording.profile.threads if t.name == "program"),
                           key=lambda t: t.start)
    assert first.time("new") == 0 and second.time("new") > 0
    assert first.time("old") > 0 or "no names for" in recording.result.stderr
    assert first.time("[truncated]") < 0.1 * first.time(state="running")


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line", ".debug_str"])
def test_corrupt_dwarf_leaves_the_symbol_table(user, build, section):
    program = shutil.copy(build("one_function.c"), user.directory / "program")
    offset, size = section_place(program, section)
    overwrite(program, offset, b"\xee" * size)
    assert paths_to(user.record(program).profile, "work") == {("main", "work")}


def test_corrupt_section_headers_cost_only_names(user, build):
    program = shutil.copy(build("one_function.c"), user.directory / "program")
    start = int.from_bytes(program.read_bytes()[40:48], "little")
    overwrite(program, start, b"\xee" * (program.stat().st_size - start))
    recording = user.record(program)
    assert f"no names for {program}: its section headers are corrupt" in recording.result.stderr
    assert recording.profile.time("__libc_start_main", "running") > 0.8 * recording.truth["cpu"]


def test_kernel_names_with_and_without_the_cache(root, build):
    with open("/proc/kallsyms") as symbols:
        if not any(int(line.split()[0], 16) for line in symbols):
            pytest.skip("this kernel hides its addresses from root too")
    cache = root.directory / "setae" / "kernel-symbols-2"
    for state in ("absent", "present", "corrupt"):
        if state == "corrupt":
            os.truncate(cache, 100)
        profile = root.record(build("reads_zeros.c"),
                              env={"XDG_CACHE_HOME": str(root.directory)}).profile
        paths = paths_to(profile, "read_zero") | paths_to(profile, "read_iter_zero")
        assert paths and all("[kernel]" in path and "vfs_read" in path for path in paths), state
        assert cache.stat().st_mode & 0o777 == 0o600 and cache.stat().st_size > 100


def test_cached_debug_data_is_checked_and_bounded(tmp_path):
    source, program, cache = tmp_path / "many.c", tmp_path / "many", tmp_path / "setae"
    source.write_text("".join(f"struct s{n} {{ int a, b, c, d; }} v{n};\n" for n in range(5000))
                      + "int main(void) { return 0; }\n")
    run("gcc", "-g", "-gz", source, "-o", program)
    address = re.search(r"(\w+) T main", run("nm", program).stdout)[1]
    cache.mkdir()
    for age in (1, 2):
        (cache / f"old{age}").touch()
        os.truncate(cache / f"old{age}", 64 << 20)
        os.utime(cache / f"old{age}", (0, 1000 - age))

    def name_main():
        result = run_tool("name_addresses", program, input=address,
                          env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)})
        assert result.stdout == f"main\t{source}\t5001\n"
        section = max(cache.glob("section-*"), key=os.path.getsize)
        return section, section.stat().st_ino

    section, inode = name_main()
    assert [path.name for path in cache.glob("old*")] == ["old1"]
    assert name_main() == (section, inode)
    overwrite(section, 0, b"\xee" * 1000)
    assert name_main() != (section, inode)
