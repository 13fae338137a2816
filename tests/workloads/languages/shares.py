"""Times its own phases: two loops, a callback from C, native work, and a sleep."""

import time
import zlib


def spin(seconds):
    end = time.thread_time() + seconds
    # Seldom by the CPU clock: its readings can keep a thread on a busy machine from every tick.
    while (left := end - time.thread_time()) > 0:
        until = time.monotonic() + left
        while time.monotonic() < until:
            for _ in range(5000):  # the hot line
                pass


def heavy():
    spin(0.4)


class Parser:
    def parse(self):
        spin(0.2)


def größe(item):
    spin(0.1)
    return item


def sort_by_key():
    sorted([1, 2], key=größe)


def compress():
    data = bytes(range(256)) * 4000
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        zlib.compress(data)


def nap():
    time.sleep(0.2)  # the sleeping line


def main():
    for phase in (heavy, Parser().parse, sort_by_key, compress, nap):
        start = time.thread_time()
        phase()
        print(phase.__name__, 1000 * (time.thread_time() - start))


main()
