"""A runa mcp, spoken to line by line. The environment has RUNA, ROOT (its state root), RUNA_FLAGS, WS and MARK."""

import contextlib
import http.client
import json
import os
import queue
import shlex
import subprocess
import tempfile
import threading
import time
from pathlib import Path

PATIENCE = float(os.environ["RUNA_TEST_WAIT"])
RUNA = [os.environ["RUNA"], "--root", os.environ["ROOT"], *shlex.split(os.environ["RUNA_FLAGS"])]
WS = Path(os.environ["WS"])
SLEEP = f"sleep {os.environ['MARK']}"
MODERN = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def runa(*words):
    return subprocess.run([*RUNA, *words], check=True, capture_output=True, text=True).stdout


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not (value := holds()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)
    return value


def pids(*pattern):
    return [int(pid) for pid in subprocess.run(["pgrep", *pattern], check=False, capture_output=True).stdout.split()]


def sleepers():
    return pids("-f", f"^{SLEEP}")


def runas():
    return pids("-f", "--", f"--root {os.environ['ROOT']} ")


def text_of(result):
    return result["content"][0]["text"]


class Tools:
    def do(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result["isError"] is False, result
        return result["structuredContent"]

    def refused(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result["isError"] is True and "structuredContent" not in result, result
        return text_of(result)

    def sh(self, command, **arguments):
        result = self.do("shell", command=command, **arguments)
        assert result["exitCode"] == 0, result
        return result["stdout"]


class Process:
    def __init__(self, *options, **popen):
        self.errors = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen([*RUNA, "mcp", *map(str, options)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.errors, **popen)

    def stderr(self):
        return os.pread(self.errors.fileno(), 1 << 24, 0).decode()

    def child(self, name):
        return pids("-P", str(self.process.pid), "-x", name)

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        ended = self.process.returncode is not None
        self.leave()
        status = self.process.wait(PATIENCE)
        assert kind or ended or status == 0, self.stderr()
        wait_until(lambda: not runas() and not sleepers())


class Stdio(Process, Tools):
    def __init__(self, *options, **popen):
        super().__init__(*options, **popen)
        self.count = 0
        self.lines, self.early, self.notifications = queue.Queue(), {}, []
        threading.Thread(target=lambda: [*map(self.lines.put, self.process.stdout)], daemon=True).start()

    def leave(self):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()

    def write(self, data):
        self.process.stdin.write(data if isinstance(data, bytes) else json.dumps({"jsonrpc": "2.0", **data}).encode() + b"\n")
        self.process.stdin.flush()

    def read(self):
        return json.loads(self.lines.get(timeout=PATIENCE).decode())

    def send(self, method, **params):
        self.count += 1
        self.write({"id": self.count, "method": method, "params": params})
        return self.count

    def answer(self, number):
        while number not in self.early:
            message = self.read()
            if "id" in message:
                self.early[message["id"]] = message
            else:
                self.notifications.append(message)
        return self.early.pop(number)

    def ask(self, method, **params):
        return self.answer(self.send(method, **params))

    def begin(self, tool, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def result(self, number):
        return self.answer(number)["result"]

    def call(self, tool, **arguments):
        return self.result(self.begin(tool, **arguments))

    def id(self):
        self.ask("ping")
        return self.stderr().split("commit or delete: ")[1].split()[0]


class Service(Process):
    """On a port of loopback that the kernel picks, with the tenants ann and bob."""

    def __init__(self, *options):
        tokens = WS.parent / "tokens"
        tokens.touch(0o600)
        tokens.write_text("ann:token-of-ann\nbob:token-of-bob\n")
        super().__init__("--listen", "127.0.0.1:0", "--token-file", tokens, *options)
        wait_until(lambda: "listening on" in self.stderr() or self.process.poll() is not None)
        port = int(self.stderr().split("listening on http://127.0.0.1:")[1].split("/")[0])
        self.ann, self.bob = Tenant(port, "token-of-ann"), Tenant(port, "token-of-bob")

    def leave(self):
        self.process.terminate()

    def log(self):
        return [json.loads(line) for line in self.stderr().splitlines() if line.startswith("{")]


class Tenant(Tools):
    def __init__(self, port, token):
        self.port, self.token = port, token

    def post(self, message, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0", **message}), {
            "Authorization": f"Bearer {self.token}", "Content-Type": "application/json", "Accept": "application/json, text/event-stream",
            "Connection": "close", **{name.replace("_", "-"): value for name, value in headers.items()}})
        return connection.getresponse()

    def call(self, tool, **arguments):
        events = self.post({"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}).read()
        return json.loads(events.rpartition(b"\ndata: ")[2].removeprefix(b"data: "))["result"]

    def create(self):
        return self.do("sandbox_create")["sandbox"]
