"""Drives every tool through one client, and prints the revision that it negotiated.

usage: every_tool.py CLIENT URL | COMMAND...

The server has --cow, over a workspace with the files `notes` and `picture.png`, which is the working directory here.
`sleep $MARK` is a command that no other test runs.
"""

import asyncio
import base64
import os
import subprocess
import sys
from pathlib import Path

from clients import Tools, connect, equal, expect, is_http

SLEEP = f"sleep {os.environ['MARK']}"


async def until_sleeping(wanted):
    """Asks the host, and not the server."""
    async with asyncio.timeout(int(os.environ["RUNA_TEST_WAIT"])):
        while (subprocess.run(["pgrep", "-fx", SLEEP], stdout=subprocess.DEVNULL).returncode == 0) != wanted:
            await asyncio.sleep(0.02)


async def shell(tools):
    ran = await tools.call("shell", command="echo out; echo err >&2; exit 3")
    expect(ran, stdout="out\n", stderr="err\n", exitCode=3, reason="exited", truncated=False, denials=[])

    await tools.output("cd /tmp; export KEPT='a b'")
    equal(await tools.output("echo $PWD $KEPT; cd /workspace"), "/tmp a b\n")
    equal(await tools.output(r"printf 'é\377\0\033\n'"), "é\ufffd\ufffd\x1b\n")

    ran = await tools.call("shell", command="seq 100000")
    expect(ran, exitCode=0, truncated=True)
    assert ran["stdout"].startswith("1\n2\n") and ran["stdout"].endswith("\n100000\n") and "\n50000\n" not in ran["stdout"]

    [denial] = (await tools.call("shell", command="touch /runa-test"))["denials"]
    assert denial["layer"] == "filesystem" and "/runa-test" in denial["what"] and denial["hint"], denial


async def files(tools):
    equal(await tools.text("notes"), "one\ntwo\nthree\n")
    equal(await tools.text("notes", offset=2, limit=1), "two\n")
    assert "absent" in await tools.refusal("read_file", path="absent")

    [image] = [part for part in (await tools.result("read_file", path="picture.png"))["content"] if part["type"] == "image"]
    expect(image, mimeType="image/png", data=base64.b64encode(Path("picture.png").read_bytes()).decode())

    text = 'é "$HOME" \\ \U0001f600\r\n' * 20000
    await tools.call("write_file", path="/tmp/large", content=text)
    equal(await tools.output("cksum </tmp/large"), subprocess.check_output("cksum", input=text.encode()).decode())

    await tools.call("edit_file", path="notes", old="two", new="2")
    await tools.refusal("edit_file", path="notes", old="e", new="several match")
    await tools.refusal("edit_file", path="notes", old="four", new="none matches")
    equal(await tools.output("cat notes"), "one\n2\nthree\n")


async def jobs(tools):
    job = (await tools.call("shell", command='read -r name; echo "hello $name"; exit 4', background=True))["job"]
    expect(await tools.call("job_output", job=job), stdout="", running=True)
    news = [await tools.call("job_input", job=job, text="runa\n")]
    while news[-1]["running"]:
        news.append(await tools.call("job_output", job=job, wait=10))
    equal("".join(new["stdout"] for new in news), "hello runa\n")
    expect(news[-1], exitCode=4, reason="exited")

    job = (await tools.call("shell", command=SLEEP, background=True))["job"]
    await until_sleeping(True)
    expect(await tools.call("job_stop", job=job), running=False)
    await until_sleeping(False)


async def slow_calls(tools):
    """One times out. The other ends only after a third call, which is made only after a notification of progress."""
    reports = asyncio.Queue()
    command = "until [ -s /tmp/go ]; do sleep 0.05; done; cat /tmp/go"
    slow = asyncio.create_task(tools.call("shell", command=command, on_progress=reports.put_nowait))
    expect(await tools.call("shell", command=SLEEP, timeout=1), exitCode=124, reason="timeout")
    await reports.get()
    await tools.call("write_file", path="/tmp/go", content="gone")
    expect(await slow, stdout="gone", exitCode=0)


async def cancellation(tools):
    slow = asyncio.create_task(tools.call("shell", command=SLEEP))
    await until_sleeping(True)
    slow.cancel()
    await until_sleeping(False)
    equal(await tools.output("echo still here"), "still here\n")


async def history(tools):
    patch = (await tools.call("diff"))["patch"]
    assert "\n one\n-two\n+2\n three\n" in patch, patch
    expect(await tools.call("snapshot", name="good"), name="good")
    await tools.output("rm notes; echo new >added")
    assert "\n+new\n" in (await tools.call("diff"))["patch"]
    await tools.call("rollback", name="good")
    equal(await tools.output("ls; cat notes"), "notes\npicture.png\none\n2\nthree\n")
    expect(await tools.call("diff"), patch=patch)
    assert "good" in await tools.refusal("rollback", name="unknown")


async def reset(tools):
    await tools.output("cd /tmp; export KEPT=yes; touch scratch")
    await tools.call("shell", command=SLEEP, background=True)
    await until_sleeping(True)
    await tools.call("reset")
    await until_sleeping(False)
    equal(await tools.output("echo $PWD ${KEPT-unset}; test ! -e /tmp/scratch && cat notes"), "/workspace unset\none\n2\nthree\n")


async def second_sandbox(tools):
    other = Tools(tools.client)
    other.fixed = {"sandbox": (await other.call("sandbox_create"))["sandbox"]}
    equal(await other.text("notes"), "one\ntwo\nthree\n")
    await other.call("shell", command=SLEEP, background=True)
    await until_sleeping(True)
    await other.call("sandbox_delete")
    await until_sleeping(False)
    await other.refusal("shell", command="true")
    equal(await tools.text("notes"), "one\n2\nthree\n")
    tools.used |= other.used


async def main(name, *server):
    async with connect(name, server) as client:
        tools = Tools(client)
        steps = [shell, files, jobs, slow_calls, cancellation, history, reset]
        if is_http(server):
            tools.fixed = {"sandbox": (await tools.call("sandbox_create"))["sandbox"]}
            steps.append(second_sandbox)
        for step in steps:
            print(f"-- {step.__name__}", flush=True)
            await step(tools)
        equal(tools.used, {tool["name"] for tool in client.tools})
    print(f"revision {client.revision}")


asyncio.run(main(*sys.argv[1:]))
