"""Debian's kernels under qemu-system, with a root in memory that is made of Debian's packages."""

import base64
import io
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from support.running import ROOT, WORKLOADS

MIRROR = os.environ.get("DEBIAN_MIRROR", "http://deb.debian.org/debian")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
USERLAND = "bookworm"
RUNNING = ["busybox-static", "python3.11-minimal", "libgcc-s1", "libglib2.0-0", "libdw1",
           "libyajl2", "libprotobuf-c1", "libdeflate0", "libzstd1", "libmicrohttpd12"]
BUILDING = ["libc6-dev", "libglib2.0-dev", "libdw-dev", "libiberty-dev", "libyajl-dev",
            "libprotobuf-c-dev", "libdeflate-dev", "libzstd-dev", "libmicrohttpd-dev"]
MACHINES = {
    "amd64": ("x86_64", ["-machine", "q35", "-cpu", "Nehalem"], "ttyS0"),
    "arm64": ("aarch64", ["-machine", "virt", "-cpu", "cortex-a72"], "ttyAMA0"),
}
PROGRAMS = {"confine": [], "small_tree": [], "baton": [], "installed": ["-lsetae"]}
BOOT_TIMEOUT = 1800


def run(*words, **options):
    result = subprocess.run([str(word) for word in words], capture_output=True, **options)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()[-4000:]
    return result.stdout


def fetch(directory, suite, architecture, packages, wanted="*"):
    """Unpacks them, and what they depend on, with an apt that knows nothing of this machine's."""
    tree = directory / "tree"
    if tree.exists():
        return tree
    for part in ("lists/partial", "archives/partial", "unpacked"):
        (directory / part).mkdir(parents=True, exist_ok=True)
    (directory / "sources.list").write_text(f"deb [signed-by={KEYRING}] {MIRROR} {suite} main\n")
    apt = ["apt-get", "-qq", "-y", "--no-install-recommends"]
    for option in (f"Dir::Etc::SourceList={directory}/sources.list", "Dir::Etc::SourceParts=-",
                   f"Dir::State::Lists={directory}/lists", "Dir::State::Status=/dev/null",
                   f"Dir::Cache={directory}", f"APT::Architecture={architecture}",
                   f"APT::Architectures={architecture}", "Debug::NoLocking=1"):
        apt += ["-o", option]
    run(*apt, "update")
    run(*apt, "--download-only", "install", *packages)
    unpacked = directory / "unpacked"
    for package in (directory / "archives").glob(f"{wanted}.deb"):
        run("dpkg-deb", "--extract", package, unpacked)
    shutil.rmtree(directory / "archives")
    for unused in ("usr/share", "lib/modules"):
        shutil.rmtree(unpacked / unused, ignore_errors=True)
    for link in [path for path in unpacked.rglob("*") if path.is_symlink()]:
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(unpacked / target.relative_to("/"), link.parent))
    return unpacked.rename(tree)


def make_root(work, architecture):
    """An archive of the guest's root, with Setae and the workloads built for it."""
    compiler = f"{MACHINES[architecture][0]}-linux-gnu-gcc"
    sysroot = fetch(work / "building", USERLAND, architecture, BUILDING)
    libraries = sysroot / "usr/lib" / compiler.removesuffix("-gcc")
    flags = [f"--sysroot={sysroot}", f"-L{libraries}"]
    run("cmake", "-S", ROOT, "-B", work / "build", "-G", "Ninja", "-DSETAE_TESTS=OFF",
        "-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_C_COMPILER={compiler}", f"-DCMAKE_SYSROOT={sysroot}",
        "-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER", "-DCMAKE_INSTALL_LIBDIR=lib",
        "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O1",
        env={**os.environ, "PKG_CONFIG_SYSROOT_DIR": str(sysroot),
             "PKG_CONFIG_LIBDIR": f"{libraries}/pkgconfig:{sysroot}/usr/share/pkgconfig"})
    run("cmake", "--build", work / "build")

    root = work / "root"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(fetch(work / "running", USERLAND, architecture, RUNNING), root, symlinks=True)
    run("cmake", "--install", work / "build", "--prefix", root / "opt")
    for name, linked in PROGRAMS.items():
        run(compiler, *flags, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT / 'include'}",
            WORKLOADS / f"{name}.c", "-o", root / "opt/bin" / name, f"-L{root / 'opt/lib'}",
            "-Wl,-rpath,/opt/lib", *linked)
    shutil.copy(Path(__file__).with_name("init"), root)
    root.chmod(0o755)
    archive = work / "root.cpio"
    archive.write_bytes(run("cpio", "--create", "--format=newc", "--owner=0:0", cwd=root,
                            input=run("find", ".", cwd=root)))
    return archive


def boot(work, suite, architecture, archive, cpus, cgroups):
    """Runs `init`, and returns the directory that holds what it left in /tmp/results."""
    tree = fetch(work, suite, architecture, [f"linux-image-{architecture}"], "linux-image-*")
    [kernel] = tree.glob("boot/vmlinuz-*")
    machine, options, console = MACHINES[architecture]
    log = work / "console.log"
    # The guest's clock counts instructions, so a busy host only makes the run take longer.
    run("nice", f"qemu-system-{machine}", *options, "-accel", "tcg", "-icount", "shift=2,sleep=off",
        "-smp", cpus, "-m", 1536,
        "-nic", "none", "-display", "none", "-serial", f"file:{log}", "-no-reboot",
        "-kernel", kernel, "-initrd", archive,
        "-append", f"console={console} panic=-1 maxcpus=1 cgroups={cgroups}",
        stdin=subprocess.DEVNULL, timeout=BOOT_TIMEOUT)
    output = log.read_text(errors="replace")
    packed = re.search(r"BEGIN RESULTS(.*)END RESULTS", output, re.DOTALL)
    assert packed, output[-4000:]
    shutil.rmtree(work / "results", ignore_errors=True)
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(packed[1]))) as results:
        results.extractall(work)
    return work / "results"
