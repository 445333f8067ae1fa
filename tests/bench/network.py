"""The proxy, the inspector and inbound ports, against servers on the loopback of the benchmark's own namespace."""

import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

import stage
import website
from measure import call, medians, race, report
from stage import WORK, container_id, runtime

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
        pid = json.loads((stage.state("runa") / name / "state.json").read_text())["inspector"]["pid"]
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
