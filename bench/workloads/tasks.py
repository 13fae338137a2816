"""`tasks.py processes|threads [FUNCTION TIMES]`: a pool's work, with one function made faster."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor


def rounds_of(function: str, usual: int) -> int:
    return int(usual / float(sys.argv[3])) if sys.argv[2:3] == [function] else usual


def load() -> int:
    total = 0
    for number in range(rounds_of("load", 3_000_000)):
        total += number % 7
    return total


def crunch(seed: int) -> int:
    for number in range(rounds_of("crunch", 600_000)):
        seed = (seed * 31 + number) % 1009
    return seed


def fetch(seed: int) -> int:
    time.sleep(rounds_of("fetch", 30) / 1000)
    return seed


def task(seed: int) -> int:
    return crunch(fetch(seed))


if __name__ == "__main__":
    load()
    with (ProcessPoolExecutor if sys.argv[1] == "processes" else ThreadPoolExecutor)(2) as pool:
        sum(pool.map(task, range(24)))
