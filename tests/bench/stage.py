"""The runtimes and the bundles that they are timed on. Runs in mount and network namespaces of its own."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from measure import call
from peers import RUNTIMES

TOP = Path(__file__).resolve().parents[2]
WORK = Path("/run/bench")
ROOTFS = WORK / "rootfs"
LIMITS = {
    "memory": {"limit": 512 << 20, "swap": 512 << 20},
    "pids": {"limit": 512},
    "cpu": {"quota": 400000, "period": 100000},
}


def set_up():
    call(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run"])
    if os.path.ismount("/sys/fs/cgroup/unified"):
        # crun refuses a hybrid hierarchy. What is still written to that path must not reach the machine.
        call(["umount", "/sys/fs/cgroup/unified"], ["mount", "-t", "tmpfs", "tmpfs", "/sys/fs/cgroup/unified"])
    for name in ("bin", "etc", "tmp"):
        (ROOTFS / name).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), ROOTFS / "bin")
    call(["chroot", str(ROOTFS), "/bin/busybox", "--install", "-s", "/bin"])
    (ROOTFS / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (ROOTFS / "etc/group").write_text("root:x:0:\n")


def state(name):
    return WORK / f"state-{list(RUNTIMES).index(name)}"


def runtime(name, *words):
    return [RUNTIMES[name], "--root", str(state(name)), *map(str, words)]


@contextlib.contextmanager
def on_disk():
    """Yields a scratch directory on the filesystem of /var, as a user's workspace would be. It also holds runa's store."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="runa-bench-") as scratch:
        os.environ["RUNA_STORE"] = f"{scratch}/store"
        try:
            yield Path(scratch)
        finally:
            del os.environ["RUNA_STORE"]


def bundle(name, args, edit=lambda config: None):
    """The example config with Podman's seccomp rules and three limits, and then with the profile spelled out."""
    directory = WORK / name
    directory.mkdir(exist_ok=True)
    config = json.loads((TOP / "config.json.example").read_text())
    podman = json.loads((TOP / "tests/fixtures/engine-configs/podman5.config.json").read_text())
    config["ociVersion"] = "1.0.2"
    config["root"]["path"] = str(ROOTFS)
    config["process"].update(terminal=False, args=args)
    config["linux"]["seccomp"] = podman["linux"]["seccomp"]
    config["linux"]["resources"].update(LIMITS)
    path = directory / "config.json"
    path.write_text(json.dumps(config))
    config = json.loads(subprocess.check_output(runtime("runa", "explain", "--config", "--bundle", directory)))
    edit(config)
    path.write_text(json.dumps(config))
    return directory


def container_id(suffix=""):
    return f"bench-{os.getpid()}{suffix}"


def remove_cgroup(name):
    """Removes the parent that Podman made for its containers and for conmon, once those have gone."""
    for top in [*Path("/sys/fs/cgroup").glob(name), *Path("/sys/fs/cgroup").glob(f"*/{name}")]:
        if top.parent.name == "unified":
            continue  # the tmpfs of set_up
        for directory, _, _ in os.walk(top, topdown=False):
            for _ in range(100):
                if not Path(directory, "cgroup.procs").read_text():
                    break
                time.sleep(0.05)
            os.rmdir(directory)
