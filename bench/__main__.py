"""`make bench`: runs the named parts, or all but the soaks.

"segments:120" gives seconds, and "advice:spin:root" chooses programs and set-ups."""

import sys
from collections.abc import Callable

from bench import (
    advice,
    allocations,
    builds,
    continuous,
    files,
    gate,
    hooks,
    languages,
    library,
    overhead,
    reading,
    scale,
    truth,
)

PARTS: dict[str, Callable[..., None]] = {
    "sample": overhead.per_sample,
    "compile": overhead.compile_run,
    "stages": overhead.stages,
    "ping-pong": overhead.ping_pong,
    "churn": overhead.churn,
    "start": overhead.start_up,
    "idle": overhead.idle_threads,
    "scale": scale.ten_times,
    "memory": scale.memory,
    "allocations": allocations.main,
    "python-objects": allocations.python,
    "python": languages.python,
    "python-stacks": languages.impossible_stacks,
    "java": languages.java,
    "node": languages.node,
    "hooks": hooks.main,
    "truth": truth.main,
    "advice": advice.main,
    "gate": gate.main,
    "files": files.main,
    "library": library.main,
    "reading": reading.main,
    "builds": builds.main,
    "soak": scale.soak,
    "segments": continuous.soak,
}
SOAKS = ("soak", "segments")


def main() -> None:
    words = sys.argv[1:] or [name for name in PARTS if name not in SOAKS]
    for name, _, seconds in (word.partition(":") for word in words):
        if name not in PARTS:
            sys.exit(f"no part is called {name!r}: choose from {', '.join(PARTS)}")
        if seconds and name != "advice" and not (
                name in SOAKS and seconds.isdigit() and int(seconds) >= 20):
            sys.exit(f"only {' and '.join(SOAKS)} take a length, of 20 seconds or more")
    for name, *choices in (word.split(":") for word in words):
        PARTS[name](*(map(int, choices) if name in SOAKS else choices))
        print(flush=True)


main()
