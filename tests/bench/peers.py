"""Finds the programs that are timed. If one is missing, no row is printed, since it might have been the faster."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("RUNA_TEST_CACHE", "/var/cache/runa-test"))


def find(program):
    """Gives the whole path, so that no sample includes a search of PATH."""
    return shutil.which(program) or sys.exit(f"bench: {program} is missing; contrib/bootstrap bench installs it")


def crun_name(program):
    return f"crun {subprocess.check_output([program, '--version'], text=True).split()[2]}"


def find_cruns():
    """conda-forge's, unless CRUN names another, and Debian's newest."""
    other, debian = find(os.environ.get("CRUN", CACHE / "peers/bin/crun")), find(CACHE / "crun/crun")
    return {crun_name(other): str(other), f"Debian's {crun_name(debian)}": str(debian)}


CRUNS = find_cruns()
RUNTIMES = {"runa": os.environ["RUNA"], **CRUNS, "runc": str(find(CACHE / "peers/bin/runc"))}
BWRAP = find("bwrap")
BASH = find("bash")
TIME = find("time")
BARE = os.environ["BARE"]
