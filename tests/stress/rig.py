"""Bundles, calls of runa, and the search for leaks. This process is the first of its own pid namespace."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
WORK = Path("/run/stress")
ROOTFS = WORK / "rootfs"
STATE = WORK / "state"
STORE = WORK / "store"
RUNA = [os.environ["RUNA"], "--root", str(STATE)]
CGROUP = f"runastress-{uuid.uuid4().hex[:8]}"
CGROUP_ROOT = Path("/sys/fs/cgroup")
UNIFIED = (CGROUP_ROOT / "cgroup.controllers").exists()
HIERARCHIES = [CGROUP_ROOT] if UNIFIED else [path for path in CGROUP_ROOT.iterdir() if not path.is_symlink()]


def expect(holds, complaint):
    if not holds:
        sys.exit(f"stress: {complaint}")


def set_up():
    expect(os.getpid() == 1, "run this with make stress")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run"], check=True)
    subprocess.run(["mount", "--make-rshared", "/"], check=True)  # so that a container's leaked mount shows here
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.environ["RUNA_STORE"] = str(STORE)
    for name in ("bin", "etc", "tmp"):
        (ROOTFS / name).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), ROOTFS / "bin")
    subprocess.run(["chroot", ROOTFS, "/bin/busybox", "--install", "-s", "/bin"], check=True)
    for hierarchy in HIERARCHIES:
        make_cgroup(hierarchy, hierarchy / CGROUP)


def make_cgroup(hierarchy, path):
    path.mkdir()
    if hierarchy.name == "cpuset":
        for name in ("cpuset.cpus", "cpuset.mems"):
            (path / name).write_text((hierarchy / name).read_text())


def enter_cgroup(name):
    """A sandbox's cgroup is made beneath its caller's, or on v2 beside it, and so within CGROUP."""
    for hierarchy in HIERARCHIES:
        make_cgroup(hierarchy, hierarchy / CGROUP / name)
        (hierarchy / CGROUP / name / "cgroup.procs").write_text("0")


def remove_cgroup(name):
    """One that is not empty stays, for the census to find."""
    for hierarchy in HIERARCHIES:
        with contextlib.suppress(OSError):
            (hierarchy / CGROUP / name).rmdir()


def cgroups():
    return [Path(parent, name) for top in HIERARCHIES for parent, names, _ in os.walk(top / CGROUP) for name in names]


def tear_down():
    for pid in processes():
        with contextlib.suppress(ProcessLookupError):  # it ended with its sandbox's init
            os.kill(pid, signal.SIGKILL)
    reap(0)
    for hierarchy in HIERARCHIES:
        for directory, _, _ in os.walk(hierarchy / CGROUP, topdown=False):
            os.rmdir(directory)


def bundle(name, args, edit=lambda config: None):
    """The example config with Podman's seccomp rules, in a cgroup of that name."""
    config = json.loads((TOP / "config.json.example").read_text())
    podman = json.loads((TOP / "tests/fixtures/engine-configs/podman5.config.json").read_text())
    config["root"]["path"] = str(ROOTFS)
    config["process"].update(terminal=False, args=args)
    config["linux"].update(seccomp=podman["linux"]["seccomp"], cgroupsPath=f"/{CGROUP}/{name}")
    edit(config)
    (WORK / name).mkdir(exist_ok=True)
    (WORK / name / "config.json").write_text(json.dumps(config))
    return WORK / name


def runa(*words, wrapper=()):
    """Returns the output of a call that must succeed. A pipe would be held open by a detached container."""
    with open(os.memfd_create("output"), "r+") as output:
        status = subprocess.call([*wrapper, *RUNA, *words], stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        output.seek(0)
        text = output.read()
    expect(status == 0, f"runa {' '.join(map(str, words))} exited with {status}: {text}")
    return text


def in_parallel(width, action, items):
    with ThreadPoolExecutor(width) as pool:
        return list(pool.map(action, items))


def cost(*words):
    """The CPU milliseconds of a call and of all that it waited for, and the peak KiB of the largest of them."""
    before = cpu_milliseconds()
    runa(*words, wrapper=["time", "-o", WORK / "peak", "-f", "%M"])
    return cpu_milliseconds() - before, int((WORK / "peak").read_text())


def cpu_milliseconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def reap(flags=os.WNOHANG):
    try:
        while os.waitpid(-1, flags)[0]:
            pass
    except ChildProcessError:
        pass


def processes():
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def census():
    """All that a container could leave behind. A leaked descriptor needs a process to hold it."""
    reap()
    return {
        *(f"process {pid}" for pid in processes()),
        *(f"mount {line}" for line in Path("/proc/self/mountinfo").read_text().splitlines()),
        *(f"cgroup {path}" for path in cgroups()),
        *(f"state {path}" for path in STATE.glob("[!@]*")),
        *(f"store {path}" for path in STORE.glob("*/*")),
    }
