"""
CPython's own tests give the same results when recorded. They take minutes, so this file's name
keeps it out of `make test`, and `make test-runtimes` names it.
"""

import contextlib
import os
import signal
import sys
from xml.etree import ElementTree

import pytest

from support.languages import script_functions
from support.tools import run

PATIENCE = 900


@pytest.fixture(scope="module")
def suite(scratch):
    """The Python that goes with the tests, unpacked: installing them may upgrade the system's."""
    name = f"python3.{sys.version_info.minor}"
    packages = [f"lib{name}-{part}" for part in ("testsuite", "stdlib", "minimal")]
    run("apt-get", "download", f"{name}-minimal", *packages, cwd=scratch)
    for package in scratch.glob("*python3*.deb"):
        run("dpkg-deb", "--extract", package, scratch / "suite")
    return scratch / "suite" / "usr" / "bin" / name


def outcomes(setup, suite, module, *prefix):
    """For each test, nothing if it passed, or else "skipped", "failure" or "error"."""
    command = [*prefix, suite, "-m", "test", "--junit-xml", "results.xml", module]
    with setup.start(*command, start_new_session=True) as tests:
        try:
            tests.communicate(timeout=PATIENCE)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(tests.pid, signal.SIGKILL)
    results = setup.directory / "results.xml"
    cases = list(ElementTree.parse(results).iter("testcase"))
    results.unlink()
    return {case.get("name"): {part.tag for part in case} & {"skipped", "failure", "error"}
            for case in cases}


@pytest.mark.parametrize("module", ["test_signal", "test_threading", "test_subprocess",
                                    "test_generators", "test_asyncio"])
def test_the_results_are_the_same(denied, suite, module):
    alone = outcomes(denied, suite, module)
    assert sum(not outcome for outcome in alone.values()) > 20
    assert outcomes(denied, suite, module, denied.setae, "record", "-q", "--") == alone
    assert "TestCase.run" in script_functions(denied.profile())
