"""Calls up and down, 30 deep, for so many ms, and adds up the jumps of its clock."""

import sys
import time

DEPTH = 10
LEAST_GAP_NS = 3000


class Clock:
    def __init__(self) -> None:
        self.last = time.perf_counter_ns()
        self.gaps = 0

    def read(self) -> None:
        now = time.perf_counter_ns()
        if now - self.last > LEAST_GAP_NS:
            self.gaps += now - self.last
        self.last = now


def third(clock: Clock, depth: int) -> None:
    if depth:
        first(clock, depth - 1)
    clock.read()


def second(clock: Clock, depth: int) -> None:
    clock.read()
    third(clock, depth)


def first(clock: Clock, depth: int) -> None:
    second(clock, depth)


def main(milliseconds: int) -> None:
    clock = Clock()
    start, cpu_start = clock.last, time.thread_time_ns()
    while clock.last < start + milliseconds * 1_000_000:
        first(clock, DEPTH - 1)
    cpu = time.thread_time_ns() - cpu_start
    print("cpu", cpu / 1e6)
    print("gaps", clock.gaps / 1e6)
    print("gaps_on_cpu", (clock.gaps - (clock.last - start - cpu)) / 1e6)


main(int(sys.argv[1]))
