"""Each function's time in each state, against what a program measures of itself."""

import contextlib
import os
import subprocess
import sys

from bench.profilers import NOBODY, ROOT, Lab, open_lab

sys.path.insert(0, str(ROOT / "tests"))
from support import truth  # noqa: E402
from support.profile import Profile  # noqa: E402
from support.running import measurements  # noqa: E402

SECONDS = "3"
AS_USER = ["--user", str(NOBODY)] if os.geteuid() == 0 else []
SETUPS: dict[str, list[str]] = {
    "root": [], "user": AS_USER, "timer": [*AS_USER, "--deny-perf"]}


def cell(lab: Lab, confinement: list[str], shape: str) -> tuple[str, bool]:
    with lab.room() as room:
        command = [lab.program("confine"), *confinement, lab.setae, "record", "-q", "--",
                   lab.program("self_timed"), shape, SECONDS]
        output = subprocess.run([str(word) for word in command], cwd=room, env={"HOME": str(room)},
                                check=True, text=True, stdout=subprocess.PIPE).stdout
        found = list(truth.misses(Profile(room / "profile.json.gz"), shape,
                                  measurements(output)))
    life = sum(miss.true for miss in found if miss.state in truth.STATES)
    worst = max(miss.error / miss.total for miss in found if miss.total > 0.05 * life)
    unknown = truth.unknown_share(found)
    is_met = unknown < 0.1 and all(miss.error <= miss.allowed for miss in found)
    figures = f"{worst:.1%} / {unknown:.1%} / {truth.estimated_share(found):.0%}"
    return figures + ("" if is_met else " MISSED"), is_met


def main() -> None:
    print("Truth: the worst error of a function, as a share of its state / time marked unknown\n"
          "  / time marked as estimated")
    setups = {name: how for name, how in SETUPS.items() if name != "root" or os.geteuid() == 0}
    missed = 0
    with open_lab() as lab:
        for machine, load in (("idle", contextlib.nullcontext), ("busy", truth.busy_machine)):
            print(f"  {machine + ' machine':<16}" + "".join(f"{name:<30}" for name in setups))
            with load():
                for shape in truth.SHAPES:
                    cells = [cell(lab, how, shape) for how in setups.values()]
                    missed += sum(not is_met for _, is_met in cells)
                    row = "".join(f"{text:<30}" for text, _ in cells)
                    print(f"  {shape:<16}{row}", flush=True)
    print(f"  target 3% with sampling error / 10%: {f'MISSED in {missed}' if missed else 'met'}")
