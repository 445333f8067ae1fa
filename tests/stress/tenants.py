"""The case `tenants`: runa mcp --listen holds many sandboxes through many calls, and must not grow.

The calls come in parts. After each the server is idle with as many sandboxes as before, and what it holds is noted.
Half of the sandboxes last from start to end, so that a leak in their own processes adds up. The others also run jobs,
and are reset or replaced. Since a sandbox remembers its last 16 jobs, each of those is reset at the end of a part.
"""

import collections
import http.client
import itertools
import json
import os
import random
import re
import secrets
import subprocess
import threading
import time
from pathlib import Path

import rig
from rig import WORK, expect, in_parallel

REVISION = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": REVISION, "io.modelcontextprotocol/clientCapabilities": {}}
LOG = WORK / "mcp.log"
PARTS = 10

# glibc then unmaps a large block when it is freed. Otherwise the holes in a heap would look like a leak.
MALLOC = {"MALLOC_MMAP_THRESHOLD_": "16384"}

# How much more anonymous memory the processes of one role may hold, on average. A tool server's heap goes up and
# down with the calls that happened to overlap.
SLACK_KIB = collections.defaultdict(lambda: 64, {"runa-tools": 256})


class Sandbox:
    """One sandbox of a tenant, with a connection of its own. Each action makes some calls, and checks their results."""

    calls = 0
    lock = threading.Lock()

    def __init__(self, port, token, seed, lasts):
        self.token, self.random, self.lasts = token, random.Random(seed), lasts
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self.handle = None
        self._create()

    def _send(self, tool, arguments):
        with Sandbox.lock:
            Sandbox.calls += 1
            number = Sandbox.calls
        params = {"name": tool, "arguments": arguments | ({"sandbox": self.handle} if self.handle else {}), "_meta": META}
        message = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
        self.connection.request("POST", "/mcp", json.dumps(message).encode(), {
            "Authorization": f"Bearer {self.token}", "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": REVISION, "Mcp-Method": "tools/call", "Mcp-Name": tool})

    def _call(self, tool, fails=False, **arguments):
        self._send(tool, arguments)
        response = self.connection.getresponse()
        body = response.read().decode()
        expect(response.status == 200, f"{tool} got the status {response.status}: {body}")
        if response.headers.get_content_type() == "text/event-stream":
            body = re.findall(r"^data:(.*)", body, re.M)[-1]
        result = json.loads(body).get("result")
        expect(result and result.get("isError", False) == fails, f"{tool} {str(arguments)[:200]} gave {body[:1000]}")
        return result.get("structuredContent")

    def _check(self, found, **members):
        expect({name: found.get(name) for name in members} == members, f"expected {members} in {str(found)[:1000]}")

    def _create(self):
        self.handle = self._call("sandbox_create")["sandbox"]
        self._call("write_file", path="own", content=self.handle)

    def shell(self):
        self._check(self._call("shell", command="cat own; exit 3"), stdout=self.handle, exitCode=3)

    def flood(self):
        self._check(self._call("shell", command="seq 50000"), truncated=True, exitCode=0)

    def denial(self):
        expect(self._call("shell", command="touch /runa-stress")["denials"], "a write to the root was not reported")

    def files(self):
        filler = "filler\n" * self.random.randrange(2000)
        self._call("write_file", path="file", content=f"old\n{filler}")
        self._call("edit_file", path="file", old="old", new=self.handle)
        self._check(self._call("read_file", path="file", limit=1), content=f"{self.handle}\n")

    def mistakes(self):
        self._call("read_file", fails=True, path="absent")
        self._call("job_output", fails=True, job="unknown")

    def job(self):
        job = self._call("shell", command="head -n 1", background=True)["job"]
        news = [self._call("job_input", job=job, text=f"{self.handle}\n")]
        while news[-1]["running"]:
            news.append(self._call("job_output", job=job, wait=30))
        expect("".join(new["stdout"] for new in news) == f"{self.handle}\n", f"a job gave {news}")

    def stopped_job(self):
        job = self._call("shell", command="sleep 86400", background=True)["job"]
        self._check(self._call("job_stop", job=job), running=False)

    def hang_up(self):
        """In this revision that cancels the call, which may or may not have begun."""
        self._send("shell", {"command": "sleep 86400", "timeout": 86400})
        time.sleep(self.random.random() / 5)
        self.connection.close()

    def history(self):
        name = secrets.token_hex(4)
        self._call("snapshot", name=name)
        self._call("write_file", path="own", content="spoilt\n")
        expect("\n+spoilt\n" in self._call("diff")["patch"], "a diff lacks a change")
        self._call("rollback", name=name)

    def reset(self):
        self._call("reset")

    def replace(self):
        self._call("sandbox_delete")
        self._call("shell", fails=True, command="true")
        self.handle = None
        self._create()

    LASTING = {shell: 40, flood: 4, denial: 4, files: 20, mistakes: 6, hang_up: 4, history: 3}
    PASSING = LASTING | {job: 16, stopped_job: 12, reset: 2, replace: 4}

    def work(self):
        weights = self.LASTING if self.lasts else self.PASSING
        self.random.choices(list(weights), weights.values())[0](self)

    def rest(self):
        if not self.lasts:
            self.reset()
        self.shell()
        self.connection.close()


