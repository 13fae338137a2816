"""What can be shown of aarch64 without such a machine."""

import json
import os
import re
import shlex
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.tools import BUILD, run, run_tool

COMPILER = "aarch64-linux-gnu-gcc"
LIBRARIES = "/usr/aarch64-linux-gnu"

Stack = namedtuple("Stack", "names is_whole addresses")

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64",
                                reason="the cross-compiler's packages are those for x86-64")


def test_code_that_knows_the_processor_compiles(tmp_path):
    def knows_processor(path):
        return "/src/" in path and (re.search("/src/(common/wire|program)/", path)
                                    or re.search("aarch64|x86_64|SYS_", Path(path).read_text()))

    def cross_compile(entry):
        flags = [word for word in shlex.split(entry["command"]) if word[:2] in ("-D", "-I", "-W")]
        # The headers of the recorder's libraries are the same for both processors.
        system = re.findall(r"-isystem \S+", entry["command"])
        output = tmp_path / entry["file"].replace("/", "_")
        run(COMPILER, "-std=gnu11", "-Werror", *flags, *" ".join(system).split(), "-idirafter",
            "/usr/include", "-c", entry["file"], "-o", output)

    entries = {entry["file"]: entry
               for entry in json.loads((BUILD / "compile_commands.json").read_text())}
    chosen = [entry for path, entry in entries.items() if knows_processor(path)]
    assert any(entry["file"].endswith("cpu_aarch64.c") for entry in chosen)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(cross_compile, chosen))


def unwind_dump(directory):
    """Pairs of stacks, with all registers and with sp and pc alone. Addresses are leaf first."""
    starts = {}
    for line in reversed((directory / "maps").read_text().splitlines()):
        starts[line.split()[-1]] = int(line.split("-")[0], 16)
    stacks = []
    for line in run_tool("unwind_dump", "maps", "stacks", cwd=directory).stdout.splitlines():
        names, *frames = line.split("\t")
        addresses = [starts[path] + int(offset) for path, offset in map(str.split, frames)]
        stacks.append(Stack(names.split(";")[:-1], "[truncated]" not in names, addresses[::-1]))
    return list(zip(stacks[::2], stacks[1::2]))


@pytest.mark.parametrize("flags", [
    ["-fomit-frame-pointer"], ["-no-pie", "-O0"], ["-static", "-mbranch-protection=standard"],
], ids=" ".join)
def test_stacks_match_libgcc(build, tmp_path, flags):
    # glibc 2.36's table for its lazy binder misses the 16 bytes that the PLT pushes.
    program = build("dump_stacks.c", *flags, "-Wl,-z,now", compiler=COMPILER)
    # With one instruction to a block, a signal can come between any two.
    one_by_one = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}
    output = run("qemu-aarch64", "-L", LIBRARIES, program, cwd=tmp_path,
                 env={**os.environ, **one_by_one}).stdout
    truths = [[int(word, 16) for word in line.split()] for line in output.splitlines()]
    pairs = unwind_dump(tmp_path)
    assert len(pairs) == len(truths) == 400

    for (stack, blind), truth in zip(pairs, truths):
        assert stack.is_whole and stack.names[0] == "_start" and "main" in stack.names, stack
        # Setae points into the call, and libgcc past it. libgcc cannot leave a PLT stub.
        rounded = [(address + 1) & ~3 for address in stack.addresses]
        assert rounded == truth or stack.names[-1].endswith("@plt") or len(truth) == 1, stack
        assert blind.addresses == stack.addresses[:len(blind.addresses)], (stack, blind)
        assert not blind.is_whole or blind == stack

    seen = {name for stack, _ in pairs for name in stack.names}
    assert {"leaf", "compare_in_variable_frame", "sort_in_handler", "return_from_signal"} <= seen
    assert any(blind.is_whole for _, blind in pairs)
