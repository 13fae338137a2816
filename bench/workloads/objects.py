"""Does little but make small objects, and keeps a few. With an argument, under tracemalloc."""

import sys
import tracemalloc

if sys.argv[1:]:
    tracemalloc.start()
kept = []
for _ in range(1500):
    rows = [(f"row {i}", b"x" * 100 + b"%d" % i) for i in range(1500)]
    kept += rows[:100]
