"""`tasks.py processes|threads [FUNCTION TIMES]`: a pool's work, with one function made faster."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor


def seconds_of(function: str, usual: float) -> float:
    return usual / float(sys.argv[3]) if sys.argv[2:3] == [function] else usual


def load() -> int:
    """By the clock, since the speed of a shared machine drifts."""
    total, end = 0, time.thread_time() + seconds_of("load", 0.15)
    while time.thread_time() < end:
        total += sum(range(2000))
    return total


def crunch(seed: int) -> int:
    end = time.thread_time() + seconds_of("crunch", 0.037)
    while time.thread_time() < end:
        seed = sum(range(seed, 3000)) % 1009
    return seed


def fetch(seed: int) -> int:
    time.sleep(seconds_of("fetch", 0.03))
    return seed


def task(seed: int) -> int:
    return crunch(fetch(seed))


if __name__ == "__main__":
    load()
    with (ProcessPoolExecutor if sys.argv[1] == "processes" else ThreadPoolExecutor)(2) as pool:
        sum(pool.map(task, range(24)))
