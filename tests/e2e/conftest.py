"""
The set-ups: `root` and `user` have perf events; `denied` is an ordinary user without them. A test
takes one by name, or all three through `anyone`, or the first two through `perf_setup`.
"""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.reading import Reader
from support.running import NOBODY, ROOT, Builder, Setup


@pytest.fixture(scope="session")
def scratch():
    """Unlike pytest's own temporary directories, an ordinary user can enter this one."""
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="setae-test-") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


@pytest.fixture(scope="session")
def prefix(scratch):
    """A copy of the build's programs and libraries, wherever the checkout is hidden."""
    build = Path(os.environ.get("SETAE_BUILD", ROOT / "build"))
    for part in ("bin", "lib", "libexec"):
        if (build / part).exists():
            shutil.copytree(build / part, scratch / "prefix" / part, symlinks=True)
    return scratch / "prefix"


@pytest.fixture(scope="session")
def setae(prefix):
    return prefix / "bin" / "setae"


@pytest.fixture(scope="session")
def build(scratch, prefix):
    (scratch / "programs").mkdir()
    return Builder(scratch / "programs", prefix)


@functools.cache
def may_open_perf_events(*probe):
    return subprocess.run(probe).returncode == 0


@pytest.fixture
def make_setup(scratch, setae, build):
    def make(name):
        is_root = os.geteuid() == 0
        if name == "root" and not is_root:
            pytest.skip("the tests are not running as root")
        wrapper = [build("confine.c")]
        directory = Path(tempfile.mkdtemp(dir=scratch))
        directory.chmod(0o755)
        cache = scratch / f"cache-{name}"
        cache.mkdir(exist_ok=True)
        if name != "root" and is_root:
            wrapper += ["--user", str(NOBODY)]
            os.chown(directory, NOBODY, NOBODY)
            os.chown(cache, NOBODY, NOBODY)
        if name == "denied":
            wrapper.append("--deny-perf")
        elif not may_open_perf_events(*wrapper, build("perf_probe.c")):
            pytest.skip(f"this machine denies perf events to the {name} set-up")
        return Setup(name, wrapper, setae, directory)
    return make


@pytest.fixture(params=["root", "user", "denied"])
def anyone(request, make_setup):
    return make_setup(request.param)


@pytest.fixture(params=["root", "user"])
def perf_setup(request, make_setup):
    return make_setup(request.param)


@pytest.fixture(params=["user", "denied"])
def ordinary(request, make_setup):
    """An ordinary user, under each engine."""
    return make_setup(request.param)


@pytest.fixture
def root(make_setup):
    return make_setup("root")


@pytest.fixture
def user(make_setup):
    return make_setup("user")


@pytest.fixture
def denied(make_setup):
    return make_setup("denied")


@pytest.fixture
def reader(setae, tmp_path):
    """For the commands that read profiles, which need no particular set-up."""
    return Reader(setae, tmp_path)
