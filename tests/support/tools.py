"""The programs under tests/tools, each of which reaches one stage of the recorder alone."""

import os
import subprocess
from pathlib import Path

from support.running import ROOT, TIMEOUT

BUILD = Path(os.environ.get("SETAE_BUILD", ROOT / "build"))


def run(*command, timeout=TIMEOUT, **options):
    """Runs a command that must succeed."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="replace", timeout=timeout, **options)
    assert result.returncode == 0, (command, result.stdout[-2000:], result.stderr[-2000:])
    return result


def run_tool(name, *arguments, **options):
    return run(BUILD / "tests" / name, *arguments, **options)
