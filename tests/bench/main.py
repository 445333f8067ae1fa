"""Times runa beside crun, runc and bubblewrap, and prints medians and ratios. Run it with make bench."""

import argparse
import contextlib
import glob
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import layers
import repository
import snapshots
import stage
import website
from measure import call, heading, medians, milliseconds, rate, report, succeeds
from stage import WORK, bundle, container_id, runtime

PAIR = ("runa", "crun")


def race(rounds, commands):
    """commands maps each contender to the list of commands that make one sample."""
    return medians(rounds, {name: lambda steps=steps: milliseconds(*steps) for name, steps in commands.items()})


def run_command(name, directory, *flags):
    return runtime(name, *flags, "run", "--bundle", directory, container_id())


def case_run(rounds):
    directory = bundle("true", ["/bin/true"])
    names = [name for name, program in stage.PROGRAMS.items() if os.path.exists(program)]
    report("run", "ms", race(rounds, {name: [run_command(name, directory)] for name in names}), at_most=0.40)


def case_no_cgroup(rounds):
    directory = bundle("bare", ["/bin/true"], lambda config: config["linux"].pop("resources"))
    commands = {
        "runa": [run_command("runa", directory, "--cgroup-manager=disabled", "--waive=limits")],
        "crun": [run_command("crun", directory, "--cgroup-manager=disabled")],
    }
    report("run with no cgroup", "ms", race(rounds, commands), at_most=0.60)


def case_lifecycle(rounds):
    directory = bundle("true", ["/bin/true"])
    steps = (["create", "--bundle", directory], ["start"], ["delete", "--force"])
    commands = {name: [runtime(name, *step, container_id()) for step in steps] for name in PAIR}
    report("create, start, delete --force", "ms", race(rounds, commands), at_most=0.50)


def case_exec(rounds):
    directory = bundle("sleep", ["/bin/sleep", "600"])
    try:
        call(*(runtime(name, "run", "--detach", "--bundle", directory, container_id(name)) for name in PAIR))
        commands = {name: [runtime(name, "exec", container_id(name), "/bin/true")] for name in PAIR}
        report("exec", "ms", race(rounds, commands), at_most=0.35)
    finally:
        for name in PAIR:
            succeeds(runtime(name, "delete", "--force", container_id(name)))


def bwrap(etc):
    words = "bwrap --unshare-all --die-with-parent --new-session --proc /proc --dev /dev".split()
    for path in ["/usr", "/bin", "/sbin", *glob.glob("/lib*"), *etc]:
        words += ["--symlink", os.readlink(path), path] if os.path.islink(path) else ["--ro-bind", path, path]
    return words + "--tmpfs /tmp --tmpfs /home/runa --tmpfs /workspace /bin/sh -c true".split()


def case_sandbox(rounds):
    """Against bubblewrap with the same parts of the host's /etc, and then with all of it in one bind."""
    sandbox = runtime("runa", "sandbox", "-c", "true")
    mounts = subprocess.check_output(runtime("runa", "sandbox", "--", "cut", "-d ", "-f5", "/proc/self/mountinfo"), text=True)
    etc = [path for path in mounts.split() if path.startswith("/etc/")]
    report("sandbox -c true", "ms", race(rounds, {"runa": [sandbox], "bwrap": [bwrap(etc)]}), at_most=1.25)
    report("the same, bwrap binding all of /etc", "ms", race(rounds, {"runa": [sandbox], "bwrap": [bwrap(["/etc"])]}))


def case_project(rounds):
    for case, widths, target in repository.SHAPES:
        with repository.repository(widths) as top:
            commands = {flag: [runtime("runa", "sandbox", f"--{flag}", top, "-c", "true")] for flag in ("project", "workspace")}
            report(case, "ms", race(rounds, commands), at_most=target)


def case_snapshot(rounds):
    with snapshots.sandboxes(100000, 1000) as sandboxes:
        for verb, sample in (("snapshot", snapshots.Sandbox.time_snapshot), ("rollback", snapshots.Sandbox.time_rollback)):
            samples = {label: lambda sandbox=sandbox: sample(sandbox) for label, sandbox in sandboxes.items()}
            report(f"{verb}, 100 changed files", "ms", medians(rounds, samples), at_most=2)


