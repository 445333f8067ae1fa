"""What the filter, Landlock and --audit cost a command once it runs."""

import subprocess

from measure import medians, report
from stage import runtime

WORKLOADS = {
    "tar of a source tree": "tar -cf /dev/zero /usr/include",
    "Python start-up, ten times": "for n in 0 1 2 3 4 5 6 7 8 9; do /usr/bin/python3 -c pass; done",
}


def time_inside(script, *flags):
    """The workload times itself, so that the start of its sandbox does not count."""
    timed = f"start=$(date +%s%N); {{ {script}; }} >/dev/null 2>&1; echo $(($(date +%s%N) - start))"
    return int(subprocess.check_output(runtime("runa", "sandbox", *flags, "-c", timed))) / 1e6


def compare_inside(rounds, script, flags):
    return medians(rounds, {name: lambda more=more: time_inside(script, *more) for name, more in flags.items()})


def case_confined(rounds):
    flags = {"confined": [], "without": ["--waive=seccomp,landlock"]}
    for name, script in WORKLOADS.items():
        report(name, "ms", compare_inside(rounds, script, flags), at_most=1.03)


def case_audit(rounds):
    flags = {"audit": ["--audit"], "without": []}
    for name, script in {**WORKLOADS, "copy of a source tree": "cp -r /usr/include/linux /tmp"}.items():
        report(f"--audit: {name}", "ms", compare_inside(rounds, script, flags))
