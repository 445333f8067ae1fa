"""The OCI commands, beside each crun. A row is judged against the crun that does best in it."""

import os
import shutil

import stage
from measure import call, medians, milliseconds, race, rate, report, succeeds
from peers import CRUNS, RUNTIMES, TIME
from stage import WORK, bundle, container_id, runtime

RIVALS = ("runa", *CRUNS)


def best_crun_second(figures, best=min):
    return {"runa": None, best(CRUNS, key=figures.get): None, **figures}


def run_command(name, directory, *flags):
    return runtime(name, *flags, "run", "--bundle", directory, container_id())


def case_run(rounds):
    directory = bundle("true", ["/bin/true"])
    times = race(rounds, {name: [run_command(name, directory)] for name in RUNTIMES})
    report("run", "ms", best_crun_second(times), at_most=0.28)


def case_no_cgroup(rounds):
    directory = bundle("bare", ["/bin/true"], lambda config: config["linux"].pop("resources"))
    commands = {
        "runa": [run_command("runa", directory, "--cgroup-manager=disabled", "--waive=limits")],
        **{name: [run_command(name, directory, "--cgroup-manager=disabled")] for name in CRUNS},
    }
    report("run with no cgroup", "ms", best_crun_second(race(rounds, commands)), at_most=0.60)


def case_lifecycle(rounds):
    directory = bundle("true", ["/bin/true"])
    steps = (["create", "--bundle", directory], ["start"], ["delete", "--force"])
    commands = {name: [runtime(name, *step, container_id()) for step in steps] for name in RIVALS}
    report("create, start, delete --force", "ms", best_crun_second(race(rounds, commands)), at_most=0.33)


def case_exec(rounds):
    directory = bundle("sleep", ["/bin/sleep", "600"])
    ids = {name: container_id(f"-{number}") for number, name in enumerate(RIVALS)}
    try:
        call(*(runtime(name, "run", "--detach", "--bundle", directory, ids[name]) for name in RIVALS))
        commands = {name: [runtime(name, "exec", ids[name], "/bin/true")] for name in RIVALS}
        report("exec", "ms", best_crun_second(race(rounds, commands)), at_most=0.25)
    finally:
        for name in RIVALS:
            succeeds(runtime(name, "delete", "--force", ids[name]))


def case_rate(_):
    directory = bundle("true", ["/bin/true"])
    rates = {
        name: rate(1000, 8, lambda n, name=name: runtime(name, "run", "--bundle", directory, container_id(f"-{n}")))
        for name in RIVALS
    }
    report("1,000 runs, 8 at a time", "a second", best_crun_second(rates, max), at_least=2)


def peak_kibibytes(command):
    call([TIME, "-o", str(WORK / "peak"), "-f", "%M", *command])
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
    peaks = medians(rounds, {name: lambda name=name: peak_kibibytes(run_command(name, directory)) for name in RIVALS})
    report("peak memory of run", "KiB", best_crun_second(peaks), at_most=0.85)


def case_lowest_limit(_):
    limits = {name: lowest_limit(name) for name in RIVALS}
    report("lowest limit that starts echo", "KiB", best_crun_second(limits), at_most=1)


def case_cold(rounds):
    directory = bundle("true", ["/bin/true"])

    def cold(name):
        shutil.rmtree(stage.state(name), ignore_errors=True)
        return milliseconds(run_command(name, directory))

    times = medians(rounds, {name: lambda name=name: cold(name) for name in RIVALS})
    report("run with a cold seccomp cache", "ms", best_crun_second(times))


def case_podman(rounds):
    (WORK / "containers.conf").write_text(
        '[containers]\ndefault_ulimits=[]\n[engine]\ncgroup_manager="cgroupfs"\nevents_logger="file"\nlock_type="file"\n'
    )
    os.environ["CONTAINERS_CONF"] = str(WORK / "containers.conf")
    storage = [f"--{flag}={WORK}/podman-{flag}" for flag in ("root", "runroot", "tmpdir")]
    run = "run --rm --network=none --ulimit=nofile=1024 --ulimit=nproc=1024".split()
    run += [f"--cgroup-parent=/{container_id()}", "--rootfs", str(stage.ROOTFS), "/bin/true"]
    commands = {name: [["podman", *storage, "--storage-driver=vfs", "--runtime", RUNTIMES[name], *run]] for name in RIVALS}
    try:
        report("podman run --rm", "ms", best_crun_second(race(rounds, commands)))
    finally:
        stage.remove_cgroup(container_id())
