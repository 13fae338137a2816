"""For tests that a program runs under Setae as it does alone."""

import os
import shutil

import pytest


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def compare(engine, *command, status=0, **options):
    """Returns the profile."""
    setup, flags = engine
    alone = setup.run(*command, **options)
    assert alone.returncode == status, alone.stdout + alone.stderr
    recording = setup.record(*command, options=flags, status=status, **options)
    assert outcome(recording.result) == outcome(alone)
    return recording.profile


def hazard(build, source, *flags, **options):
    return build(f"hazards/{source}", "-Wl,-z,now", *flags, **options)


def sampled(profile):
    return sum(profile.time(name, "running") for name in ("sampled_work", "sampled_work()")) > 30


def plain_program(build, kind, directory):
    """It prints a line and exits with 4."""
    if kind == "setuid":
        if os.geteuid() != 0:
            pytest.skip("only root can make a program setuid to another user")
        program = shutil.copy(hazard(build, "plain.c"), directory)
        os.chown(program, 1, 1)
        os.chmod(program, 0o4755)
        return program
    if kind == "32-bit":
        if os.uname().machine != "x86_64":
            pytest.skip("32-bit programs are tested on x86-64")
        # Without gcc's own 32-bit files, whose package conflicts with the cross-compiler's.
        return hazard(build, "plain.c", "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu",
                      "-nostdlib", "/usr/lib32/Scrt1.o", "/usr/lib32/crti.o", "-L/usr/lib32", "-lc",
                      "/usr/lib32/crtn.o")
    if kind == "musl":
        return hazard(build, "plain.c", compiler="musl-gcc")
    if kind == "asan":
        return hazard(build, "plain.c", "-fsanitize=address")
    return hazard(build, "plain.c", "-static")
