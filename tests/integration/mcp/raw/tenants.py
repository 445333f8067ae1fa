import os
import re
import signal
from pathlib import Path

from server import SLEEP, WS, Service, runa, runas, sleepers, wait_until


def memory_of(pid):
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw.p", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE):
            if int(end, 16) - int(start, 16) < 1 << 26:
                yield os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))


def apart():
    (WS / "shared").write_text("host")
    with Service("--workspace", WS, "--cow", "--max-sandboxes", "2") as service:
        ann, bob = service.ann, service.bob
        hers, his = ann.create(), bob.create()
        ann.do("write_file", sandbox=hers, path="shared", content="ann's")
        job = ann.do("shell", sandbox=hers, command=SLEEP, background=True)["job"]
        wait_until(sleepers)
        for tool, arguments in [
            ("shell", {"command": "true"}), ("read_file", {"path": "shared"}), ("write_file", {"path": "x", "content": ""}),
            ("edit_file", {"path": "shared", "old": "a", "new": "b"}), ("job_output", {"job": job}), ("job_input", {"job": job, "text": ""}),
            ("job_stop", {"job": job}), ("diff", {}), ("snapshot", {}), ("rollback", {"name": "s1"}), ("reset", {}), ("sandbox_delete", {}),
        ]:
            assert bob.refused(tool, sandbox=hers, **arguments) == bob.refused(tool, sandbox="mcp-0123456789abcdef", **arguments)
        assert bob.refused("job_stop", sandbox=his, job=job) == bob.refused("job_stop", sandbox=his, job="job-77")
        assert bob.do("shell", sandbox=his, command="true", background=True)["job"] == job
        assert bob.sh(f"cat shared; grep -l '{SLEEP[-8:-1]}[{SLEEP[-1]}]' /proc/*/cmdline || true", sandbox=his) == "host"
        assert ann.do("job_output", sandbox=hers, job=job)["running"] and ann.sh("cat shared", sandbox=hers) == "ann's"

        second = ann.create()
        assert "2 sandboxes" in ann.refused("sandbox_create") and bob.create()
        assert ann.do("sandbox_delete", sandbox=second) == {} and ann.do("sandbox_delete", sandbox=hers) == {"heldBack": hers}
        assert not sleepers() and ann.sh("cat shared", sandbox=ann.create()) == "host"
    assert runa("diff").split() == [hers]
    runa("commit", hers)
    assert (WS / "shared").read_text() == "ann's"


def memory_and_log():
    with Service() as service:
        hers = service.ann.create()
        command = "export MARKER=only-in-the-data-of-ann\necho '\x1b[2J'"
        service.ann.sh(command, sandbox=hers)
        service.ann.do("write_file", sandbox=hers, path="/tmp/f", content="content")
        job = service.ann.do("shell", sandbox=hers, command="cat", background=True)["job"]
        service.ann.do("job_input", sandbox=hers, job=job, text="typed\n", close=True)
        service.ann.do("job_output", sandbox=hers, job=job, wait=10)
        his = service.bob.create()
        service.bob.do("shell", sandbox=his, command=SLEEP, background=True)
        wait_until(lambda: sleepers() and len(service.child("runa-worker")) == 1)
        holders = [Path(f"/proc/{pid}/comm").read_text() for pid in runas() if any(b"the-data-of-ann" in part for part in memory_of(pid))]
        assert holders.count("runa-tools\n") == 1 and set(holders) <= {"runa-tools\n", "runa-supervisor\n", "runa-observer\n"}, holders
        lines = [(line["tenant"], line["sandbox"], line["tool"], line.get("what")) for line in service.log()]
        assert sorted(lines, key=str) == sorted([
            ("ann", hers, "sandbox_create", None), ("ann", hers, "shell", command), ("ann", hers, "write_file", "/tmp/f"), ("ann", hers, "shell", "cat"),
            ("ann", hers, "job_input", "typed\n"), ("bob", his, "sandbox_create", None), ("bob", his, "shell", SLEEP)], key=str), lines
        assert "\x1b" not in service.stderr()


def long_log_lines():
    with Service("--redact") as service:
        command = 'password="x$(true)" # ' + "é\x02" * 20000
        service.ann.sh(command, sandbox=service.ann.create())
        parts = service.log()[1:]
        assert "".join(part["what"] for part in parts) == command and [part.get("continues") for part in parts][-2:] == [True, None]
        assert max(map(len, service.stderr().splitlines())) < 25000
        assert service.ann.post({"method": "notifications/initialized"}, MCP_Protocol_Version="1999").status == 400


def idle():
    with Service("--idle-timeout", "1s") as service:
        box = service.ann.create()
        service.ann.do("shell", sandbox=box, command=SLEEP, background=True)
        assert service.ann.sh("sleep 1.3; echo alive", sandbox=box) == "alive\n"
        wait_until(lambda: runa("list", "-q") == "" and not sleepers())
        assert "sandbox_create" in service.ann.refused("shell", sandbox=box, command="true")


def crash():
    with Service() as service:
        hers, his = service.ann.create(), service.bob.create()
        victim = min(service.child("runa-tools"))
        service.process.send_signal(signal.SIGSTOP)  # so that it finds the exit and the closed channel at once
        os.kill(victim, signal.SIGKILL)
        wait_until(lambda: "State:\tZ" in Path(f"/proc/{victim}/status").read_text())
        service.process.send_signal(signal.SIGCONT)
        wait_until(lambda: runa("list", "-q").split() == [his] and "starts again" in service.stderr())
        assert service.bob.sh("echo b", sandbox=his) == "b\n"
        service.ann.refused("shell", sandbox=hers, command="true")
        assert service.ann.sh("echo a", sandbox=service.ann.create()) == "a\n"


def cancel_by_session():
    """Two clients of one tenant may use the same id."""
    with Service() as service:
        ann, box = service.ann, service.ann.create()
        hello = {"id": 0, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}
        first, second = (ann.post(hello).headers["Mcp-Session-Id"] for _ in range(2))
        stream = ann.post({"id": 1, "method": "tools/call", "params": {"name": "shell", "arguments": {"sandbox": box, "command": SLEEP}}}, Mcp_Session_Id=first)
        wait_until(sleepers)
        cancellation = {"method": "notifications/cancelled", "params": {"requestId": 1}}
        assert ann.post(cancellation, Mcp_Session_Id=second).status == service.bob.post(cancellation, Mcp_Session_Id=first).status == 202
        assert ann.sh("true", sandbox=box) == "" and sleepers()
        ann.post(cancellation, Mcp_Session_Id=first)
        assert b"result" not in stream.read()
        wait_until(lambda: not sleepers())


def held_limit():
    with Service("--workspace", WS, "--cow") as service:
        for _ in range(64):
            box = service.ann.create()
            service.ann.do("snapshot", sandbox=box)
            service.ann.do("sandbox_delete", sandbox=box)
        wait_until(lambda: not service.child("runa-owner"))
        assert "operator" in service.ann.refused("sandbox_create") and service.bob.create()
        runa("delete", box)
        service.ann.create()
    for name in runa("diff").split():
        runa("delete", name)
