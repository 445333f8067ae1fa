"""Runs a shell scenario once for each system call that runa makes in it, with that call spoiled.

usage: faults.py fail|kill SCENARIO CLEANUP LEFTOVER_GLOB...

The scenario prints `probe controls` from inside the container. A spoiled run must print the same as a clean
one, or nothing, and may print "left" on stderr to say that a failed call did not clean up after itself. After
CLEANUP, no glob may match more than before, and no process or mount may be left. With RUNA_TEST_FAULT_STRIDE=N,
only every Nth call is spoiled, from an offset that the number RUNA_TEST_FAULT_SEED chooses.
"""

import ctypes
import errno
import glob
import itertools
import os
import select
import subprocess
import sys
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
NOT_REACHED, NO_SUCH_PROCESS = 2, 3
PATIENCE = 30

mode, scenario, cleanup, *globs = sys.argv[1:]
stride = int(os.environ.get("RUNA_TEST_FAULT_STRIDE", "1"))
first_call = 1 + int(os.environ["RUNA_TEST_FAULT_SEED"]) % stride


def traces():
    return {path for pattern in globs for path in glob.glob(pattern, recursive=True)}, Path("/proc/self/mountinfo").read_text()


def surviving_processes():
    """Orphans come to us. One that is on its way out gets the time to go."""
    survivors = []
    for pid in map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()):
        pidfd = os.pidfd_open(pid)
        if not select.select([pidfd], [], [], 10)[0]:
            survivors.append(Path(f"/proc/{pid}/cmdline").read_text())
            os.kill(pid, 9)
        os.waitpid(pid, 0)
        os.close(pidfd)
    return survivors


def attempt(process, call):
    inject = [os.environ["PROBE"], "inject", os.environ["RUNA"], errno.EIO if mode == "fail" else 0, process, call]
    with open("faults.out", "w+") as out, open("faults.err", "w+", errors="replace") as err:
        command = [*map(str, inject), "sh", "-c", scenario]
        try:
            status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, timeout=PATIENCE).returncode
        except subprocess.TimeoutExpired:
            status = None
        cleaned = subprocess.run(["sh", "-c", cleanup], stdin=subprocess.DEVNULL, stdout=err, stderr=err, timeout=PATIENCE)
        survivors = surviving_processes()
        out.seek(0)
        err.seek(0)
        return status, cleaned.returncode, survivors, out.read(), err.read()


def complaints(result, expected, before):
    status, cleaned, survivors, output, errors = result
    if status is None:
        yield "it hung"
    # A relay that is cut short passes on a beginning.
    if not expected.startswith(output):
        yield f"the workload ran differently: {sorted(set(output.splitlines()) ^ set(expected.splitlines()))}"
    if mode == "fail" and "left" in errors.splitlines():
        yield "the failed call left its state"
    if cleaned:
        yield "cleaning up failed"
    if survivors:
        yield f"processes were left: {survivors}"
    if traces() != before:
        yield f"left behind: {traces()[0] ^ before[0] or 'a mount'}"


def main():
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    before = traces()
    *_, expected, errors = attempt(1, 0)
    if "unshare: refused" not in expected:
        sys.exit(f"the scenario does not work unspoiled:\n{expected}{errors}")
    runs = started = failures = 0
    for process in itertools.count(1):
        for call in itertools.count(first_call, stride):
            result = attempt(process, call)
            if result[0] in (NOT_REACHED, NO_SUCH_PROCESS):
                break
            runs += 1
            started += bool(result[3])
            for complaint in complaints(result, expected, before):
                print(f"process {process}, call {call}: {complaint}\n{result[4]}")
                failures += 1
                before = traces()
        if result[0] == NO_SUCH_PROCESS:
            break
    print(f"{runs} calls of {process - 1} processes spoiled, from call {first_call}; the workload still ran in {started}")
    sys.exit(failures > 0 or runs == started)


main()
