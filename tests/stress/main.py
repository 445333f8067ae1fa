"""Loads runa, and fails on any error or leak. Costs are printed and never judged. Run it with make stress."""

import argparse
import json
import os
import shutil
import statistics
import time

import rig
from rig import WORK, bundle, cost, expect, in_parallel, runa
from tenants import tenants


def churn(options):
    def run(number):
        name = f"churn{number}"
        directory = bundle(name, ["/bin/echo", name])
        if number % 2:
            output = runa("run", "--bundle", directory, name)
            expect(output == f"{name}\n", f"{name} printed {output!r}")
        else:
            runa("create", "--bundle", directory, name)
            runa("start", name)
            runa("delete", "--force", name)
        shutil.rmtree(directory)

    # In batches, between which this process can reap the orphans without taking another thread's child.
    for first in range(0, options.runs, 1000):
        in_parallel(options.width, run, range(first, min(first + 1000, options.runs)))
        rig.reap()
    return f"{options.runs} containers, {options.width} at a time"


def start_sleepers(options, count):
    def start(name):
        runa("run", "--detach", "--bundle", bundle(name, ["/bin/sleep", "86400"]), name)

    names = [f"sleeper{number}" for number in range(count)]
    in_parallel(options.width, start, names)
    return names


def delete(options, names):
    in_parallel(options.width, lambda name: runa("delete", "--force", name), names)


def crowd(options):
    names = start_sleepers(options, options.alive)
    in_parallel(options.width, lambda name: runa("exec", name, "/bin/true"), names)
    # With so few descriptors, list fails if it keeps one for each container.
    states = json.loads(runa("list", "--format=json", wrapper=["prlimit", "--nofile=16"]))
    running = {state["id"]: state["pid"] for state in states if state["status"] == "running"}
    expect(set(running) == set(names), f"not running: {sorted(set(names) - set(running))}")
    rig.reap()
    expect(set(rig.processes()) == set(running.values()), "there are processes besides the containers' own")
    for name, pid in running.items():
        descriptors = sorted(os.listdir(f"/proc/{pid}/fd"))
        expect(descriptors == ["0", "1", "2"], f"{name} holds the descriptors {descriptors}")
    delete(options, names)
    return f"{options.alive} containers alive at once"


def add_mounts(config, count):
    for number in range(count):
        source = WORK / f"volumes/{number}"
        source.mkdir(parents=True, exist_ok=True)
        kind = {"type": "bind", "source": str(source), "options": ["rbind"]} if number % 2 else {"type": "tmpfs"}
        config["mounts"].append({"destination": f"/volumes/{number}", **kind})


def add_variables(config, count):
    config["process"]["env"] += [f"SERVICE_{number}_PORT=tcp://service-{number}:8080" for number in range(count)]


def add_rules(config, count):
    """Rules on arguments, since there are too few system calls to name ten times as many."""
    calls = ("ioctl", "fcntl", "prctl", "madvise", "setsockopt", "getsockopt", "lseek", "flock")
    rules = [
        {
            "names": [calls[number % len(calls)]],
            "action": "SCMP_ACT_ERRNO",
            "args": [{"index": 1, "op": "SCMP_CMP_EQ", "value": 100000 + number}],
        }
        for number in range(count)
    ]
    config["linux"]["seccomp"] = {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules}


def median_cost(options, *words, prepare=lambda: None):
    samples = []
    for _ in range(1 + options.rounds):
        prepare()
        samples.append(cost(*words))
    return [statistics.median(column) for column in zip(*samples[1:])]


def run_with(add, prepare=lambda: None):
    def measure(options, count):
        directory = bundle("sized", ["/bin/true"], lambda config: add(config, count))
        return median_cost(options, "run", "--bundle", directory, "sized", prepare=prepare)

    return measure


def empty_cache():
    shutil.rmtree(rig.STATE / "@seccomp", ignore_errors=True)


def among_containers(measure):
    def crowded(options, count):
        names = start_sleepers(options, count)
        figures = measure(options, count)
        delete(options, names)
        return figures

    return crowded


def growth(options):
    rows = [
        ("`run`, mounts", 30, run_with(add_mounts)),
        ("`run`, variables", 100, run_with(add_variables)),
        ("`run`, seccomp rules", 50, run_with(add_rules)),
        ("`run`, seccomp rules, not cached", 50, run_with(add_rules, empty_cache)),
        ("`run`, other containers", options.alive // 10, among_containers(run_with(lambda config, count: None))),
        ("`list`, containers", options.alive // 10, among_containers(lambda options, _: median_cost(options, "list"))),
    ]
    print("| Command, and what grows | Count | CPU ms | Ratio | Peak KiB | Ratio |\n|---|---|---|---|---|---|")
    for title, usual, measure in rows:
        many = usual * options.factor
        (cpu, peak), (more_cpu, more_peak) = measure(options, usual), measure(options, many)
        print(f"| {title} | {usual}, {many} | {cpu:.1f}, {more_cpu:.1f} | {more_cpu / cpu:.1f} ", end="")
        print(f"| {peak:.0f}, {more_peak:.0f} | {more_peak / peak:.1f} |", flush=True)
    return f"{options.factor} times the usual work"


def main():
    cases = {case.__name__: case for case in (churn, crowd, growth, tenants)}
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"runs": 10000, "width": 50, "alive": 500, "factor": 10, "rounds": 15, "tenants": 10, "calls": 10000}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"some of: {' '.join(cases)}")
    options = parser.parse_args()
    for name in set(options.cases) - set(cases):
        parser.error(f"there is no case {name}")
    rig.set_up()
    try:
        for name in options.cases or cases:
            before, start = rig.census(), time.monotonic()
            summary = cases[name](options)
            leaks = sorted(rig.census() - before)
            expect(not leaks, "\n  ".join([f"{name} left behind:", *leaks]))
            print(f"{name}: {summary}, in {time.monotonic() - start:.0f} s, with no failure and no leak", flush=True)
    finally:
        rig.tear_down()


main()
