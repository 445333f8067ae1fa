import os
import shutil

from server import SLEEP, WS, Stdio, sleepers, text_of, wait_until


def check_state(s):
    s.sh("mkdir -p \"a 'b\"; cd \"a 'b\"; export A='one\n$(two) \"'\\' PYTHONPATH=src B=$(printf '\\377'); unset TMPDIR; local_one=1; export _runa_command")
    assert s.sh('pwd; echo "$A|$PYTHONPATH|${TMPDIR-unset}|${local_one-unset}|$#"; printf %s "$B" | od -An -tx1') == \
        "/workspace/a 'b\none\n$(two) \"'|src|unset|unset|0\n ff\n"
    assert s.sh("cd - >/dev/null; pwd; env | grep -ci '^_runa' || true") == "/workspace\n0\n"
    assert s.do("shell", command="cd /tmp; false")["exitCode"] == 1
    for ending in "exit 3", "exec true", "kill -9 $$":
        s.do("shell", command=f"cd /; export A=lost; {ending}")
    s.sh("IFS=0")
    assert s.do("shell", command="if then")["exitCode"] == 2
    traced = s.do("shell", command="set -eux; exec </dev/null 9>file; cat; echo ${A%%?'$'*}")
    assert traced["stdout"] == "one\n" and "_runa" not in traced["stderr"] and "export" not in traced["stderr"], traced
    assert s.sh("pwd; wc -c <file; mkdir gone; cd gone; rmdir ../gone") == "/tmp\n0\n"
    lost = s.do("shell", command="touch ran")
    assert (lost["exitCode"], lost["stderr"]) == (
        1, "runa: the command was not run, since the working directory /tmp/gone is gone; it is now /workspace\n"), lost
    assert s.sh("pwd; ls") == "/workspace\na 'b\n"
    assert "120 KiB" in s.do("shell", command="export BIG=$(head -c 130000 /dev/zero | tr '\\0' x)")["stderr"]
    assert s.sh('echo "${BIG-unset} $PYTHONPATH"') == "unset src\n"


def state():
    with Stdio() as s:
        check_state(s)
        slow = s.begin("shell", command="until [ -e /tmp/go ]; do sleep 0.02; done")
        s.sh("cd /usr")
        s.sh("touch /tmp/go")
        assert s.result(slow)["isError"] is False and s.sh("pwd") == "/usr\n"


def without_bash():
    root = WS.parent / "rootfs"
    shutil.copytree(os.environ["RUNA_TEST_BUNDLE"] + "/rootfs", root, symlinks=True)
    with Stdio("--rootfs", root) as s:
        assert "POSIX sh" in s.ask("initialize", protocolVersion="2025-11-25")["result"]["instructions"]
        check_state(s)
        s.do("write_file", path="d/f", content="one\n")
        s.do("edit_file", path="d/f", old="one", new="two")
        assert s.do("read_file", path="d/f")["content"] == "two\n"


def endings():
    with Stdio("--memory", "64M", "--max-output", "20M") as s:
        failed = s.call("shell", command="echo out; echo err >&2; touch /usr/x 2>/dev/null; exit 7")
        result = failed["structuredContent"]
        assert (failed["isError"], result["stdout"], result["stderr"], result["exitCode"], result["reason"]) == (False, "out\n", "err\n", 7, "exited")
        (denial,) = result["denials"]
        assert (denial["layer"], denial["what"]) == ("filesystem", "write /usr/x") and denial["hint"] in text_of(failed)
        assert s.do("shell", command="true")["denials"] == []
        late = s.do("shell", command=f"echo begun; {SLEEP}", timeout=0.5)
        assert (late["stdout"], late["exitCode"], late["reason"]) == ("begun\n", 124, "timeout") and "background" in late["denials"][0]["hint"]
        left = s.do("shell", command=f"{SLEEP} >/dev/null 2>&1 &")
        assert "background: true" in left["denials"][0]["hint"] and not sleepers()
        assert s.do("shell", command="yes")["reason"] == "output-limit"
        assert s.do("shell", command="head -c 200M /dev/zero | tail")["reason"] == "oom"


def output():
    with Stdio() as s:
        assert s.sh(r"printf 'a\0b\377\303\251\033\n'") == "a\ufffdb\ufffdé\x1b\n"
        long = s.do("shell", command="seq 200000; echo short >&2")
        assert long["truncated"] and long["stderr"] == "short\n" and len(long["stdout"]) < 66000
        assert long["stdout"].startswith("1\n2\n") and long["stdout"].endswith("\n200000\n") and "bytes left out]" in long["stdout"]
    with Stdio("--truncate-output", "14") as s:
        assert s.sh("seq 100000") == "1\n2\n3\n4\n[runa: 588881 bytes left out]\n100000\n"


def collect(s, job, wanted):
    seen = []
    wait_until(lambda: seen.append(s.do("job_output", job=job)["stdout"]) or "".join(seen) == wanted)


def jobs():
    with Stdio() as s:
        s.sh("cd /tmp; export A=1")
        job = s.do("shell", command=r"cd ..; echo $PWD$A; printf '\303'; read -r line; printf '\251'; echo $line; cat; exit 4", background=True)["job"]
        collect(s, job, "/1\n")
        assert s.do("job_output", job=job, wait=0.05) == {"stdout": "", "stderr": "", "truncated": False, "running": True}
        assert s.do("job_input", job=job, text="two\n", wait=10)["stdout"] == "étwo\n"
        last = s.do("job_input", job=job, text="x" * 300000, close=True, wait=10)
        ended = s.do("job_output", job=job, wait=10)
        assert last["truncated"] and (ended["running"], ended["exitCode"], ended["reason"]) == (False, 4, "exited")
        assert "has ended" in s.refused("job_input", job=job, text="more") and s.sh("pwd") == "/tmp\n"
        assert "no such job" in s.refused("job_output", job="job-99")

        timed = s.do("shell", command=SLEEP, background=True, timeout=0.2)["job"]
        assert s.do("job_output", job=timed, wait=10)["reason"] == "timeout"
        running = [s.do("shell", command=f"(setsid {SLEEP} &); {SLEEP}", background=True)["job"] for _ in range(16)]
        assert "job_stop" in s.refused("shell", command="true", background=True)
        wait_until(lambda: len(sleepers()) == 32)
        assert "1 MiB" in s.refused("job_input", job=running[0], text="x" * 1100000)
        waiting = s.begin("job_output", job=running[0], wait=600)
        assert s.do("job_stop", job=running[0])["exitCode"] == 137 and len(sleepers()) == 30
        assert s.result(waiting)["isError"] is False
        s.do("shell", command="true", background=True)


def without_a_cgroup():
    """The caller has no cgroup of its own here."""
    with Stdio("--waive", "limits") as s:
        assert s.do("shell", command=f"{SLEEP} | {SLEEP}", timeout=0.3)["reason"] == "timeout"
        wait_until(lambda: not sleepers())
        s.do("write_file", path="f", content="text")
        assert s.sh("cat f") == "text"


def without_landlock():
    """runa then executes itself again, which a worker must not do."""
    with Stdio("--waive", "landlock") as s:
        assert s.sh("echo one") == "one\n"
        s.do("reset")
        assert s.sh("echo two") == "two\n"