def case_rate(_):
    directory = bundle("true", ["/bin/true"])
    rates = {
        name: rate(1000, 8, lambda n, name=name: runtime(name, "run", "--bundle", directory, container_id(f"-{n}")))
        for name in PAIR
    }
    report("1,000 runs, 8 at a time", "a second", rates, at_least=2)


def peak_kibibytes(command):
    call(["time", "-o", str(WORK / "peak"), "-f", "%M", *command])
    return int((WORK / "peak").read_text())


def lowest_limit(name):
    """The lowest multiple of 64 KiB that starts echo five times in a row."""
    for kibibytes in range(64, 16384, 64):
        memory = {"limit": kibibytes << 10, "swap": kibibytes << 10}
        directory = bundle("echo", ["/bin/echo"], lambda config: config["linux"]["resources"].update(memory=memory))
        started = all(succeeds(run_command(name, directory), silent=True) for _ in range(5))
        succeeds(runtime(name, "delete", "--force", container_id()), silent=True)
        if started:
            return kibibytes
    raise SystemExit(f"bench: {name} never started echo")


def case_memory(rounds):
    directory = bundle("true", ["/bin/true"])
    peaks = medians(rounds, {name: lambda name=name: peak_kibibytes(run_command(name, directory)) for name in PAIR})
    report("peak memory of run", "KiB", peaks, at_most=1)
    report("lowest limit that starts echo", "KiB", {name: lowest_limit(name) for name in PAIR}, at_most=1)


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


def case_workload(rounds):
    flags = {"confined": [], "without": ["--waive=seccomp,landlock"]}
    for name, script in WORKLOADS.items():
        report(name, "ms", compare_inside(rounds, script, flags), at_most=1.03)


def case_audit(rounds):
    flags = {"audit": ["--audit"], "without": []}
    for name, script in {**WORKLOADS, "copy of a source tree": "cp -r /usr/include/linux /tmp"}.items():
        report(f"--audit: {name}", "ms", compare_inside(rounds, script, flags))


TRANSFER = str(stage.TOP / "tests/bench/transfer.py")


def transfer(*words, sandbox=None):
    """The command for transfer.py: on the host, or in a sandbox with these flags."""
    if sandbox is None:
        return ["/usr/bin/python3", TRANSFER, *words]
    return runtime("runa", "sandbox", *sandbox, f"--ro={TRANSFER}:/transfer.py", "/usr/bin/python3", "/transfer.py", *words)


