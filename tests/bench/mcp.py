"""A call of the tool shell, from writing the request on the stdin of a running runa mcp to reading the reply."""

import json
import subprocess
import sys
import time

from measure import medians, milliseconds, report
from peers import BASH
from stage import runtime

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


class Client:
    def __init__(self, server):
        self.server, self.last_id = server, 0
        self.request("initialize", HELLO)
        self.send(method="notifications/initialized")

    def send(self, **message):
        self.server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.server.stdin.flush()

    def request(self, method, params):
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        return self.server.stdout.readline()

    def time_shell(self):
        start = time.perf_counter()
        reply = self.request("tools/call", {"name": "shell", "arguments": {"command": "true"}})
        elapsed = (time.perf_counter() - start) * 1000
        if json.loads(reply or "{}").get("result", {}).get("structuredContent", {}).get("exitCode") != 0:
            sys.exit(f"bench: the call of shell failed: {reply.decode() or 'runa mcp has ended'}")
        return elapsed


def case_shell(rounds):
    with subprocess.Popen(runtime("runa", "mcp"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        samples = {"shell": Client(server).time_shell, "bash": lambda: milliseconds([BASH, "-c", "true"])}
        report("an MCP shell call of true", "ms", medians(rounds, samples), at_most=2)