def start_server(tokens):
    (WORK / "shared").mkdir()
    (WORK / "tokens").touch(0o600)
    (WORK / "tokens").write_text("".join(f"tenant{number}:{token}\n" for number, token in enumerate(tokens)))
    with LOG.open("w") as log:
        server = subprocess.Popen(
            [*rig.RUNA, "mcp", "--listen", "127.0.0.1:0", "--token-file", WORK / "tokens", "--workspace", WORK / "shared", "--cow"],
            stdin=subprocess.DEVNULL, stderr=log, env=os.environ | MALLOC, preexec_fn=lambda: rig.enter_cgroup("server"))
    while not (found := re.search(r"listening on http://127.0.0.1:(\d+)/", LOG.read_text())):
        expect(server.poll() is None, f"the server did not start: {LOG.read_text()}")
        time.sleep(0.05)
    return server, int(found[1])


def load(tenants, until):
    """Two calls of each tenant at a time, each going round half of its sandboxes."""
    def work(sandboxes):
        for sandbox in itertools.cycle(sandboxes):
            if Sandbox.calls >= until:
                break
            sandbox.work()
        for sandbox in sandboxes:
            sandbox.rest()

    halves = [sandboxes[first::2] for sandboxes in tenants for first in (0, 1)]
    in_parallel(len(halves), work, halves)


def holdings(server):
    """What the processes of each role hold, and the host for them all."""
    roles = collections.defaultdict(collections.Counter)
    for pid in rig.processes():
        try:
            status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
            if status["PPid"].strip() == "1" and "RssAnon" not in status:
                continue  # a zombie that is this process's to reap
            roles["main" if pid == server.pid else status["Name"].strip()].update(
                processes=1, threads=int(status["Threads"]), descriptors=len(os.listdir(f"/proc/{pid}/fd")),
                KiB=sum(int(status.get(field, "0").split()[0]) for field in ("RssAnon", "VmSwap")))
        except (FileNotFoundError, ProcessLookupError):
            continue
    roles["(host)"].update(cgroups=len(rig.cgroups()), mounts=len(Path("/proc/self/mountinfo").read_text().splitlines()))
    return roles


def at_rest(server):
    """Waits for two equal looks, since cancelled calls and closed connections end in their own time."""
    last = None
    for _ in range(30):
        time.sleep(1)
        rig.reap()
        if (now := holdings(server)) == last:
            return now
        last = now
    expect(False, "the server does not come to rest")


def compare(looks):
    """Prints them, and returns what has grown: the least of the last three looks against the most of the first three."""
    leaks = []
    for role in sorted({role for look in looks for role in look}):
        for what in sorted({what for look in looks for what in look[role]}):
            figures = [look[role][what] for look in looks]
            print(f"{role:16}{what:12}", *(f"{figure:6}" for figure in figures), flush=True)
            slack = SLACK_KIB[role] * looks[0][role]["processes"] if what == "KiB" else 0
            if min(figures[-3:]) > max(figures[:3]) + slack:
                leaks.append(f"{role}: {what}")
    return leaks


def delete_held():
    """As the operator must, since a tenant may leave only so many sandboxes with held-back changes."""
    for name in set(re.findall(r"^runa: changes are held back .*: (\S+)$", LOG.read_text(), re.M)):
        if (rig.STATE / name).exists():
            rig.runa("delete", name)


def stop_server(server):
    """Only held-back changes may outlast it, and it must have named them."""
    server.terminate()
    expect(server.wait(120) == 0, f"the server exited with {server.returncode}: {LOG.read_text()[-2000:]}")
    rig.reap()
    expect(not rig.processes(), f"the server left the processes {rig.processes()}")
    delete_held()
    rig.remove_cgroup("server")
    expect(not os.listdir(WORK / "shared"), "the shared workspace was changed")


def tenants(options):
    tokens = [secrets.token_hex(16) for _ in range(options.tenants)]
    server, port = start_server(tokens)

    def create(number):
        return [Sandbox(port, tokens[number], f"{number} {index}", lasts=index < 5) for index in range(10)]

    everyone = in_parallel(options.tenants, create, range(options.tenants))
    looks = []
    for part in range(1, PARTS + 1):
        load(everyone, options.calls * part // PARTS)
        delete_held()
        looks.append(at_rest(server))
    leaks = compare(looks)
    expect(not leaks, f"these have grown: {', '.join(leaks)}")
    stop_server(server)
    return f"{Sandbox.calls} calls to {10 * options.tenants} sandboxes of {options.tenants} tenants"
