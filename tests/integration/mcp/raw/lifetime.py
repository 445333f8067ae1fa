import json
import os
import signal
import subprocess
from pathlib import Path

from server import PATIENCE, RUNA, SLEEP, WS, Stdio, runa, runas, sleepers, text_of, wait_until

DISK = os.environ.get("DISK_FLAGS", "").split()


def reset():
    with Stdio() as s:
        s.sh("touch file /tmp/file; cd /usr; export A=1")
        job = s.do("shell", command=SLEEP, background=True)["job"]
        waiting, running = s.begin("job_output", job=job, wait=600), s.begin("shell", command=SLEEP)
        wait_until(lambda: len(sleepers()) == 2)
        s.do("reset")
        assert not sleepers() and "still running" not in text_of(s.result(waiting)) and "was reset" in text_of(s.result(running))
        assert "no such job" in s.refused("job_output", job=job)
        assert s.sh("pwd; echo ${A-unset}; ls -A . /tmp") == "/workspace\nunset\n.:\n\n/tmp:\n"
    with Stdio("--workspace", WS, "--idle-timeout", "1s", "--name", "idle", *DISK) as s:
        s.sh("echo kept >file")
        wait_until(lambda: json.loads(runa("state", "idle"))["status"] == "stopped")
        assert "call reset" in s.refused("shell", command="true")
        s.do("reset")
        assert s.sh("cat file; echo more >>file") == "kept\n"
    assert (WS / "file").read_text() == "kept\nmore\n"


def operator_has_the_last_word():
    """Nothing connects anywhere."""
    with Stdio("--name", "box", "--allow-host", "*.site.test", "--deny-host", "first.site.test") as s:
        s.do("reset")
        s.sh("cd /tmp")
        runa("pause", "box")
        assert "paused" in s.refused("reset") and "paused" in s.refused("shell", command="true")
        runa("resume", "box")
        runa("update", "--deny-host", "later.site.test", "box")
        assert "later.site.test" in s.refused("reset") and s.sh("pwd") == "/tmp\n"


def changes():
    """For root, the second sandbox frees the first uid, so that the reset gets another."""
    (WS / "old").write_text("one\n")
    (WS / "gone").write_text("gone\n")
    runa("sandbox", "--detach", "--name", "other")
    with Stdio("--workspace", WS, "--cow", *DISK) as s:
        name = s.id()
        runa("delete", "--force", "other")
        assert text_of(s.call("diff")) == "no changes" and "call snapshot" in s.refused("rollback", name="s1")
        s.sh("echo two >old; rm gone; mkdir d; echo new >d/new")
        assert s.do("snapshot") == {"name": "s1"} and s.do("snapshot", name="mine") == {"name": "mine"}
        assert "s1, mine" in s.refused("rollback", name="../x") and "no name" in s.refused("snapshot", name="a/b")
        for _ in range(2):
            s.do("reset")
        assert s.sh("cat old d/new; ls; echo three >>d/new; echo later >later") == "two\nnew\nd\nold\n"
        assert "+later" in s.do("diff")["patch"]
        job = s.do("shell", command=SLEEP, background=True)["job"]
        wait_until(sleepers)
        s.do("rollback", name="mine")
        assert s.do("job_output", job=job, wait=10)["running"] is False
        assert s.sh("ls; echo four >>d/new") == "d\nold\n"
        assert s.do("diff")["patch"] == runa("diff", "--patch", name) and (WS / "old").read_text() == "one\n"
    assert s.stderr().count(name) == 2
    runa("commit", name)
    assert {str(path.relative_to(WS)): path.read_text() for path in WS.rglob("*") if path.is_file()} == {"old": "two\n", "d/new": "new\nfour\n"}


def commit_meanwhile():
    with Stdio("--workspace", WS, "--cow") as s:
        s.do("write_file", path="first", content="1")
        runa("commit", "--keep", s.id())
        assert (WS / "first").read_text() == "1" and s.do("diff")["patch"] == ""
        runa("delete", "--force", s.id())
        assert "call reset" in s.refused("read_file", path="first")
        s.do("reset")
        assert s.do("read_file", path="first")["content"] == "1"
    assert runa("diff") == ""


