"""Times runa beside crun, runc and bubblewrap, and prints medians and ratios. Run it with make bench."""

import argparse

import containers
import cow
import layers
import mcp
import network
import repository
import sandboxes
import snapshots
import stage
import workloads
from measure import heading

# In the order of the table. Each takes the number of rounds, and prints its rows.
START_UP = {
    "run": containers.case_run,
    "lifecycle": containers.case_lifecycle,
    "exec": containers.case_exec,
    "sandbox": sandboxes.case_plain,
    "allow-host": sandboxes.case_allow_host,
    "disk": sandboxes.case_disk,
    "cow": cow.case_start,
    "mcp": mcp.case_shell,
    "memory": containers.case_memory,
    "bare": sandboxes.case_bare,
}
CASES = {
    **START_UP,
    "etc": sandboxes.case_etc,
    "commit": cow.case_commit,
    "project": repository.case_project,
    "snapshot": snapshots.case_snapshot,
    "no-cgroup": containers.case_no_cgroup,
    "rate": containers.case_rate,
    "lowest-limit": containers.case_lowest_limit,
    "workload": workloads.case_confined,
    "audit": workloads.case_audit,
    "relay": network.case_relay,
    "inspect": network.case_inspect,
    "secret": network.case_secret,
    "inbound": network.case_inbound,
    "layers": layers.case_layers,
    "cold": containers.case_cold,
    "podman": containers.case_podman,
}
GROUPS = {"start-up": START_UP, **{name: [name] for name in CASES}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, help="by default 100 for the rows of start-up, and 30 for the others")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"start-up for the first rows, or some of: {' '.join(CASES)}")
    options = parser.parse_args()
    for name in set(options.cases) - set(GROUPS):
        parser.error(f"there is no case {name}")
    stage.set_up()
    heading()
    for group in options.cases or CASES:
        for name in GROUPS[group]:
            CASES[name](options.rounds or (100 if name in START_UP else 30))


main()
