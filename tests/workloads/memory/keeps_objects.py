"""Two functions keep what they make, and a third nothing. With an argument, prints the truth."""

import os
import sys
import tracemalloc

kept = []


def small():
    for i in range(5000):
        kept.append((bytes(300), i))


def large():
    grown, piece = bytearray(), bytes(20000)
    for _ in range(30):
        grown += piece
    kept.append(grown)
    for _ in range(500):
        kept.append(bytes(2000))


def churn():
    for i in range(5000):
        len(b"y" * 300 + b"%d" % i)


if sys.argv[1:]:
    tracemalloc.start()
truth = {small: 0, large: 0, churn: 0}
for _ in range(20):
    for function in truth:
        before = tracemalloc.get_traced_memory()[0]
        function()
        truth[function] += tracemalloc.get_traced_memory()[0] - before
for function, size in truth.items():
    print(function.__name__, size, flush=True)
os._exit(0)