def patch_of_unreadable():
    """Root's patch reads the old side with root's rights."""
    theirs = WS / "d/theirs"
    theirs.parent.mkdir()
    theirs.write_text("private\n")
    theirs.chmod(0o600)
    os.chown(theirs, 4321, 4321)
    (WS / ".env").write_text("KEY=private\n")
    with Stdio("--project", WS, "--cow") as s:
        s.refused("read_file", path="d/theirs")
        s.sh("mv d e")
        shown = s.call("diff")
        assert shown["structuredContent"]["patch"] == "" and "theirs: it is hidden" in text_of(shown), shown
        assert "-private" in runa("diff", "--patch", s.id(), "d")
        runa("delete", "--force", s.id())


def large_patch():
    with Stdio("--workspace", WS, "--cow") as s:
        s.sh("seq 300000 >large; for n in 1 2 3 4 5 6 7 8 9 a; do seq 150000 >part$n; done")
        shown = s.do("diff")
        assert shown["truncated"] and len(shown["patch"]) < 263000
        assert "large: it is larger than 1 MiB" in shown["notes"] and "parta: with it the files pass 8 MiB" in shown["notes"]
        runa("delete", "--force", s.id())
        assert "call reset" in s.refused("diff")


def only_looking():
    """git status rewrites the index, which is nothing to hold back. A change of its entries is."""
    subprocess.run("git init -q; echo a >a; git add a; touch -d yesterday a", shell=True, cwd=WS, check=True)
    with Stdio("--project", WS, "--cow") as s:
        s.sh("git status")
        assert ".git/index" in runa("diff", "--all", s.id())
    assert runa("diff") == ""
    with Stdio("--project", WS, "--cow") as s:
        name = s.id()
        s.sh("git rm -q --cached a")
    assert runa("diff") == f"{name}\n"
    runa("delete", name)


def under_nohup():
    with Stdio(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as s:
        s.ask("ping")
        s.process.send_signal(signal.SIGHUP)
        assert s.sh("echo alive") == "alive\n"
    with Stdio() as s:
        s.ask("ping")
        s.process.send_signal(signal.SIGHUP)
        assert s.process.wait(PATIENCE) == 0


def end_by(end, status):
    with Stdio("--workspace", WS, "--cow", *DISK) as s:
        name = s.id()
        s.do("write_file", path="work", content=end.__name__)
        s.do("shell", command=f"(setsid {SLEEP} &); {SLEEP}", background=True)
        s.begin("shell", command=SLEEP)
        wait_until(lambda: len(sleepers()) == 3)
        end(s)
        assert s.process.wait(PATIENCE) == status, s.stderr()
    runa("commit", name)
    assert (WS / "work").read_text() == end.__name__


def endings():
    def closing(s):
        s.leave()

    def terminating(s):
        s.process.terminate()

    def killing(s):
        s.process.kill()

    def killing_the_tool_server(s):
        os.kill(*s.child("runa-tools"), signal.SIGKILL)

    def killing_the_owner(s):
        os.kill(*s.child("runa-owner"), signal.SIGKILL)

    for end, status in (closing, 0), (terminating, 0), (killing, -9), (killing_the_tool_server, 125), (killing_the_owner, 125):
        end_by(end, status)


def killing_everything():
    """The next sandbox removes the state that is left."""
    with Stdio() as s:
        s.do("shell", command=f"(setsid {SLEEP} &); {SLEEP}", background=True)
        wait_until(lambda: len(sleepers()) == 2)
        processes = runas()
        for number in signal.SIGSTOP, signal.SIGKILL:
            subprocess.run(["kill", f"-{number}", *map(str, processes)], check=False)
        s.process.wait()
    assert runa("list", "-q") != ""
    runa("sandbox", "-c", "true")
    assert runa("list", "-q") == ""


def reader_goes():
    process = subprocess.Popen([*RUNA, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.close()
    assert process.wait(PATIENCE) == 0


def confined():
    with Stdio(env=os.environ | {"IN_THE_CALLER": "private"}) as s:
        assert "private" not in s.sh("env")
        (server,) = s.child("runa-tools")
        status = Path(f"/proc/{server}/status").read_text()
        for line in "Uid:\t2147483645\t", "CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2":
            assert line in status
        assert b"private" in Path(f"/proc/{s.process.pid}/environ").read_bytes() and b"private" not in Path(f"/proc/{server}/environ").read_bytes()
        assert [os.readlink(f"/proc/{pid}/fd/1") for pid in runas()] == ["/dev/null"] * len(runas())
        assert json.loads(runa("verify", "--format", "json", runa("list", "-q").strip()))["drift"] is False