@contextlib.contextmanager
def serving(sandbox=None):
    call(["ip", "link", "set", "lo", "up"])
    with subprocess.Popen(transfer("serve", sandbox=sandbox), stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            yield
        finally:
            server.terminate()


def printed_figures(rounds, **commands):
    samples = {name: lambda command=command: float(subprocess.check_output(command)) for name, command in commands.items()}
    return medians(min(rounds, 9), samples)


def name_the_host():
    for name, text in (("hosts", "127.0.0.1 localhost bench.test\n"), ("resolv.conf", "nameserver 127.0.0.1\n")):
        (WORK / name).write_text(text)
        call(["mount", "--bind", str(WORK / name), f"/etc/{name}"])


def case_relay(rounds):
    name_the_host()
    flags = ["--allow-host=bench.test:7000", "--allow-address=127.0.0.1"]
    download = ("download", "bench.test", "7000")
    with serving():
        rates = printed_figures(rounds, relay=transfer(*download, sandbox=flags), direct=transfer(*download))
    report("1 GB from an allowed host", "MB/s", rates, at_least=0.5)


def secret_flags():
    os.environ["TOKEN"] = f"ghp_{os.urandom(18).hex()}"
    return [f"--secret=name=TOKEN,host={website.HOST}", "--allow-address=127.0.0.1"]


def inspector_peak(flags):
    """The peak resident size of runa-http in MB, after one download."""
    name = container_id()
    call(runtime("runa", "sandbox", "--detach", "--name", name, *flags))
    try:
        call(runtime("runa", "exec", name, "/bin/sh", "-c", website.download()))
        pid = json.loads((WORK / "state-runa" / name / "state.json").read_text())["inspector"]["pid"]
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6
    finally:
        call(runtime("runa", "delete", "--force", name))


def case_inspect(rounds):
    name_the_host()
    flags = [*secret_flags(), f"--upstream-ca={website.CA}"]
    with website.serving():
        rates = printed_figures(
            rounds,
            inspected=runtime("runa", "sandbox", *flags, "-c", website.download()),
            direct=["sh", "-c", website.download(f"--cacert {website.CA}")],
        )
        peak = inspector_peak(flags)
    report("1 GB from a host with a secret", "MB/s", {name: value / 1e6 for name, value in rates.items()}, at_least=0.5)
    report("peak memory of runa-http in that", "MB", {"runa-http": peak, "bound": 50}, at_most=1)


def case_secret(rounds):
    flags = {"secret": secret_flags(), "plain": []}
    commands = {name: [runtime("runa", "sandbox", *more, "-c", "true")] for name, more in flags.items()}
    report("sandbox --secret -c true", "ms", race(rounds, commands), at_most=3)


def case_inbound(rounds):
    def compare(action, published, direct):
        return printed_figures(
            rounds, relay=transfer(action, "127.0.0.1", published), direct=transfer(action, "127.0.0.1", direct)
        )

    with serving(), serving(["--quiet", "--publish=8000:7000", "--publish=8001:7001"]):
        while not subprocess.check_output(["ss", "-Hltn", "sport = 8001"]):
            time.sleep(0.01)
        report("1 GB from an inbound port", "MB/s", compare("download", "8000", "7000"), at_least=0.6)
        report("the same, direct without pacing", "MB/s", compare("download", "8000", "7002"))
        times = compare("connect", "8001", "7001")
    report("a new inbound connection, first byte", "µs", {**times, "added": times["relay"] - times["direct"]})


def case_layers(rounds):
    for case, count, owners in layers.IMAGES:
        with layers.image(count, owners) as start:
            samples = {profile: lambda profile=profile: start(profile) for profile in ("service", "agent")}
            report(case, "ms", medians(min(rounds, 9), samples))


def case_cold(rounds):
    directory = bundle("true", ["/bin/true"])

    def cold(name):
        shutil.rmtree(WORK / f"state-{name}", ignore_errors=True)
        return milliseconds(run_command(name, directory))

    report("run with a cold seccomp cache", "ms", medians(rounds, {name: lambda name=name: cold(name) for name in PAIR}))


def case_podman(rounds):
    (WORK / "containers.conf").write_text(
        '[containers]\ndefault_ulimits=[]\n[engine]\ncgroup_manager="cgroupfs"\nevents_logger="file"\nlock_type="file"\n'
    )
    os.environ["CONTAINERS_CONF"] = str(WORK / "containers.conf")
    storage = [f"--{flag}={WORK}/podman-{flag}" for flag in ("root", "runroot", "tmpdir")]
    run = "run --rm --network=none --ulimit=nofile=1024 --ulimit=nproc=1024".split()
    run += [f"--cgroup-parent=/{container_id()}", "--rootfs", str(stage.ROOTFS), "/bin/true"]
    commands = {name: [["podman", *storage, "--storage-driver=vfs", "--runtime", stage.PROGRAMS[name], *run]] for name in PAIR}
    try:
        report("podman run --rm", "ms", race(rounds, commands))
    finally:
        stage.remove_cgroup(container_id())


def main():
    cases = {name[5:].replace("_", "-"): case for name, case in globals().items() if name.startswith("case_")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"some of: {' '.join(cases)}")
    options = parser.parse_args()
    for name in set(options.cases) - set(cases):
        parser.error(f"there is no case {name}")
    stage.set_up()
    heading()
    for name in options.cases or cases:
        cases[name](options.rounds)


main()
