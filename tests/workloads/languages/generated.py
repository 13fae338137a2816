"""Runs functions that take each other's place in memory, in a child, which is then killed."""

import os
import signal
import time

SOURCE = """
def made_{0}():
    end = time.thread_time() + 0.012
    while time.thread_time() < end:
        for _ in range(2000):
            pass
"""


def run(name):
    space = {"time": time}
    exec(compile(SOURCE.format(name), f"<{name}>", "exec"), space)
    space.pop("made_" + name)()


def even():
    run("even")


def oddd():
    run("oddd")


def recurse(depth):
    return recurse(depth - 1) if depth else run("deep")


if os.fork() == 0:
    for _ in range(10):
        even()
        oddd()
        recurse(300)
    os.kill(os.getpid(), signal.SIGKILL)
os.wait()
