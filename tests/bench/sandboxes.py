"""The start of a sandbox: beside bubblewrap, and with a feature beside none."""

import glob
import os
import subprocess

import stage
from measure import race, report
from peers import BARE, BWRAP
from stage import runtime

COMMAND = ["/bin/sh", "-c", "true"]
USR = ["/usr", "/bin", "/sbin", *glob.glob("/lib*")]
DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty")]
BARE_BINDS = 20


def sandbox(*flags):
    return runtime("runa", "sandbox", *flags, "-c", "true")


def bwrap(paths, *flags):
    words = [BWRAP, "--unshare-all"]
    for path in paths:
        words += ["--symlink", os.readlink(path), path] if os.path.islink(path) else ["--ro-bind", path, path]
    return [*words, *"--proc /proc --dev /dev --tmpfs /tmp".split(), *flags, *COMMAND]


def case_plain(rounds):
    report("sandbox -c true", "ms", race(rounds, {"runa": [sandbox()], "bwrap": [bwrap(USR)]}), at_most=1.10)


def case_allow_host(rounds):
    commands = {"allow-host": [sandbox("--allow-host=bench.test")], "plain": [sandbox()]}
    report("sandbox --allow-host", "ms", race(rounds, commands), at_most=1.25)


def case_disk(rounds):
    with stage.on_disk() as scratch:
        (scratch / "workspace").mkdir()
        commands = {"disk": [sandbox("--workspace", scratch / "workspace", "--disk=1G")], "plain": [sandbox()]}
        report("sandbox --disk 1G", "ms", race(rounds, commands), at_most=2)


def case_bare(rounds):
    """It binds /usr and the devices, and then as many entries of /etc as it takes."""
    links = list(filter(os.path.islink, USR))
    binds = [path for path in USR + DEVICES + sorted(glob.glob("/etc/*")) if not os.path.islink(path)][:BARE_BINDS]
    commands = {"bare": [[BARE, *links, *binds, "--", *COMMAND]], "bwrap": [bwrap(USR)]}
    report("the limit: namespaces and 20 binds", "ms", race(rounds, commands))


def case_etc(rounds):
    mounts = subprocess.check_output(runtime("runa", "sandbox", "--", "cut", "-d ", "-f5", "/proc/self/mountinfo"), text=True)
    etc = [path for path in mounts.split() if path.startswith("/etc/")]
    alike = bwrap(USR + etc, *"--die-with-parent --new-session --tmpfs /home/runa --tmpfs /workspace".split())
    report("sandbox, bwrap with the same /etc", "ms", race(rounds, {"runa": [sandbox()], "bwrap": [alike]}))
