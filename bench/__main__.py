"""`make bench`: runs the named parts, or all but the ten-minute soak."""

import sys
from collections.abc import Callable

from bench import allocations, library, overhead, reading, scale

PARTS: dict[str, Callable[[], None]] = {
    "sample": overhead.per_sample,
    "compile": overhead.compile_run,
    "ping-pong": overhead.ping_pong,
    "churn": overhead.churn,
    "start": overhead.start_up,
    "idle": overhead.idle_threads,
    "scale": scale.ten_times,
    "memory": scale.memory,
    "allocations": allocations.main,
    "library": library.main,
    "reading": reading.main,
    "soak": scale.soak,
}


def main() -> None:
    names = sys.argv[1:] or [name for name in PARTS if name != "soak"]
    for name in names:
        if name not in PARTS:
            sys.exit(f"no part is called {name!r}: choose from {', '.join(PARTS)}")
    for name in names:
        PARTS[name]()
        print(flush=True)


main()
